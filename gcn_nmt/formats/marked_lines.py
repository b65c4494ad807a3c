"""Relation examples as lines with marked entities: SemEval-2010 task 8, or tab-separated rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats import markup
from gcn_nmt.formats.json_records import NumberedLines
from gcn_nmt.formats.tables import (
    DELIMITER_NAMES,
    count_cells,
    is_quoted_cell,
    split_cells,
    unquote_cell,
)
from gcn_nmt.graphs.instance import Instance

type NumberedInstances = Iterator[tuple[int, Instance]]

_SEMEVAL_SENTENCE = re.compile(r'(\d+)\t"((?:(?!"\t).)*)"', re.DOTALL)
_ID_CELL = re.compile(r"(?=.*\d)[\w.:-]+")
_LABEL_CELL = re.compile(r"[\w:/(),<>-]+( [\w-]+){0,3}")
_COLUMN_SAMPLE_SIZE = 50
_EXPECTED_COLUMNS = "expected the tab-separated columns [ID] SENTENCE [LABEL], in this order"


def check_first_line(line: str) -> None:
    """Raise `InputError` if `line` is a title, a header, or a row that is not tab-separated."""
    if not markup.TAG.search(line):
        raise InputError(
            "no entity is marked; mark each like <e1>this</e1>, name the text's column "
            '"text" in a header row, or for unmarked text specify extract --entities'
        )
    if "\r" in line and line.count("<e1>") > 1:
        raise InputError("lines end in CR alone; save the file with LF")
    if "\t" in line:
        return
    for delimiter in ";,":
        if count_cells(line, delimiter) > 1 and _is_example_row(split_cells(line, delimiter)):
            raise InputError(
                f"the row is {DELIMITER_NAMES[delimiter]}-separated; "
                f"add a header row such as {delimiter.join(['id', 'text', 'label'])}"
            )


def is_semeval_sentence(line: str) -> bool:
    """Return whether `line` is an id, a TAB and a sentence in quotes."""
    return _SEMEVAL_SENTENCE.fullmatch(line) is not None


def parse_rows(lines: NumberedLines, path: Path) -> NumberedInstances:
    """Yield the line number and the example of each line `[ID TAB] SENTENCE [TAB LABEL]`."""
    sample: list[Instance] = []
    for position, (line_number, line) in enumerate(lines, 1):
        cells = [cell.strip() for cell in line.split("\t")]
        # Quotes around a lone sentence are part of it, unless a spreadsheet doubled inner ones.
        if len(cells) > 1 or '""' in line:
            cells = [unquote_cell(cell) for cell in cells]
        has_id = len(cells) > 1 and not markup.TAG.search(cells[0])
        example_id = cells.pop(0) if has_id else str(position)
        text, *labels = cells
        with add_error_location(path, line_number, example_id):
            if len(labels) > 1 or any(map(markup.TAG.search, labels)):
                raise InputError(f"too many TABs before or after the sentence; {_EXPECTED_COLUMNS}")
            label = labels[0] if labels else None
            instance = markup.parse(text, label or None, example_id)
        if position <= _COLUMN_SAMPLE_SIZE:
            sample.append(instance)
        if position == _COLUMN_SAMPLE_SIZE:
            _require_column_order(sample, path)
        yield line_number, instance
    _require_column_order(sample, path)


def parse_semeval(lines: NumberedLines, path: Path) -> NumberedInstances:
    """Yield the line number and the example of each sentence in SemEval's format.

    In a labeled file, a line with the label and a `Comment` line follow each sentence.
    """
    unlabeled: tuple[int, Instance] | None = None
    for line_number, line in lines:
        sentence_line = _SEMEVAL_SENTENCE.fullmatch(line)
        if sentence_line:
            if unlabeled:
                yield unlabeled
            example_id, text = sentence_line.groups()
            if is_quoted_cell(f'"{text}"'):  # SemEval does not double inner quotes; spreadsheets do
                text = text.replace('""', '"')
            with add_error_location(path, line_number, example_id):
                unlabeled = (line_number, markup.parse(text, None, example_id))
        elif not line.startswith(("Comment", '"Comment')):
            with add_error_location(path, line_number):
                if unlabeled is None or "\t" in line or markup.TAG.search(line):
                    raise InputError('expected an id, a TAB and a "sentence" in quotes')
                sentence_line_number, instance = unlabeled
                labeled_instance = replace(instance, label=unquote_cell(line))
            yield sentence_line_number, labeled_instance
            unlabeled = None
    if unlabeled:
        yield unlabeled


def _require_column_order(sample: Sequence[Instance], path: Path) -> None:
    """Raise `InputError` if the labels of `sample`, the first examples of `path`, are ids."""
    labels = [instance.label or "" for instance in sample]
    if not labels or not _is_id_column(labels):
        return
    # A few examples may well have distinct labels with digits, such as 0 and 1.
    ids = [instance.id for instance in sample]
    if len(sample) == _COLUMN_SAMPLE_SIZE or not _is_id_column(ids):
        raise InputError(
            f"{path}: the column after the sentence has a distinct value in each row, such as "
            f"{labels[0]!r}, so it contains ids and not labels; {_EXPECTED_COLUMNS}"
        )


def _is_id_column(cells: Sequence[str]) -> bool:
    """Return whether `cells` are distinct, and each is one word with a digit."""
    return len(set(cells)) == len(cells) and all(map(_ID_CELL.fullmatch, cells))


def _is_example_row(cells: Sequence[str]) -> bool:
    """Return whether `cells` are one marked sentence, after an id or before a label."""
    marked_indices = [index for index, cell in enumerate(cells) if markup.TAG.search(cell)]
    if len(marked_indices) != 1:
        return False
    sentence_index = marked_indices[0]
    has_id = sentence_index > 0 and _ID_CELL.fullmatch(cells[0])
    has_label = any(map(_LABEL_CELL.fullmatch, cells[sentence_index + 1 :]))
    return bool(has_id or has_label)
