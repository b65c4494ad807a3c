"""Files with one word per row, a column of span tags, and a blank line after each sentence.

| Layout | Word | Tag, unless a column is specified |
|---|---|---|
| CoNLL-2002 and 2003, WNUT | column 1 | the last column of tags |
| IOB2 of Universal NER, with word ids and comments | column 2 | the same |
| CoNLL-U, whose tree is kept | column 2 | the same, or else `NER=`, `NE=` or `name=` in MISC |
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.conll_block import EXTRA_ROW_ID, MISC, parse_blocks
from gcn_nmt.formats.tag_lines import TYPED_TAG, TagDecoder
from gcn_nmt.graphs.sentence import MAX_WORDS, Sentence
from gcn_nmt.graphs.tagged import MENTIONS, OUTSIDE, TaggedSentence

logger = logging.getLogger(__name__)

SAMPLE_LINE_COUNT = 2000
"""The number of initial lines that determine the layout of a file."""
_DOCUMENT_START = "-DOCSTART-"
_SPACES = re.compile(" +")
_COMMENT = re.compile(r"# (?:[\w.:]+ ?= |new(?:doc|par)\b|id \S)")
_MISC_TAG = re.compile(r"(?:^|\|)(?:NER?|ner?|name)=([^|]*)")
_CONLLU_COLUMN_COUNTS = range(10, 13)  # CoNLL-2009 has more
_MIN_DETECTED_ROWS = 4
_MIN_REGULAR_FRACTION = 0.9  # so that a damaged row is reported, and not read as raw text


class ColumnSelection(NamedTuple):
    """The numbers, from 1, of the columns to read.

    Attributes:
        label_column: The tags to predict. None selects the last column of tags.
        entity_column: Entity mentions, which become the sentence's tag `MENTIONS`.
    """

    label_column: int | None = None
    entity_column: int | None = None


class _Row(NamedTuple):
    line_number: int
    cells: Sequence[str]


@dataclass(frozen=True)
class TagTableLayout:
    """The columns of a file.

    Attributes:
        is_tab_separated: If false, spaces separate the columns.
        column_count: The number of columns in most rows.
        has_word_ids: Whether the first column numbers the words, which are in the second.
        tag_columns: The numbers, from 1, of the columns that contain span tags.
        is_regular: Whether there are several rows, and nearly all have `column_count` columns.
    """

    is_tab_separated: bool
    column_count: int
    has_word_ids: bool
    tag_columns: tuple[int, ...]
    is_regular: bool

    @classmethod
    def from_sample(cls, lines: Sequence[str]) -> Self:
        """Infer the layout from the first `lines` of a file."""
        stripped_lines = [line.strip(" \t") for line in lines]
        row_lines = [line for line in stripped_lines if _is_certain_row(line)]
        is_tab_separated = any("\t" in line for line in row_lines)
        all_rows = [_split_cells(line, is_tab_separated) for line in row_lines]
        column_count = _find_mode(map(len, all_rows), default=1)
        rows = [row for row in all_rows if len(row) == column_count]
        has_word_ids = column_count > 2 and all(_is_row_id(row[0]) for row in rows)
        first_number = 3 if has_word_ids else 2
        columns = list(
            zip(*(row for row in rows if not _is_extra_row(row, has_word_ids)), strict=True)
        )
        tag_columns = tuple(
            number
            for number, cells in enumerate(columns, 1)
            if number >= first_number and _is_tag_column(cells)
        )
        is_regular = len(rows) >= max(_MIN_DETECTED_ROWS, _MIN_REGULAR_FRACTION * len(all_rows))
        return cls(is_tab_separated, column_count, has_word_ids, tag_columns, is_regular)

    @property
    def is_conllu(self) -> bool:
        """Whether the first ten columns are those of CoNLL-U."""
        return self.has_word_ids and self.column_count in _CONLLU_COLUMN_COUNTS

    @property
    def word_column(self) -> int:
        """The number, from 1, of the column of words."""
        return 2 if self.has_word_ids else 1


def parse_tag_table(
    lines: Iterable[str], path: Path, selection: ColumnSelection, with_labels: bool = True
) -> Iterator[TaggedSentence]:
    """Yield the sentences in `lines`. They are unlabeled if there is no column of tags.

    Args:
        lines: The lines of `path`.
        path: The file, for messages.
        selection: The columns to read.
        with_labels: If false, the tags to predict are not read.
    """
    remaining_lines = iter(lines)
    sample = list(islice(remaining_lines, SAMPLE_LINE_COUNT))
    layout = TagTableLayout.from_sample(sample)
    _check_selection(selection, layout, path)
    label_column = _select_label_column(selection, layout, path) if with_labels else None
    has_misc_tags = with_labels and layout.is_conllu and label_column is None
    parse_rows = _parse_conllu_rows if layout.is_conllu else _parse_plain_rows
    label_decoder = TagDecoder()
    mention_decoder = TagDecoder()
    for sentence, rows in parse_rows(chain(sample, remaining_lines), path, layout):
        if selection.entity_column:
            tags = _read_column(rows, selection.entity_column, mention_decoder, path)
            mention_tags = mention_decoder.decode_tags(sentence, tags).bio_tags
            sentence = replace(sentence, tags={**sentence.tags, MENTIONS: mention_tags})
        if label_column:
            tags = _read_column(rows, label_column, label_decoder, path)
            yield label_decoder.decode_tags(sentence, tags)
        elif has_misc_tags:
            misc_rows = [_Row(row.line_number, [_find_misc_tag(row.cells[MISC])]) for row in rows]
            yield label_decoder.decode_tags(
                sentence, _read_column(misc_rows, 1, label_decoder, path)
            )
        else:
            yield TaggedSentence(sentence, is_labeled=False)


def format_tag_table(record: TaggedSentence) -> str:
    """Return a row with each word and its BIO tag, and a blank line."""
    rows = [
        f"{word.replace('\t', ' ')}\t{tag}\n"
        for word, tag in zip(record.sentence.words, record.bio_tags, strict=True)
    ]
    return "".join(rows) + "\n"


def _check_selection(selection: ColumnSelection, layout: TagTableLayout, path: Path) -> None:
    for name, number in selection._asdict().items():
        if number is not None and not layout.word_column < number <= layout.column_count:
            raise InputError(
                f"--{name.replace('_', '-')} is {number}, and {path} has {layout.column_count} "
                f"columns with the words in column {layout.word_column}; "
                "expected a later column, counted from 1"
            )
    if selection.label_column and selection.label_column == selection.entity_column:
        raise InputError(
            f"--label-column and --entity-column are both {selection.label_column}, so the model "
            "would read its own labels; specify different columns"
        )


def _select_label_column(
    selection: ColumnSelection, layout: TagTableLayout, path: Path
) -> int | None:
    if selection.label_column:
        return selection.label_column
    candidates = [number for number in layout.tag_columns if number != selection.entity_column]
    if len(candidates) > 1:
        logger.warning(
            f"{path} has tags in the columns {', '.join(map(str, candidates))}, "
            "and the last is read; specify --label-column to select one"
        )
    return max(candidates, default=None)


def _parse_conllu_rows(
    lines: Iterable[str], path: Path, _layout: TagTableLayout
) -> Iterator[tuple[Sentence, list[_Row]]]:
    for block in parse_blocks(lines, path):
        block.require_equal_column_counts()
        yield block.build_sentence(None, ()), list(map(_Row, block.line_numbers, block.rows))


def _parse_plain_rows(
    lines: Iterable[str], path: Path, layout: TagTableLayout
) -> Iterator[tuple[Sentence, list[_Row]]]:
    rows: list[_Row] = []
    for line_number, raw_line in enumerate(chain(lines, [""]), 1):
        line = raw_line.rstrip(" \t")
        if "\r" in line:
            raise InputError(f"{path}:{line_number}: lines end in CR alone; save the file with LF")
        if not line or line.startswith(_DOCUMENT_START):
            if rows:
                yield Sentence(tuple(row.cells[layout.word_column - 1] for row in rows)), rows
                rows = []
            continue
        cells = _split_cells(line, layout.is_tab_separated)
        if _is_comment(line, cells, layout) or _is_extra_row(cells, layout.has_word_ids):
            continue
        rows.append(_Row(line_number, cells))
        problem = _describe_bad_row(rows, layout)
        if problem:
            raise InputError(f"{path}:{line_number}: {problem}")


def _describe_bad_row(rows: Sequence[_Row], layout: TagTableLayout) -> str | None:
    """Return what is wrong with the last of a sentence's `rows`, or None."""
    cells = rows[-1].cells
    if len(cells) != layout.column_count:
        delimiter = "tab" if layout.is_tab_separated else "space"
        return (
            f"the row has {len(cells)} {delimiter}-separated columns; expected "
            f"{layout.column_count} like most rows, with one word and its tags on each line"
        )
    if not cells[layout.word_column - 1]:
        return "the word is empty; expected at least one character, so remove the row"
    if len(rows) > MAX_WORDS:
        return f"the sentence is over the limit of {MAX_WORDS:,} words; add blank lines"
    return None


