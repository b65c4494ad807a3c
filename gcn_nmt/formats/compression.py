"""gzip, xz and bzip2 files. An input is recognized by its content, and an output by its name."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

COMPRESSION_SUFFIXES = (".gz", ".xz", ".bz2")
DECOMPRESSION_ERRORS = (EOFError, OSError, lzma.LZMAError, zlib.error)
"""What the decompressors raise for corrupt data. bz2 raises a plain `OSError`."""

_MAGIC_NUMBERS = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "xz": re.compile(rb"\xfd7zXZ\x00"),
    # A text can start with "BZh", so the header of the first block is matched too.
    "bzip2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"),
}
_MAX_MAGIC_BYTES = 10
_DECOMPRESSORS: dict[str, Any] = {"gzip": gzip.open, "xz": lzma.open, "bzip2": bz2.open}


def strip_compression_suffix(path: Path) -> Path:
    """Return `path` without a final `.gz`, `.xz` or `.bz2`, in upper or lower case."""
    if path.suffix.lower() in COMPRESSION_SUFFIXES:
        return path.with_suffix("")
    return path


def get_format_suffix(path: Path) -> str:
    """Return the lowercase suffix before any compression suffix: `.conllu` for `a.CoNLLU.gz`."""
    return strip_compression_suffix(path).suffix.lower()


def open_decompressed(file: io.BufferedReader) -> tuple[BinaryIO, str | None]:
    """Return a stream of the decompressed bytes of `file`, and the compression's name if any."""
    first_bytes = file.peek(_MAX_MAGIC_BYTES)
    for compression, magic_number in _MAGIC_NUMBERS.items():
        if magic_number.match(first_bytes):
            return _DECOMPRESSORS[compression](file), compression
    return file, None


@contextmanager
def open_text_output(path: Path, final_path: Path | None = None) -> Iterator[TextIO]:
    """Open `path` for writing UTF-8 text with LF line ends, compressed if its suffix says so.

    Args:
        path: The file to write.
        final_path: The path whose suffix selects the compression, if `path` is a temporary file
            of `write_atomically`.
    """
    suffix = (final_path or path).suffix.lower()
    with path.open("wb") as file:
        stream: Any = file
        if suffix == ".gz":
            # Without a name and a time in the header, equal text gives equal bytes.
            stream = gzip.GzipFile(filename="", mode="wb", compresslevel=6, fileobj=file, mtime=0)
        elif suffix == ".xz":
            stream = lzma.LZMAFile(file, "wb")  # noqa: SIM115  (the text wrapper closes it)
        elif suffix == ".bz2":
            stream = bz2.BZ2File(file, "wb")
        with io.TextIOWrapper(stream, encoding="utf-8", newline="") as text_file:
            yield text_file
