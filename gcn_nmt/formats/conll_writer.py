"""Build and format the rows that the writers of all CoNLL formats share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from gcn_nmt.errors import InputError
from gcn_nmt.formats.conll_block import (
    COLUMN_COUNT,
    DEPREL,
    DEPS,
    EMPTY_FIELD,
    EXTRA_ROW_ID,
    FORM,
    HEAD,
    ID,
    MISC,
    TAG_COLUMNS,
    parse_token_range,
)
from gcn_nmt.formats.conll_comments import format_comments
from gcn_nmt.graphs.sentence import ROLES, ROOT, SYNTAX, TOKEN, Sentence, find_spaces_after

_NO_SPACE_AFTER = "SpaceAfter=No"

type Row = list[str]


def build_word_rows(sentence: Sentence) -> list[Row]:
    """Return the ten CoNLL-U columns of each word, without frames and roles."""
    if any(arc.head == ROOT for arc in sentence.graphs.get(ROLES, ())):
        raise InputError("a role has no predicate, which columns cannot store; write JSON Lines")
    rows = [_create_row(str(word_id), word) for word_id, word in enumerate(sentence.words, 1)]
    columns = {index: sentence.tags.get(name, ()) for name, index in TAG_COLUMNS.items()}
    if sentence.metadata.word_count == len(rows):
        columns[DEPS] = sentence.metadata.deps
        columns[MISC] = sentence.metadata.misc
    for column_index, values in columns.items():
        for row, value in zip(rows, values, strict=False):
            row[column_index] = value or EMPTY_FIELD
    for head, dependent, label in sentence.graphs.get(SYNTAX, ()):
        row = rows[dependent]
        if row[HEAD] != EMPTY_FIELD:
            raise InputError(
                f"word {dependent + 1} has two heads, which columns cannot store; write JSON Lines"
            )
        row[HEAD] = str(head + 1)
        row[DEPREL] = label or EMPTY_FIELD
    return rows


def format_conllu_block(
    sentence: Sentence, sentence_number: int, word_rows: list[Row], comments: Mapping[str, str]
) -> str:
    """Return `word_rows` with the sentence's comments, multiword tokens, empty nodes and spacing.

    Args:
        sentence: The sentence that `word_rows` describe.
        sentence_number: Its `sent_id`, unless it has an id of its own.
        word_rows: The rows of `build_word_rows`, with any further columns. They are modified.
        comments: Further comments, by key.
    """
    extra_rows: Sequence[Sequence[str]] = ()
    if sentence.metadata.word_count == len(sentence.words):
        extra_rows = sentence.metadata.extra_rows
    multiword_rows = _build_multiword_rows(sentence, extra_rows)
    token_rows = _select_token_rows(word_rows, multiword_rows)
    text = sentence.text or _reconstruct_text(token_rows)
    _update_spacing(token_rows, text)

    rows = _interleave_rows(word_rows, multiword_rows, extra_rows)
    column_count = len(word_rows[0])
    for row in rows:
        row.extend([EMPTY_FIELD] * (column_count - len(row)))
    sentence_id = sentence_number if sentence.metadata.id is None else sentence.metadata.id
    values = {"sent_id": str(sentence_id), "text": text, **comments}
    return format_block(format_comments(sentence.metadata, values), rows)


def format_block(comment_lines: Sequence[str], rows: Sequence[Row]) -> str:
    """Return `comment_lines`, the tab-separated `rows` and the blank line that ends a sentence."""
    lines = list(comment_lines)
    for row in rows:
        line = "\t".join(row)
        if "\n" in line or line.count("\t") >= len(row):
            raise InputError("a word or tag contains a TAB or a line end; write JSON Lines")
        lines.append(line)
    return "\n".join(lines) + "\n\n"


def split_misc(misc: str) -> list[str]:
    """Return the items of a MISC cell."""
    return [] if misc == EMPTY_FIELD else misc.split("|")


def join_misc(items: Sequence[str]) -> str:
    """Return the MISC cell that consists of `items`."""
    return "|".join(items) or EMPTY_FIELD


def _create_row(row_id: str, form: str) -> Row:
    return [row_id, form, *[EMPTY_FIELD] * (COLUMN_COUNT - 2)]


def _build_multiword_rows(
    sentence: Sentence, extra_rows: Sequence[Sequence[str]]
) -> dict[range, Row]:
    """Return the row of each multiword token, by its word indices.

    The `token` tag determines the tokens. Without it, a token of the input is kept if it is still
    the concatenation of its words.
    """
    words = sentence.words
    input_rows = {}
    for row in extra_rows:
        span = parse_token_range(row[ID], len(words))
        if span:
            input_rows[span] = list(row)
    if TOKEN not in sentence.tags:
        return {
            span: row
            for span, row in input_rows.items()
            if row[FORM] == "".join(words[span.start : span.stop])
        }
    tokens = sentence.tags[TOKEN]
    starts = [index for index, token in enumerate(tokens) if token or index == 0]
    rows = {}
    for start, end in pairwise([*starts, len(tokens)]):
        if end - start > 1:
            span = range(start, end)
            rows[span] = input_rows.get(span) or _create_row(f"{start + 1}-{end}", "")
            rows[span][FORM] = tokens[start]
    return rows


def _select_token_rows(word_rows: Sequence[Row], multiword_rows: Mapping[range, Row]) -> list[Row]:
    """Return the row of each surface token: a multiword token, or a word outside of one."""
    rows_by_index = dict(enumerate(word_rows))
    for span, row in multiword_rows.items():
        for index in span[1:]:
            rows_by_index.pop(index, None)
        rows_by_index[span.start] = row
    return list(rows_by_index.values())


def _reconstruct_text(token_rows: Sequence[Row]) -> str:
    fragments = []
    for row in token_rows:
        fragments.append(row[FORM])
        if _NO_SPACE_AFTER not in split_misc(row[MISC]):
            fragments.append(" ")
    return "".join(fragments).rstrip(" ")


def _update_spacing(token_rows: Sequence[Row], text: str) -> None:
    """Add or remove `SpaceAfter=No` in the MISC of `token_rows`, so that it agrees with `text`."""
    tokens = [row[FORM] for row in token_rows]
    for index, has_space in find_spaces_after(tokens, text).items():
        row = token_rows[index]
        items = split_misc(row[MISC])
        if has_space and _NO_SPACE_AFTER in items:
            items.remove(_NO_SPACE_AFTER)
            row[MISC] = join_misc(items)
        elif not has_space and _NO_SPACE_AFTER not in items:
            row[MISC] = join_misc([*items, _NO_SPACE_AFTER])


def _interleave_rows(
    word_rows: Sequence[Row],
    multiword_rows: Mapping[range, Row],
    extra_rows: Sequence[Sequence[str]],
) -> list[Row]:
    """Put each empty node after the word that its id names, and each token before its words."""
    rows_before = defaultdict[int, list[Row]](list)
    for extra_row in extra_rows:
        row_id = EXTRA_ROW_ID.fullmatch(extra_row[ID])
        if row_id and row_id[2] == ".":
            rows_before[int(row_id[1])].append(list(extra_row))
    for span, row in multiword_rows.items():
        rows_before[span.start].append(row)
    rows: list[Row] = []
    for index, row in enumerate(word_rows):
        rows.extend(rows_before.get(index, ()))
        rows.append(row)
    return rows + rows_before[len(word_rows)]
