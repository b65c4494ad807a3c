"""Read the blocks that all CoNLL formats share: comments, then one tab-separated row per word."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.conll_comments import parse_comments, split_comment
from gcn_nmt.formats.conllu_plus import COLUMNS_KEY, ColumnLayout
from gcn_nmt.formats.tables import DELIMITER_NAMES, find_conll_delimiter
from gcn_nmt.graphs.metadata import Metadata
from gcn_nmt.graphs.sentence import FRAME, MAX_WORDS, ROLES, SYNTAX, TOKEN, Arc, Sentence

EMPTY_FIELD = "_"
ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
"""The indices of the CoNLL-U columns."""
COLUMN_COUNT = 10
TAG_COLUMNS = {"lemma": LEMMA, "upos": UPOS, "xpos": XPOS, "feats": FEATS}
EXTRA_ROW_ID = re.compile(r"([0-9]{1,9})([-.])([1-9][0-9]{0,8})")
"""The id of a multiword token (`2-3`) or of an empty node (`8.1`)."""

_WORD_ID = re.compile(r"[0-9]{1,9}")


@dataclass
class Block:
    """The lines of one sentence.

    Attributes:
        path: The file, for error messages.
        comment_lines: The comments, each with its `#`.
        comments: The value of each comment of the form `# key = value`.
        rows: The cells of each word.
        line_numbers: The line number of each of `rows`.
        extra_rows: The cells of each multiword token and each empty node.
        layout: The declared columns of a CoNLL-U Plus file. Rows are already in standard order.
    """

    path: Path
    comment_lines: list[str] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)
    rows: list[list[str]] = field(default_factory=list)
    line_numbers: list[int] = field(default_factory=list)
    extra_rows: list[list[str]] = field(default_factory=list)
    layout: ColumnLayout | None = None

    def create_error(self, row_index: int, message: str) -> InputError:
        """Return an error that names the file and the line of `rows[row_index]`."""
        return InputError(f"{self.path}:{self.line_numbers[row_index]}: {message}")

    def parse_word_id(self, row_index: int, word_id: str, minimum: int = 1) -> int:
        """Convert `word_id`, which counts from 1 and occurs in `rows[row_index]`, to an index."""
        word_count = len(self.rows)
        if not (_WORD_ID.fullmatch(word_id) and minimum <= int(word_id) <= word_count):
            message = f"{word_id!r} must be a word id from {minimum} to {word_count}"
            raise self.create_error(row_index, message)
        return int(word_id) - 1

    def require_equal_column_counts(self) -> None:
        """Raise `InputError` unless all rows have as many columns as the first."""
        column_count = len(self.rows[0])
        for row_index, row in enumerate(self.rows):
            if len(row) != column_count:
                message = f"the row has {len(row)} columns; expected {column_count} like the first"
                raise self.create_error(row_index, message)

    def parse_role_columns(
        self,
        frame_names: Sequence[str],
        role_cells: Sequence[Sequence[str]],
        empty_values: Set[str] = frozenset({EMPTY_FIELD}),
    ) -> list[Arc]:
        """Return the role arcs of a table that has one column per predicate.

        Args:
            frame_names: The roleset of each word, or "" if the word is no predicate.
            role_cells: The role of each word (first index) for each predicate (second index).
            empty_values: The cell values that mean "no role".
        """
        predicates = [index for index, name in enumerate(frame_names) if name]
        column_count = len(role_cells[0])
        if column_count != len(predicates):
            has_roles = any(not empty_values >= set(cells) for cells in role_cells)
            if has_roles:
                counts = f"{len(predicates)} predicates but {column_count} role columns"
                raise self.create_error(0, f"found {counts}; expected one column per predicate")
        arcs = []
        for dependent, cells in enumerate(role_cells):
            for predicate, label in zip(predicates, cells, strict=False):
                if label not in empty_values:
                    arcs.append(Arc(predicate, dependent, label))
        return arcs

    def build_sentence(self, frame_names: Sequence[str] | None, roles: Iterable[Arc]) -> Sentence:
        """Return the sentence of the ten CoNLL-U columns, with the given roles.

        Args:
            frame_names: The roleset of each word, or None if roles were never annotated.
            roles: The arcs of the role graph.
        """
        columns = list(zip(*self.rows, strict=False))
        words = columns[FORM]
        tags = {}
        for name, column_index in TAG_COLUMNS.items():
            if not is_empty_column(columns[column_index]):
                tags[name] = columns[column_index]
        tokens = self._get_surface_tokens(words)
        if "".join(tokens) != "".join(words):
            tags[TOKEN] = tuple(tokens)
        graphs = {}
        tree = self._parse_tree()
        if tree:
            graphs[SYNTAX] = tree
        if frame_names is not None:
            tags[FRAME] = tuple(frame_names)
            graphs[ROLES] = tuple(sorted(roles))
        if columns[DEPS][0].isdigit():  # CoNLL-X, whose last columns are a projective tree
            metadata = self.build_metadata()
        else:
            metadata = self.build_metadata(columns[DEPS], columns[MISC])
        return Sentence(words, graphs, tags, self.comments.get("text"), metadata)

    def build_metadata(self, deps: tuple[str, ...] = (), misc: tuple[str, ...] = ()) -> Metadata:
        """Return the comments and extra rows, with the columns `deps` and `misc` unless empty."""
        comments, json_fields = parse_comments(self.comment_lines)
        return Metadata(
            id=self.comments.get("sent_id") or None,
            json_fields=json_fields,
            comments=comments,
            deps=() if is_empty_column(deps) else deps,
            misc=() if is_empty_column(misc) else misc,
            extra_rows=tuple(map(_pad_extra_row, self.extra_rows)),
            word_count=len(self.rows),
        )

    def _parse_tree(self) -> tuple[Arc, ...]:
        arcs = []
        for dependent, row in enumerate(self.rows):
            if row[HEAD] != EMPTY_FIELD:
                head = self.parse_word_id(dependent, row[HEAD], minimum=0)
                arcs.append(Arc(head, dependent, row[DEPREL]))
        return tuple(arcs)

    def _get_surface_tokens(self, words: Sequence[str]) -> list[str]:
        """Return `words` with each multiword token at its first word, and "" at its others."""
        tokens = list(words)
        for row in self.extra_rows:
            span = parse_token_range(row[ID], len(words))
            if span and len(row) > FORM and row[FORM]:
                tokens[span.start : span.stop] = [row[FORM]] + [""] * (len(span) - 1)
        return tokens


def is_empty_column(cells: Sequence[str]) -> bool:
    """Return whether all `cells` are `_`."""
    return cells.count(EMPTY_FIELD) == len(cells)


def parse_token_range(row_id: str, word_count: int) -> range | None:
    """Return the word indices of the multiword token `row_id`, or None if it is no valid range."""
    match = EXTRA_ROW_ID.fullmatch(row_id)
    if match is None or match[2] != "-":
        return None
    span = range(int(match[1]) - 1, int(match[3]))
    return span if 0 <= span.start < span.stop <= word_count else None


def parse_blocks(lines: Iterable[str], path: Path) -> Iterator[Block]:
    """Yield the block of each sentence in `lines`, which come from the file `path`."""
    block = Block(path)
    line_number = 0
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            if block.rows:
                yield block
                block = Block(path, layout=block.layout)
            _reject_block_without_words(block, line_number)
        elif "\r1\t" in line or "\r2\t" in line:
            raise InputError(f"{path}:{line_number}: lines end in CR alone; save the file with LF")
        elif line.startswith("#") and not (block.layout and block.layout.is_row(line)):
            with add_error_location(path, line_number):
                _add_comment(block, line.rstrip())
        else:
            _add_row(block, line, line_number)
    if block.rows:
        yield block
    else:
        _reject_block_without_words(block, line_number)


def _reject_block_without_words(block: Block, line_number: int) -> None:
    if block.extra_rows:
        raise InputError(
            f"{block.path}:{line_number}: the sentence has the row {block.extra_rows[0][ID]} "
            "but no word; expected word ids 1, 2 and so on"
        )


def _add_comment(block: Block, line: str) -> None:
    key, value = split_comment(line)
    block.comment_lines.append(line)
    block.comments[key] = value
    if key == COLUMNS_KEY:
        block.layout = ColumnLayout(value.split())


def _add_row(block: Block, line: str, line_number: int) -> None:
    row = line.rstrip(" \t").split("\t")
    word_id = str(len(block.rows) + 1)
    if block.layout:
        with add_error_location(block.path, line_number):
            row = block.layout.reorder_cells(row, word_id)
    if row[ID] != word_id and EXTRA_ROW_ID.fullmatch(row[ID]):
        block.extra_rows.append(row)
        return
    block.rows.append(row)
    block.line_numbers.append(line_number)
    if row[ID] != word_id or len(row) < COLUMN_COUNT or not all(row[:DEPS]):
        raise block.create_error(-1, _describe_bad_row(line, row, word_id))
    if len(block.rows) > MAX_WORDS:
        message = f"the sentence is over the limit of {MAX_WORDS:,} words; split it"
        raise block.create_error(-1, message)


def _describe_bad_row(line: str, row: Sequence[str], expected_id: str) -> str:
    delimiter = find_conll_delimiter(line)
    if delimiter is not None and delimiter != "\t":
        name = DELIMITER_NAMES[delimiter]
        return f"the row is {name}-separated; save the table with TABs between its columns"
    if line.startswith('"'):
        return "the line is quoted, as by a spreadsheet; save the table with TABs and no quotes"
    if len(row) < COLUMN_COUNT:
        return (
            f"the line has {len(row)} tab-separated columns; expected {COLUMN_COUNT} or more, "
            "or a # before a title or comment"
        )
    if not all(row[:DEPS]):
        return f"column {row.index('') + 1} is empty; expected a value or _"
    remedy = "is a blank line missing?" if row[ID].isdigit() else "is it a header row?"
    return f"the word id is {row[ID][:40]!r}; expected {expected_id}; {remedy}"


def _pad_extra_row(row: Sequence[str]) -> tuple[str, ...]:
    cells = [cell or EMPTY_FIELD for cell in row[:COLUMN_COUNT]]
    return (*cells, *[EMPTY_FIELD] * (COLUMN_COUNT - len(cells)))
