"""Relation examples as CSV or TSV with a header row.

The entities are marked in the text, or are in columns of character offsets such as `head_start`.
Other columns are ignored.
"""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats import records
from gcn_nmt.formats.json_records import NumberedLines
from gcn_nmt.formats.marked_lines import NumberedInstances
from gcn_nmt.formats.tables import split_cells

_TEXT_COLUMNS = ("text", "sentence")
_LABEL_COLUMNS = ("label", "relation")
_ENTITY_PREFIXES = (("head", "tail"), ("e1", "e2"), ("subj", "obj"))


def find_header_delimiter(line: str) -> str | None:
    """Return the delimiter of `line` if it is a header with a column for the text, or else None."""
    for delimiter in "\t,;":
        if any(name in _TEXT_COLUMNS for name in _parse_header(line, delimiter)):
            return delimiter
    return None


def parse_table(lines: NumberedLines, path: Path, delimiter: str) -> NumberedInstances:
    """Yield the line number and the example of each row. The first of `lines` is the header."""
    remaining_lines = iter(lines)
    line_number, header_line = next(remaining_lines)
    header = _parse_header(header_line, delimiter)

    def read_row_lines() -> Iterator[str]:
        nonlocal line_number
        for number, line in remaining_lines:
            line_number = number
            yield line + "\n"

    # A space after a delimiter would shift the offsets, so it is text unless the header has it too.
    has_spaces = f"{delimiter} " in header_line
    rows = csv.reader(read_row_lines(), delimiter=delimiter, skipinitialspace=has_spaces)
    try:
        for position, cells in enumerate(rows, 1):
            if not any(cells):
                continue
            row = dict(zip(header, cells, strict=False))
            example_id = row.get("id") or str(position)
            with add_error_location(path, line_number, example_id):
                if any(cells[len(header) :]):
                    raise InputError(
                        f"{len(cells)} cells under a header of {len(header)}; "
                        f"put quotes around a cell that contains {delimiter!r}"
                    )
                instance = records.parse_instance(_convert_row(row), example_id)
            yield line_number, instance
    except csv.Error as error:
        raise InputError(f"{path}:{line_number}: not a valid table row ({error})") from None


def _parse_header(line: str, delimiter: str) -> list[str]:
    return ["_".join(cell.lower().split()) for cell in split_cells(line, delimiter)]


def _convert_row(row: dict[str, str]) -> dict[str, Any]:
    """Return the JSON record that is equivalent to `row`."""
    record: dict[str, Any] = {
        "text": next((row[name] for name in _TEXT_COLUMNS if name in row), ""),
        "label": next((row[name] for name in _LABEL_COLUMNS if row.get(name)), None),
    }
    for prefixes in _ENTITY_PREFIXES:
        if f"{prefixes[0]}_start" in row:
            record["entities"] = [_convert_entity(row, prefix) for prefix in prefixes]
    return record


def _convert_entity(row: dict[str, str], prefix: str) -> list[int | str]:
    start = row.get(f"{prefix}_start", "")
    end = row.get(f"{prefix}_end", "")
    try:
        return [int(start), int(end), row.get(f"{prefix}_type", "").strip()]
    except ValueError:
        raise InputError(
            f"{prefix}_start is {start!r} and {prefix}_end is {end!r}; expected character offsets"
        ) from None