def _read_column(rows: Sequence[_Row], number: int, decoder: TagDecoder, path: Path) -> list[str]:
    """Return the cells of the column `number`. An invalid tag raises an error with its line."""
    tags = [row.cells[number - 1] for row in rows]
    for row, tag in zip(rows, tags, strict=True):
        if tag != OUTSIDE:
            with add_error_location(path, row.line_number):
                decoder.normalize_tag(tag)
    return tags


def _find_misc_tag(misc: str) -> str:
    match = _MISC_TAG.search(misc)
    return match[1] if match else OUTSIDE


def _split_cells(line: str, is_tab_separated: bool) -> list[str]:
    if is_tab_separated:
        return [cell.strip(" ") for cell in line.split("\t")]
    return _SPACES.split(line.strip(" "))


def _is_comment(line: str, cells: Sequence[str], layout: TagTableLayout) -> bool:
    """Return whether `line` is a comment. In a file without word ids, `#nlp` and `#` are words."""
    if layout.has_word_ids:
        return line.startswith("#")
    is_irregular = line.startswith("# ") and len(cells) != layout.column_count
    return is_irregular or bool(_COMMENT.match(line))


def _is_certain_row(line: str) -> bool:
    may_be_comment = line == "#" or line.startswith("# ") or ("\t" not in line and line[:1] == "#")
    return bool(line) and not may_be_comment and not line.startswith(_DOCUMENT_START)


def _is_row_id(cell: str) -> bool:
    return cell.isdigit() or bool(EXTRA_ROW_ID.fullmatch(cell))


def _is_extra_row(cells: Sequence[str], has_word_ids: bool) -> bool:
    """Return whether `cells` are those of a multiword token or an empty node."""
    return has_word_ids and bool(EXTRA_ROW_ID.fullmatch(cells[0]))


def _is_tag_column(cells: Sequence[str]) -> bool:
    """Return whether most of `cells` are O or have a prefix such as B-."""
    tag_count = sum(cell == OUTSIDE or bool(TYPED_TAG.fullmatch(cell)) for cell in cells)
    return 2 * tag_count >= len(cells)


def _find_mode(values: Iterable[int], default: int) -> int:
    counts = Counter(values)
    return max(counts, key=counts.__getitem__, default=default)
