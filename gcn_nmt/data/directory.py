"""The data directory that `gcn-nmt prepare` writes, and the manifest that describes it."""

import fcntl
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError

FORMAT_VERSION = 3
LARGE_CORPUS_PAIR_COUNT = 1_000_000
"""The number of training pairs from which the vocabulary and the presets have other defaults."""
MANIFEST_FILE_NAME = "manifest.json"
PRETRAINED_FILE_NAME = "pretrained.safetensors"
STAGING_DIRECTORY = ".unfinished"
"""The subdirectory in which `prepare` writes files before they replace the old ones."""
MANIFEST_ERRORS = (
    AttributeError,
    FileNotFoundError,
    KeyError,
    RecursionError,
    TypeError,
    ValueError,
)
"""What using a missing or malformed manifest can raise."""

_TOKENIZER_FILE = "segmenter.model"
_CHECKSUM_BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class DatasetDirectory:
    """The splits of one task's data.

    Attributes:
        path: The directory.
        schema: The vocabularies and label sets.
        splits: The statistics of each split, such as the counts of kept and dropped examples.
    """

    path: Path
    schema: Schema
    splits: dict[str, dict[str, Any]]

    @classmethod
    def open(cls, path: Path, task: str | None = None) -> Self:
        """Read the manifest in `path`, and verify the size and checksum of each file.

        Args:
            path: The directory.
            task: The task that the directory must be for, or None to accept any.
        """
        if not (path / MANIFEST_FILE_NAME).is_file():
            raise InputError(
                f"{path} is not a finished data directory; create it with gcn-nmt prepare"
            )
        try:
            manifest = read_manifest(path)
            if manifest["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a later release; upgrade gcn-nmt")
            _verify_files(path, manifest)
            tokenizer_model = (path / _TOKENIZER_FILE).read_bytes()
            schema = Schema(segmenter=tokenizer_model, **manifest["schema"])
            if task not in (None, schema.task):
                raise InputError(f"{path} was prepared for --task {schema.task}; specify that task")
            return cls(path, schema, manifest["splits"])
        except MANIFEST_ERRORS as error:
            raise InputError(f"{path} is damaged ({error}); run gcn-nmt prepare again") from None

    def write_manifest(self) -> None:
        """Write the tokenizer, and then the manifest with the checksum of every other file."""
        schema = asdict(self.schema)
        (self.path / _TOKENIZER_FILE).write_bytes(schema.pop("segmenter"))
        files = sorted(self.path.iterdir())
        manifest = {
            "format_version": FORMAT_VERSION,
            "schema": schema,
            "splits": self.splits,
            "files": {file.name: file.stat().st_size for file in files},
            "checksums": {file.name: _get_checksum(file) for file in files},
        }
        (self.path / MANIFEST_FILE_NAME).write_text(
            json.dumps(manifest, indent=1) + "\n", encoding="utf-8"
        )

    def get_split_prefix(self, split: str) -> Path:
        """Return the path with which the files of `split` start."""
        if split not in self.splits:
            raise InputError(f"{self.path} has no {split!r} split, only {', '.join(self.splits)}")
        return self.path / split

    def get_token_prefix(self, split: str, side: int = 0) -> Path:
        """Return the prefix of fairseq's token files for the source (`side` 0) or target (1)."""
        languages = self.schema.languages
        stream_name = f"{'-'.join(languages)}.{languages[side]}" if languages else "pieces"
        return Path(f"{self.get_split_prefix(split)}.{stream_name}")


def read_manifest(path: Path) -> dict[str, Any]:
    """Parse the manifest of the directory `path`, without validating it."""
    return json.loads((path / MANIFEST_FILE_NAME).read_text(encoding="utf-8"))


@contextmanager
def lock_manifest(path: Path, exclusive: bool = False) -> Iterator[None]:
    """Keep `prepare` and training apart on the data directory `path`, without waiting.

    Any number of training runs share the lock, and they need no write permission.

    Args:
        path: A directory that has a manifest.
        exclusive: Whether the caller replaces the data, rather than reading it.
    """
    operation = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
    with (path / MANIFEST_FILE_NAME).open("r+b" if exclusive else "rb") as file:
        try:
            fcntl.flock(file, operation | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = "a training run" if exclusive else "gcn-nmt prepare"
            raise InputError(
                f"{path} is in use by {holder}; wait for it to exit, or specify another directory"
            ) from None
        except OSError:
            pass  # Some cluster file systems have no locks, which must not prevent training.
        yield


def _verify_files(path: Path, manifest: dict[str, Any]) -> None:
    """Raise `ValueError` if a file in `path` differs from its entry in `manifest`."""
    for name, size in manifest["files"].items():
        if (path / name).stat().st_size != size:
            raise ValueError(f"{name} should have {size:,} bytes")
    for name, checksum in manifest.get("checksums", {}).items():
        if _get_checksum(path / name) != checksum:
            raise ValueError(f"{name} has changed")


def _get_checksum(file: Path) -> int:
    status = file.stat()
    return _compute_crc32(file.resolve(), status.st_ino, status.st_ctime_ns, status.st_size)


@cache  # a command opens its data directory several times
def _compute_crc32(file: Path, *_cache_key: int) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(_CHECKSUM_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum
