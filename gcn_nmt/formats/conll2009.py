"""CoNLL-2009 (Hajič et al., 2009).

After ID and FORM, a row has a gold and a predicted column for each of lemma, POS, features, head
and dependency relation. FILLPRED and PRED follow, and then one role column per predicate.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from gcn_nmt.errors import InputError
from gcn_nmt.formats.conll_block import (
    DEPREL,
    EMPTY_FIELD,
    FEATS,
    FORM,
    HEAD,
    ID,
    LEMMA,
    UPOS,
    XPOS,
    Block,
    is_empty_column,
)
from gcn_nmt.formats.conll_writer import build_word_rows, format_block
from gcn_nmt.graphs.sentence import ROLES, SYNTAX, Arc, Sentence

# The index of each gold column, by the CoNLL-U column that it becomes. The predicted one follows.
_GOLD_COLUMNS = {LEMMA: 2, XPOS: 4, FEATS: 6, HEAD: 8, DEPREL: 10}
_FILLPRED = 12
_PRED = 13
_FIRST_ROLE = 14
_EMPTY_VALUES = frozenset({EMPTY_FIELD, "-"})  # the Chinese files use a hyphen
# The format has no empty sentence, so this row represents an empty input line.
_PLACEHOLDER_ROW = "1 _ _ _ _ _ _ _ 0 0 _ _ _ _".split()


def matches_block(block: Block) -> bool:
    """Return whether `block` has a head in column 9 or 10, where CoNLL-U has DEPS and MISC."""
    row = block.rows[0]
    if block.layout or len(row) <= _FILLPRED:
        return False
    gold_head = _GOLD_COLUMNS[HEAD]
    return row[gold_head].isdigit() or row[gold_head + 1].isdigit()


def parse_sentence(block: Block, gold: bool) -> Sentence:
    """Return the sentence of `block`, from the `gold` columns or else from the predicted ones."""
    rows = block.rows
    if rows == [_PLACEHOLDER_ROW]:
        return Sentence((), {SYNTAX: (), ROLES: ()}, text="")
    block.require_equal_column_counts()
    conllu_rows = [[row[ID], row[FORM], *[EMPTY_FIELD] * 8] for row in rows]
    for conllu_index, gold_index in _GOLD_COLUMNS.items():
        cells = _select_column(rows, gold_index, gold)
        for conllu_row, cell in zip(conllu_rows, cells, strict=True):
            conllu_row[conllu_index] = cell or EMPTY_FIELD

    frame_names = []
    for row, conllu_row in zip(rows, conllu_rows, strict=True):
        frame_names.append(_parse_frame_name(row, conllu_row[LEMMA]))
    role_cells = [row[_FIRST_ROLE:] for row in rows]
    cell_arcs = block.parse_role_columns(frame_names, role_cells, _EMPTY_VALUES)
    roles = set()
    for predicate, dependent, cell in cell_arcs:
        for label in cell.split("|"):  # an argument can have several roles
            roles.add(Arc(predicate, dependent, label))
    return replace(block, rows=conllu_rows).build_sentence(frame_names, roles)


def format_sentence(sentence: Sentence, sentence_number: int) -> str:
    """Return the block of `sentence`, with equal gold and predicted columns.

    The format has no comments, so `sentence_number` and the metadata are not written. The official
    scorer splits rows at any whitespace, so whitespace in a cell becomes `_`.
    """
    conllu_rows = build_word_rows(sentence)
    if conllu_rows and conllu_rows[0][HEAD] == EMPTY_FIELD:
        raise InputError("the sentence has no tree, which CoNLL-2009 requires; write CoNLL-U")
    labels = defaultdict[tuple[int, int], list[str]](list)
    for predicate, dependent, label in sorted(sentence.graphs.get(ROLES, ())):
        labels[predicate, dependent].append(label)
    frame_names = {frame.word: frame.name for frame in sentence.frames}
    rows = []
    for index, conllu_row in enumerate(conllu_rows):
        if conllu_row[XPOS] == EMPTY_FIELD:
            conllu_row[XPOS] = conllu_row[UPOS]
        cells = [conllu_row[ID], conllu_row[FORM]]
        for conllu_index in _GOLD_COLUMNS:
            cells += [conllu_row[conllu_index]] * 2
        cells += ["Y", frame_names[index]] if index in frame_names else [EMPTY_FIELD] * 2
        for predicate in frame_names:
            cells.append("|".join(labels.get((predicate, index), ())))
        rows.append(["_".join(cell.split()) or EMPTY_FIELD for cell in cells])
    return format_block([], rows or [_PLACEHOLDER_ROW])


def _select_column(rows: Sequence[Sequence[str]], gold_index: int, gold: bool) -> list[str]:
    """Return the `gold` or the predicted column of a pair, or the other if that one is empty."""
    gold_cells = [row[gold_index] for row in rows]
    predicted_cells = [row[gold_index + 1] for row in rows]
    if gold:
        return predicted_cells if is_empty_column(gold_cells) else gold_cells
    return gold_cells if is_empty_column(predicted_cells) else predicted_cells


def _parse_frame_name(row: Sequence[str], lemma: str) -> str:
    """Return the roleset in `row`, or `lemma` for a predicate without one, or else ""."""
    if len(row) > _PRED and row[_PRED] and row[_PRED] not in _EMPTY_VALUES:
        return row[_PRED]
    return lemma if row[_FILLPRED] == "Y" else ""
