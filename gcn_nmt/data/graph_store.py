"""The graph store: the examples of one split as flat NumPy files.

Each array is `SPLIT.NAME.npy`, with the rows of all sentences concatenated, and
`SPLIT.NAME.lengths.npy`. The word ids have the name `owners`. The token ids are stored apart, in
fairseq's format.
"""

import os
import weakref
from array import array
from collections.abc import Iterable
from math import prod
from pathlib import Path

import numpy as np

from gcn_nmt.data.examples import Example
from gcn_nmt.errors import InputError
from gcn_nmt.tokenizers.base import Encoding, IntArray

_DTYPE = np.dtype("<i2")  # fits any word index, since a sentence has at most MAX_WORDS words
MAX_LABELS = int(np.iinfo(_DTYPE).max)


class GraphStoreWriter:
    """Writes the `graphs` and `tags` of examples to files whose names start with `prefix`."""

    def __init__(self, prefix: Path, graphs: Iterable[str], tags: Iterable[str] = ()) -> None:
        self._word_ids = _RaggedArrayWriter(f"{prefix}.owners")
        self._arcs = {name: _RaggedArrayWriter(f"{prefix}.arcs.{name}", 3) for name in graphs}
        self._tags = {name: _RaggedArrayWriter(f"{prefix}.tags.{name}") for name in tags}

    def add(self, example: Example) -> None:
        """Append `example`."""
        self._word_ids.add(example.encoding.word_ids)
        for name, writer in self._arcs.items():
            writer.add(example.arcs[name])
        for name, writer in self._tags.items():
            writer.add(example.tags[name])

    def close(self) -> None:
        """Complete and close every file."""
        for writer in (self._word_ids, *self._arcs.values(), *self._tags.values()):
            writer.close()


class GraphStore:
    """Reads the `graphs` and `tags` that a `GraphStoreWriter` wrote at `prefix`."""

    def __init__(self, prefix: Path, graphs: Iterable[str], tags: Iterable[str] = ()) -> None:
        self._word_ids = _RaggedArray(f"{prefix}.owners")
        self._arcs = {name: _RaggedArray(f"{prefix}.arcs.{name}") for name in graphs}
        self._tags = {name: _RaggedArray(f"{prefix}.tags.{name}") for name in tags}

    def read_example(self, index: int, token_ids: IntArray) -> Example:
        """Return the example at `index`, whose tokens are `token_ids`."""
        return Example(
            Encoding(token_ids, self._word_ids[index]),
            {name: rows[index] for name, rows in self._arcs.items()},
            {name: rows[index] for name, rows in self._tags.items()},
        )


class _RaggedArrayWriter:
    def __init__(self, stem: str, *row_shape: int) -> None:
        self._stem = stem
        self._row_shape = row_shape
        self._lengths = array("i")
        self._file = Path(f"{stem}.npy").open("wb")  # noqa: SIM115
        self._write_header()

    def add(self, values: IntArray) -> None:
        if values.max(initial=0) > MAX_LABELS:
            raise InputError(
                f"a label set is over the limit of {MAX_LABELS:,} labels; merge rare labels"
            )
        self._file.write(values.astype(_DTYPE).tobytes())
        self._lengths.append(len(values))

    def close(self) -> None:
        self._file.seek(0)
        self._write_header()  # NumPy pads a header so that the first axis can grow
        self._file.close()
        np.save(f"{self._stem}.lengths.npy", self._lengths)

    def _write_header(self) -> None:
        shape = (sum(self._lengths), *self._row_shape)
        header = {"descr": _DTYPE.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(self._file, header)


class _RaggedArray:
    """Reads rows with `pread`: under random access, all of a memory map would become resident."""

    def __init__(self, stem: str) -> None:
        memory_map = np.load(f"{stem}.npy", mmap_mode="r")
        lengths = np.load(f"{stem}.lengths.npy")
        self._stem = stem
        self._row_shape = memory_map.shape[1:]
        row_offsets = np.append(0, lengths.cumsum(dtype=np.int64))
        row_bytes = _DTYPE.itemsize * prod(self._row_shape)
        self._byte_offsets = memory_map.offset + row_offsets * row_bytes
        self._descriptor = os.open(f"{stem}.npy", os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def __getitem__(self, index: int) -> IntArray:
        start, end = self._byte_offsets[index : index + 2].tolist()
        content = os.pread(self._descriptor, end - start, start)
        return np.frombuffer(content, _DTYPE).reshape(-1, *self._row_shape)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return _RaggedArray, (self._stem,)  # a worker process opens its own descriptor
