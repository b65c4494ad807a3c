"""Ten-column CoNLL-U, with each predicate's frame in MISC: `Frame=leave|Roles=1:ARG0,4:ARG1`."""

from dataclasses import replace
from urllib.parse import quote, unquote

from gcn_nmt.formats.conll_block import EMPTY_FIELD, MISC, Block
from gcn_nmt.formats.conll_comments import FRAME_COUNT_KEY
from gcn_nmt.formats.conll_writer import build_word_rows, format_conllu_block, join_misc, split_misc
from gcn_nmt.graphs.sentence import FRAME, ROLES, SYNTAX, Arc, Frame, Sentence

# CoNLL-U has no empty sentence, so this row represents an empty input line.
_PLACEHOLDER_ROW = ["1", "_", "_", "X", "_", "_", "0", "root", "_", "Empty=Yes"]
_FRAME_ITEM_PREFIXES = ("Frame=", "Roles=")


def parse_sentence(block: Block) -> Sentence:
    """Return the sentence of `block`, with a role graph if its roles were annotated."""
    has_roles = FRAME_COUNT_KEY in block.comments
    if block.rows == [_PLACEHOLDER_ROW]:
        graphs: dict[str, tuple[Arc, ...]] = {SYNTAX: ()}
        if has_roles:
            graphs[ROLES] = ()
        return Sentence((), graphs, text="", metadata=block.build_metadata())
    frame_names = [""] * len(block.rows)
    roles = []
    rows = list(block.rows)
    for predicate, row in enumerate(block.rows):
        if "Frame=" not in row[MISC] and "Roles=" not in row[MISC]:
            continue
        frame_names[predicate], arguments = parse_frame(row[MISC])
        for word_id, label in arguments:
            roles.append(Arc(predicate, block.parse_word_id(predicate, word_id), label))
        rows[predicate] = [*row[:MISC], _remove_frame_items(row[MISC])]
    has_roles = has_roles or bool(roles) or any(frame_names)
    return replace(block, rows=rows).build_sentence(frame_names if has_roles else None, roles)


def format_sentence(sentence: Sentence, sentence_number: int) -> str:
    """Return the block of `sentence`. Its id is `sentence_number` unless it has one of its own."""
    comments = {}
    if ROLES in sentence.graphs:  # distinguishes "no predicate" from "never annotated"
        comments[FRAME_COUNT_KEY] = str(len(sentence.predicates))
    rows = build_word_rows(sentence)
    if not rows:
        comments["text"] = EMPTY_FIELD
        rows = [list(_PLACEHOLDER_ROW)]
    frame_names = sentence.tags.get(FRAME)
    for frame in sentence.frames:
        name = frame_names[frame.word] if frame_names else ""
        frame_items = format_frame(frame._replace(name=name))
        row = rows[frame.word]
        row[MISC] = join_misc([frame_items, *split_misc(row[MISC])])
    return format_conllu_block(sentence, sentence_number, rows, comments)


def format_frame(frame: Frame) -> str:
    """Return the MISC items `Frame=...|Roles=...`, with the name and roles percent-encoded."""
    items = []
    if frame.name:
        items.append(f"Frame={quote(frame.name, safe='')}")
    if frame.arguments:
        roles = [f"{index + 1}:{quote(label, safe='')}" for index, label in frame.arguments]
        items.append(f"Roles={','.join(roles)}")
    return "|".join(items)


def parse_frame(misc: str) -> tuple[str, list[tuple[str, str]]]:
    """Return the frame name in the cell `misc`, and the word id and role of each argument."""
    values = {}
    for item in split_misc(misc):
        key, _, value = item.partition("=")
        values[key] = value
    arguments = []
    for argument in filter(None, values.get("Roles", "").split(",")):
        word_id, _, label = argument.partition(":")
        arguments.append((word_id, unquote(label)))
    return unquote(values.get("Frame", "")), arguments


def _remove_frame_items(misc: str) -> str:
    items = [item for item in split_misc(misc) if not item.startswith(_FRAME_ITEM_PREFIXES)]
    return join_misc(items)
