"""A table of labels: one label per line, or an id and a label as in SemEval's answer files.

Columns are separated by tabs, semicolons, commas, vertical bars or spaces, and cells may be quoted.
A header row is optional, except in a table with further columns.
"""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gcn_nmt.errors import InputError

_DELIMITERS = "\t;,|"  # in order of precedence
_ID_HEADERS = frozenset({"id", "exampleid", "sentenceid", "instanceid"})
_LABEL_HEADERS = frozenset(
    "label labels relation relations class answer answers gold goldlabel key pred prediction "
    "predictions predicted predictedlabel predictedrelation".split()
)
_DIGIT = re.compile(r"\d")
# The comma in a label such as `Cause-Effect(e1,e2)` is not a delimiter.
_COMMA_OUTSIDE_PARENTHESES = re.compile(r",(?![^()]{0,100}\))")
_SPACE_SEPARATED_ROW = re.compile(r"[^\s(]*\d[^\s(]*\s+\S")


class _Row(NamedTuple):
    line_number: int
    cells: list[str]


def parse_label_table(
    numbered_lines: Sequence[tuple[int, str]], path: Path
) -> list[tuple[str | None, str]]:
    """Return the id, or None if the table has no ids, and the label of each row.

    Args:
        numbered_lines: Each nonblank line, after its line number.
        path: The file that contains the lines, for error messages.
    """
    delimiter = _detect_delimiter([line for _, line in numbered_lines])
    rows = []
    for line_number, line in numbered_lines:
        if "\r" in line:
            raise InputError(
                f"{path}:{line_number}: found a carriage return within the line; "
                "save the file with LF or CRLF line endings"
            )
        try:
            cells = _split_cells(line, delimiter)
        except csv.Error as error:
            raise InputError(f"{path}:{line_number}: not a valid table row ({error})") from None
        if cells:
            rows.append(_Row(line_number, cells))
    if not rows:
        return []
    has_ids = any(len(row.cells) > 1 for row in rows)
    id_column = 0 if has_ids else None
    label_column = 1 if has_ids else 0
    if _starts_with_header(rows):
        header = rows.pop(0)
        id_column, label_column = _find_columns(header, id_column, label_column, path)
        column_count = max(len(header.cells), label_column + 1)
    else:
        column_count = label_column + 1
    required_count = max(label_column, id_column or 0) + 1
    labels = []
    for line_number, cells in rows:
        if not required_count <= len(cells) <= column_count or not cells[label_column]:
            expected = "a label" if id_column is None else "an id and a label"
            raise InputError(
                f"{path}:{line_number}: the row has the cells {repr(cells)[:80]}; expected "
                f"{expected}, so remove any title, and name further columns in a header row"
            )
        labels.append((None if id_column is None else cells[id_column], cells[label_column]))
    return labels


def _detect_delimiter(lines: Sequence[str]) -> str | None:
    """Return the delimiter that at least half of the lines have, or None for a single column."""
    for delimiter in _DELIMITERS:
        if delimiter == ",":
            line_count = sum(bool(_COMMA_OUTSIDE_PARENTHESES.search(line)) for line in lines)
        else:
            line_count = sum(delimiter in line for line in lines)
        # A label never contains a tab, so one line with a tab is sufficient.
        if line_count >= (1 if delimiter == "\t" else len(lines) / 2):
            return delimiter
    # A label may contain spaces, so a space is a delimiter only after distinct ids with digits.
    ids = {line.split()[0] for line in lines if _SPACE_SEPARATED_ROW.match(line)}
    return " " if len(ids) >= len(lines) / 2 else None


def _split_cells(line: str, delimiter: str | None) -> list[str]:
    """Split `line`, remove quotes, and drop the empty cells at its end."""
    if delimiter == " ":
        cells = [cell.strip('"') for cell in line.split(maxsplit=1)]
    elif delimiter == "," and '"' not in line:
        cells = _COMMA_OUTSIDE_PARENTHESES.split(line)
    else:
        [cells] = csv.reader([line], delimiter=delimiter or "\t", skipinitialspace=True)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _normalize_header(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _starts_with_header(rows: Sequence[_Row]) -> bool:
    """Return whether the first row names the columns. Its label then occurs in no other row."""
    first_cells = rows[0].cells
    other_rows = [row.cells for row in rows[1:]]
    has_numeric_id = len(first_cells) > 1 and _DIGIT.search(first_cells[0]) is not None
    if has_numeric_id or any(cells[-1] == first_cells[-1] for cells in other_rows):
        return False
    if any(_normalize_header(cell) in _LABEL_HEADERS for cell in first_cells):
        return True
    if len(first_cells) != 2 or _DIGIT.search(first_cells[1]) or not other_rows:
        return False
    return all(_DIGIT.search(cells[0]) for cells in other_rows)


def _find_columns(
    header: _Row, id_column: int | None, label_column: int, path: Path
) -> tuple[int | None, int]:
    """Return the indices of the id and label columns that `header` names.

    Args:
        header: The header row.
        id_column: The index of the ids if `header` has at most two cells and does not name them.
        label_column: The index of the labels in that case.
        path: The file that contains the table, for the error message.
    """
    names = [_normalize_header(cell) for cell in header.cells]
    id_columns = [index for index, name in enumerate(names) if name in _ID_HEADERS]
    label_columns = [index for index, name in enumerate(names) if name in _LABEL_HEADERS]
    if len(names) == 1:  # Above two columns, this is a header whose first cell is empty.
        return id_column, label_column
    if len(label_columns) == 1 and len(id_columns) == 1:
        return id_columns[0], label_columns[0]
    if len(names) == 2 and (id_columns == [0] or 0 not in label_columns):
        return id_column, label_column
    if len(label_columns) == 1 and not id_columns:
        return None, label_columns[0]
    raise InputError(
        f"{path}:{header.line_number}: the header has the columns {repr(header.cells)[:80]}; "
        "expected one named id and exactly one named label, relation or prediction"
    )
