"""Token ids in the binary files that fairseq reads."""

__lazy_modules__ = ["fairseq.data.indexed_dataset"]  # takes seconds, so input errors come first

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from fairseq.data.indexed_dataset import make_builder

from gcn_nmt.tokenizers.base import IntArray


class TokenWriter:
    """Writes `PREFIX.bin` and `PREFIX.idx`, in fairseq's memory-mapped format."""

    def __init__(self, prefix: Path, vocab_size: int) -> None:
        self._index_path = f"{prefix}.idx"
        self._builder = make_builder(f"{prefix}.bin", "mmap", vocab_size)

    def add(self, token_ids: IntArray | Sequence[int]) -> None:
        """Append the `token_ids` of one sentence."""
        self._builder.add_item(torch.from_numpy(np.asarray(token_ids)))

    def close(self) -> None:
        """Write the index, and close the files."""
        self._builder.finalize(self._index_path)
