"""Universal Propositions.

| Layout                 | Frame     | Roles                                                   |
|------------------------|-----------|---------------------------------------------------------|
| 1.0, English           | column 11 | one column per predicate, from column 12                |
| 1.0, other languages   | column 10 | one column per predicate, from 11; column 9 is `Y`      |
| 2.0, merged            | UP:PRED   | UP:ARGHEADS in the predicate's row, such as `A0:1|A1:4` |
| 2.0, converted by tool | column 12 | one column per predicate, from 13; column 11 is `Y`     |

In a merged file without `# global.columns`, the last three columns are taken as UP:PRED,
UP:ARGHEADS and UP:ARGSPANS.
The writer uses the first layout.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from gcn_nmt.errors import InputError
from gcn_nmt.formats.conll_block import COLUMN_COUNT, DEPS, EMPTY_FIELD, FORM, MISC, Block
from gcn_nmt.formats.conll_comments import UNANNOTATED_KEY
from gcn_nmt.formats.conll_writer import build_word_rows, format_conllu_block
from gcn_nmt.graphs.sentence import ROLES, Arc, Sentence
from gcn_nmt.graphs.spans import PREDICATE_LABELS

_HEAD_LIST = re.compile(r"[^:|]+:\d+(\|[^:|]+:\d+)*")
_SPAN_LIST = re.compile(r"[^:|]+:\d+-\d+(\|[^:|]+:\d+-\d+)*")
_ROLESET = re.compile(r"[^:|=]+\.\w+")
_PREDICATE_FLAG = DEPS  # the column that is `Y` for a predicate in release 1.0 outside English


def matches_block(block: Block) -> bool:
    """Return whether `block` shows that its file is Universal Propositions and not CoNLL-U."""
    if block.layout:
        return block.layout.has_predicates
    if UNANNOTATED_KEY in block.comments:
        return True
    return any(len(row) > COLUMN_COUNT or row[_PREDICATE_FLAG] == "Y" for row in block.rows)


def parse_sentence(block: Block) -> Sentence:
    """Return the sentence of `block`, in whichever layout it is."""
    if UNANNOTATED_KEY in block.comments:
        return block.build_sentence(None, ())
    block.require_equal_column_counts()
    block = _convert_to_english_layout(block)
    frame_names = []
    for row in block.rows:
        name = row[COLUMN_COUNT]
        frame_names.append("" if name == EMPTY_FIELD else name)
    role_cells = [row[COLUMN_COUNT + 1 :] for row in block.rows]
    if block.layout or _has_role_lists(role_cells):
        roles = _parse_role_lists(block, [cells[0] for cells in role_cells])
    else:
        roles = block.parse_role_columns(frame_names, role_cells)
    arguments = [arc for arc in roles if arc.label not in PREDICATE_LABELS]
    return block.build_sentence(frame_names, arguments)


def format_sentence(sentence: Sentence, sentence_number: int) -> str:
    """Return the block of `sentence`. Its id is `sentence_number` unless it has one of its own."""
    arcs = sentence.graphs.get(ROLES, ())
    labels = {(arc.head, arc.dependent): arc.label for arc in arcs}
    if len(labels) < len(arcs) or not sentence.words:
        raise InputError(
            "role columns cannot store an argument with two roles or an empty sentence; "
            "write CoNLL-U"
        )
    frame_names = {frame.word: frame.name for frame in sentence.frames}
    rows = build_word_rows(sentence)
    for index, row in enumerate(rows):
        row.append(frame_names.get(index, EMPTY_FIELD))
        for predicate in frame_names:
            default_label = "V" if predicate == index else EMPTY_FIELD
            row.append(labels.get((predicate, index), default_label))
    comments = {} if ROLES in sentence.graphs else {UNANNOTATED_KEY: "no-up"}
    return format_conllu_block(sentence, sentence_number, rows, comments)


def _convert_to_english_layout(block: Block) -> Block:
    """Return `block` with DEPS and MISC in columns 9 and 10, and the frames in column 11."""
    if block.layout:
        return block
    rows = block.rows
    padding = [EMPTY_FIELD, EMPTY_FIELD]
    if any(row[_PREDICATE_FLAG] == "Y" for row in rows):
        converted_rows = []
        for row in rows:
            name = EMPTY_FIELD
            if row[_PREDICATE_FLAG] == "Y":
                name = row[FORM] if row[MISC] in ("", EMPTY_FIELD) else row[MISC]
            converted_rows.append([*row[:DEPS], *padding, name, *row[COLUMN_COUNT:]])
    elif len(rows[0]) == COLUMN_COUNT:
        converted_rows = [[*row, EMPTY_FIELD] for row in rows]
    elif len(rows[0]) > COLUMN_COUNT + 2 and any(row[COLUMN_COUNT] == "Y" for row in rows):
        converted_rows = [[*row[:COLUMN_COUNT], *row[COLUMN_COUNT + 1 :]] for row in rows]
    elif len(rows[0]) == COLUMN_COUNT + 1 and any(map(_is_merged_predicate_row, rows)):
        converted_rows = [[*row[:DEPS], *padding, *row[DEPS:]] for row in rows]
    else:
        return block
    return replace(block, rows=converted_rows)


def _is_merged_predicate_row(row: Sequence[str]) -> bool:
    """Return whether the 11 cells of `row` end with UP:PRED, UP:ARGHEADS and UP:ARGSPANS."""
    name, heads, spans = row[DEPS:]
    if _is_role_list(heads, spans):
        return name != EMPTY_FIELD
    return heads == spans == EMPTY_FIELD and _ROLESET.fullmatch(name) is not None


def _has_role_lists(role_cells: Sequence[Sequence[str]]) -> bool:
    """Return whether `role_cells` are UP:ARGHEADS and UP:ARGSPANS, and not two role columns."""
    if len(role_cells[0]) != 2:
        return False
    return any(_is_role_list(heads, spans) for heads, spans in role_cells)


def _is_role_list(heads: str, spans: str) -> bool:
    return bool(_HEAD_LIST.fullmatch(heads) or _SPAN_LIST.fullmatch(spans))


def _parse_role_lists(block: Block, role_lists: Sequence[str]) -> list[Arc]:
    """Return the arcs of `role_lists`, which has a cell such as `A0:1|A1:4` for each word."""
    arcs = []
    for predicate, role_list in enumerate(role_lists):
        if role_list == EMPTY_FIELD:
            continue
        for role in role_list.split("|"):
            label, _, word_id = role.rpartition(":")
            arcs.append(Arc(predicate, block.parse_word_id(predicate, word_id), label))
    return arcs
