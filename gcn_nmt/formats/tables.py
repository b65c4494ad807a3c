"""Recognize tables among the first lines of a file, so that none is read as running text."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

DELIMITER_NAMES = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar", " ": "space"}
SAMPLE_LINE_COUNT = 12
"""The number of nonblank lines that `find_table_delimiter` needs at most."""

_MAX_TITLE_LINES = 3
_MIN_MAJORITY_ROWS = 3
_MIN_MAJORITY_FRACTION = 0.6
_MIN_CONLL_COLUMNS = 10
_CONLL_ROW_START = re.compile(r'\s*"?[0-9]{1,5}(?:[-.][0-9]{1,5})?"?([\t,;| ])')
_CONLL_HEAD_COLUMNS = (6, 8)  # in CoNLL-U, and in CoNLL-2009
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')
# Word processors copy a list item as its bullet or number, a TAB and its text.
_LIST_MARKER = re.compile(r"(?:[^\w\s]|\(?(?:\d{1,3}(?:\.\d{1,3})*|[a-zA-Z]|[ivx]{2,4})[.)])\t")
_CJK = "[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]"
# A comma or semicolon is punctuation, and no delimiter, in these contexts.
_PUNCTUATION = {
    ",": re.compile(
        rf"""
          ,(?:[\s”’»]|$|["']+(?:\s|$))            # before a space or a closing quote
        | \d,\d{{3}}\b | (?<!\S)[^\s,]{{0,20}}\d,\d+(?![\d,])  # in a number
        | {_CJK},{_CJK}                           # in a script without spaces
        """,
        re.VERBOSE,
    ),
    ";": re.compile(rf";(?:\s|$)|&#?\w{{1,8}};|{_CJK};{_CJK}"),
}


def split_cells(line: str, delimiter: str) -> list[str]:
    """Split `line` as a spreadsheet would. Return an empty list if its quoting is invalid."""
    try:
        return next(csv.reader([line], delimiter=delimiter, strict=True))
    except csv.Error:
        return []


def is_quoted_cell(cell: str) -> bool:
    """Return whether `cell` is enclosed in quotes, with each inner quote doubled."""
    return _QUOTED_CELL.fullmatch(cell) is not None


def unquote_cell(cell: str) -> str:
    """Return the stripped content of `cell` if it is quoted, or else `cell` itself."""
    if is_quoted_cell(cell):
        return cell[1:-1].replace('""', '"').strip()
    return cell


def find_conll_delimiter(line: str) -> str | None:
    """Return the delimiter of `line` if it is a CoNLL row, however it was saved, or else None."""
    row_start = _CONLL_ROW_START.match(line)
    if row_start is None:
        return None
    delimiter = row_start[1]
    if delimiter == "\t":
        return delimiter if line.strip().count("\t") >= _MIN_CONLL_COLUMNS - 1 else None
    cells = line.split() if delimiter == " " else split_cells(line, delimiter)
    if len(cells) < _MIN_CONLL_COLUMNS or "_" not in cells:
        return None
    has_head = any(cells[index].isdigit() or cells[index] == "_" for index in _CONLL_HEAD_COLUMNS)
    return delimiter if has_head else None


def find_table_delimiter(lines: Sequence[str], min_row_count: int = 2) -> str | None:
    """Return the delimiter if `lines` are the rows of a table, or None if they are running text.

    In a table, the same number of cells, at least two, is in most lines, or in all below a title
    of up to three lines. A stray TAB, a list, or commas that are punctuation make no table.

    Args:
        lines: The first `SAMPLE_LINE_COUNT` nonblank lines of a file, stripped.
        min_row_count: The number of rows below which `lines` count as running text.
    """
    for delimiter in ("\t", ",", ";", "|"):
        cell_counts = [count_cells(line, delimiter) for line in lines]
        row_counts = Counter(count for count in cell_counts if count > 1)
        row_count = max(row_counts.values(), default=0)
        if row_count >= max(_MIN_MAJORITY_ROWS, _MIN_MAJORITY_FRACTION * len(lines)):
            return delimiter
        for title_line_count in range(_MAX_TITLE_LINES + 1):
            row_cell_counts = cell_counts[title_line_count:]
            if len(row_cell_counts) < min_row_count + min(title_line_count, 1):
                break
            if len(set(row_cell_counts)) == 1 and row_cell_counts[0] > 1:
                return delimiter
    return None


def count_cells(line: str, delimiter: str) -> int:
    """Return the number of cells in `line`, or 1 if it uses `delimiter` as punctuation."""
    if delimiter == "\t":
        has_list_marker = _LIST_MARKER.match(line) is not None
        return line.count("\t") + (0 if has_list_marker else 1)
    if delimiter == "|":  # as in the bitexts of fast_align; a single bar also occurs in prose
        return line.count(" ||| ") + 1
    line = line.rstrip(delimiter)  # a spreadsheet pads rows with empty cells
    cells = split_cells(line, delimiter)
    if len(cells) < 2:
        return 1
    unquoted_text = _QUOTED_CELL.sub("cell", line)
    return 1 if _PUNCTUATION[delimiter].search(unquoted_text) else len(cells)
