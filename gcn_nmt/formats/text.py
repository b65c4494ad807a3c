"""Lines of UTF-8 text from a file or standard input, compressed or not. Only LF ends a line."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import cast

from gcn_nmt.errors import InputError
from gcn_nmt.formats.compression import DECOMPRESSION_ERRORS, get_format_suffix, open_decompressed

STANDARD_INPUT = Path("-")
MAX_LINE_BYTES = 100_000
"""The maximum length of a line of raw text."""
MAX_RECORD_BYTES = 10_000_000
"""The maximum length of a line that contains an annotated sentence or a system's output."""

_BYTE_ORDER_MARK = "\ufeff"
_SGML_SUFFIXES = (".sgm", ".sgml")
_SGML_SEGMENT = re.compile(r"<seg\b[^>]*>((?:(?!</seg>).)*)</seg>", re.DOTALL | re.IGNORECASE)


def read_lines(
    path: Path, max_bytes: int = MAX_LINE_BYTES, errors: str = "strict"
) -> Iterator[str]:
    """Yield each line of `path`, without its line end or a byte order mark.

    Args:
        path: A plain, gzip, xz or bzip2 file, or `STANDARD_INPUT`.
        max_bytes: The maximum length of a line. A longer line is refused without being read.
        errors: The handling of bytes that are not UTF-8, as for `bytes.decode`.
    """
    line_number = 0
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
        stream, compression = open_decompressed(cast(BufferedReader, file))
        read_line = partial(stream.readline, max_bytes + len(b"\r\n"))
        try:
            for line_number, raw_line in enumerate(iter(read_line, b""), 1):
                line = raw_line.removesuffix(b"\n").removesuffix(b"\r")
                if len(line) > max_bytes:
                    raise InputError(
                        f"{path}:{line_number}: the line is over the limit of {max_bytes:,} bytes; "
                        "put each sentence on its own line"
                    )
                if b"\0" in line:
                    raise InputError(
                        f"{path}:{line_number}: found a NUL byte, so the file is binary or UTF-16; "
                        f"expected UTF-8 text with at most {max_bytes:,} bytes per line"
                    )
                yield line.decode("utf-8", errors).removeprefix(_BYTE_ORDER_MARK)
        except UnicodeDecodeError:
            raise InputError(
                f"{path}:{line_number}: not UTF-8; save the file as UTF-8 text"
            ) from None
        except DECOMPRESSION_ERRORS:
            if compression is None:
                raise
            raise InputError(
                f"{path}:{line_number + 1}: damaged {compression} data; download the file again"
            ) from None


def read_text(path: Path) -> Iterator[str]:
    """Yield each line of running text without surrounding whitespace.

    For a file named `*.sgm`, yield each segment instead. As in sacreBLEU's reader of WMT test
    sets, character entities such as `&amp;` are not decoded.
    """
    lines = map(str.strip, read_lines(path))
    if get_format_suffix(path) in _SGML_SUFFIXES:
        yield from _parse_sgml_segments(lines, path)
    else:
        yield from lines


def _parse_sgml_segments(lines: Iterable[str], path: Path) -> Iterator[str]:
    for line_number, line in enumerate(lines, 1):
        segment = _SGML_SEGMENT.fullmatch(line)
        if segment:
            yield segment[1].strip()
        elif "<seg" in line.lower():
            raise InputError(f"{path}:{line_number}: put each <seg>...</seg> on a line of its own")
