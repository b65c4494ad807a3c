"""Merge new annotations into a sentence, which keeps everything that they do not replace."""

from collections.abc import Set
from dataclasses import replace

from gcn_nmt.formats.conll_block import ID
from gcn_nmt.graphs.sentence import FRAME, ROLES, SYNTAX, Sentence

ROLE_PARTS = frozenset({ROLES, FRAME})
"""The role graph and the frame tag, which a sentence always takes from one source."""


def merge_prediction(sentence: Sentence, prediction: Sentence, parts: Set[str]) -> Sentence:
    """Return `sentence` with those graphs and tags of `prediction` that it lacks.

    Args:
        sentence: The input of a component. Without a role graph, its frames are replaced.
        prediction: The output of the component.
        parts: The names of the graphs and tags to take.
    """
    if ROLES in sentence.graphs:
        parts = parts - ROLE_PARTS
    prediction = prediction.without(prediction.parts - parts)
    if SYNTAX in prediction.graphs and SYNTAX not in sentence.graphs:
        sentence = _remove_enhanced_graph(sentence)
    return sentence.without(prediction.parts & ROLE_PARTS).completed(prediction)


def merge_parse(sentence: Sentence, parse: Sentence) -> Sentence:
    """Return `parse`, a file's record for `sentence`, with what only `sentence` has.

    The id, comments and JSON fields of `sentence` take precedence. Its tags, graphs and MISC are
    kept if the two have the same words.
    """
    original = sentence.metadata
    metadata = replace(
        parse.metadata,
        id=parse.metadata.id if original.id is None else original.id,
        json_fields={**parse.metadata.json_fields, **original.json_fields},
        comments=original.comments or parse.metadata.comments,
    )
    if sentence.words == parse.words:
        if SYNTAX in parse.graphs:
            sentence = _remove_enhanced_graph(sentence)
        columns = sentence.metadata
        if columns.word_count == len(parse.words):
            metadata = replace(
                metadata,
                deps=metadata.deps or columns.deps,
                misc=columns.misc or metadata.misc,
                extra_rows=metadata.extra_rows or columns.extra_rows,
                word_count=columns.word_count,
            )
        parse = parse.completed(sentence.without(ROLE_PARTS) if has_frames(parse) else sentence)
    return replace(parse, text=sentence.text or parse.text, metadata=metadata)


def has_frames(sentence: Sentence) -> bool:
    """Return whether the predicates of `sentence` are annotated."""
    return not ROLE_PARTS.isdisjoint(sentence.parts)


def _remove_enhanced_graph(sentence: Sentence) -> Sentence:
    """Remove CoNLL-U's DEPS column and empty nodes, which extend a tree that is being replaced."""
    metadata = sentence.metadata
    token_rows = tuple(row for row in metadata.extra_rows if "." not in row[ID])
    if not metadata.deps and token_rows == metadata.extra_rows:
        return sentence
    return replace(sentence, metadata=replace(metadata, deps=(), extra_rows=token_rows))
