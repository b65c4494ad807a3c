"""A parallel corpus in one TSV file: each line has a source sentence, a TAB and its translation."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path

from gcn_nmt.errors import InputError
from gcn_nmt.formats.compression import get_format_suffix
from gcn_nmt.formats.tables import (
    DELIMITER_NAMES,
    SAMPLE_LINE_COUNT,
    find_table_delimiter,
    is_quoted_cell,
    unquote_cell,
)
from gcn_nmt.formats.text import MAX_LINE_BYTES, read_lines

_HEADERS = (("source", "target"), ("src", "tgt"), ("src", "trg"))
_MAX_ROW_BYTES = 2 * MAX_LINE_BYTES
_QUOTING_SAMPLE_LINE_COUNT = 1000


def is_bitext(path: Path) -> bool:
    """Return whether `path` is a file that is named `*.tsv` or starts with tab-separated rows."""
    if not path.is_file():
        return False
    if get_format_suffix(path) == ".tsv":
        return True
    lines = filter(None, map(str.strip, read_lines(path, _MAX_ROW_BYTES)))
    return find_table_delimiter(list(islice(lines, SAMPLE_LINE_COUNT))) == "\t"


def read_bitext(path: Path, languages: tuple[str, str] | None = None) -> Iterator[tuple[str, str]]:
    """Yield the source and the target of each line, stripped. A blank line gives two empty strings.

    Cells are unquoted if a spreadsheet quoted them. A header row such as `source TAB target` and
    blank lines at the end are skipped.

    Args:
        path: A two-column TSV file, compressed or not.
        languages: The source and target language codes. A header row may consist of these too,
            and then determines which column is the source.
    """
    is_swapped = False
    pending_blank_count = 0
    for line_number, (source, target) in enumerate(_read_rows(path), 1):
        if line_number == 1:
            if source and not target:
                raise InputError(f"{path}:1: the second column is empty; remove any title row")
            header = (source.lower(), target.lower())
            if header in (*_HEADERS, languages):
                continue
            is_swapped = header[::-1] in (*_HEADERS, languages)
            if is_swapped:
                continue
        if not source and not target:
            pending_blank_count += 1
            continue
        yield from repeat(("", ""), pending_blank_count)
        pending_blank_count = 0
        yield (target, source) if is_swapped else (source, target)


def _read_rows(path: Path) -> Iterator[list[str]]:
    """Yield the two cells of each line of `path`."""
    lines = read_lines(path, _MAX_ROW_BYTES)
    first_lines = list(islice(lines, _QUOTING_SAMPLE_LINE_COUNT))
    is_quoted = _has_spreadsheet_quoting(first_lines)
    for line_number, line in enumerate(chain(first_lines, lines), 1):
        cells = _split_row(line)
        if len(cells) != 2:
            raise InputError(f"{path}:{line_number}: {_describe_bad_row(cells, first_lines)}")
        yield [unquote_cell(cell) for cell in cells] if is_quoted else cells


def _split_row(line: str) -> list[str]:
    """Return the stripped cells of `line`, without empty cells after the second."""
    if not line.strip():
        return ["", ""]
    cells = [cell.strip() for cell in line.split("\t")]
    while len(cells) > 2 and not cells[-1]:
        cells.pop()
    return cells


def _has_spreadsheet_quoting(lines: Sequence[str]) -> bool:
    """Return whether the quotes in `lines` enclose cells, rather than being part of the text.

    A spreadsheet quotes all cells, or those with a quote inside, or also those with a comma.
    """
    cells = [cell for cell in chain.from_iterable(map(_split_row, lines)) if cell]
    quoted_cells = [cell for cell in cells if '"' in cell]
    if not quoted_cells or not all(map(is_quoted_cell, quoted_cells)):
        return False
    if len(quoted_cells) == len(cells) or any('""' in cell[1:-1] for cell in quoted_cells):
        return True
    return quoted_cells == [cell for cell in cells if "," in cell]


def _describe_bad_row(cells: Sequence[str], first_lines: Sequence[str]) -> str:
    if len(first_lines) == 1 and "\r" in first_lines[0]:
        return "lines end in CR alone; save the file with LF"
    nonblank_lines = list(filter(None, map(str.strip, first_lines)))
    delimiter = find_table_delimiter(nonblank_lines[:SAMPLE_LINE_COUNT])
    if delimiter is not None and delimiter != "\t":
        return (
            f"the table is {DELIMITER_NAMES[delimiter]}-separated; "
            "save it with a TAB between source and target"
        )
    return (
        f"the line has {len(cells)} tab-separated columns; expected 2, a source and a target, "
        "so remove any title line or further column"
    )
