"""The records of a JSON file: the elements of an array, or the lines of JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.formats.compression import get_format_suffix
from gcn_nmt.formats.text import MAX_RECORD_BYTES, read_lines

type NumberedLines = Iterable[tuple[int, str]]

_JSON_ARRAY_START = re.compile(r"\[\s*($|\]$|\{)")
_JSON_OBJECT_START = re.compile(r'\{\s*("|\}|$)')
_MAX_JSON_ARRAY_BYTES = 200_000_000


def read_nonblank_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the number and the stripped text of each nonblank line of `path`."""
    # One line of a `*.json` file can be a whole corpus.
    max_bytes = _MAX_JSON_ARRAY_BYTES if get_format_suffix(path) == ".json" else MAX_RECORD_BYTES
    return number_nonblank_lines(read_lines(path, max_bytes))


def number_nonblank_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield the number, from 1, and the stripped text of each of `lines` that is not blank."""
    numbered_lines = enumerate(map(str.strip, lines), 1)
    return ((line_number, line) for line_number, line in numbered_lines if line)


def parse_json(text: str, path: Path, line_number: int) -> Any:
    """Return the JSON value in `text`, which starts on line `line_number` of `path`."""
    try:
        return json.loads(text)
    except (RecursionError, ValueError) as error:
        error_line_number = line_number + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "a value is too large")
        raise InputError(f"{path}:{error_line_number}: not valid JSON: {reason}") from None


def is_json_start(line: str) -> bool:
    """Return whether `line` starts an object, or an array of objects."""
    return bool(_JSON_ARRAY_START.match(line) or _JSON_OBJECT_START.match(line))


def decode_records(lines: NumberedLines, path: Path) -> Iterator[tuple[int, Any]]:
    """Yield the line number and the value of each record in the nonblank `lines` of `path`.

    The records are the elements of an array, one indented object, or else the lines. An element
    has the number of the line where its array starts.
    """
    remaining_lines = iter(lines)
    for position, (line_number, line) in enumerate(remaining_lines):
        if position == 0 and (line == "{" or line.startswith("[")):
            text = _join_lines([(line_number, line), *remaining_lines])
            value = parse_json(text, path, line_number)
            for record in value if isinstance(value, list) else [value]:
                yield line_number, record
        else:
            yield line_number, parse_json(line, path, line_number)


def _join_lines(lines: list[tuple[int, str]]) -> str:
    """Join `lines` with their blank lines restored, so that an error has the right line number."""
    previous_line_number = lines[0][0]
    fragments = []
    for line_number, line in lines:
        fragments.append("\n" * (line_number - previous_line_number) + line)
        previous_line_number = line_number
    return "".join(fragments)
