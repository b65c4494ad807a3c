"""A role labeler's examples: one copy of the sentence for each predicate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gcn_nmt.data.examples import Example, encode_graphs, encode_tags
from gcn_nmt.data.labels import IGNORE_INDEX, NO_ROLE, UNKNOWN_LABEL
from gcn_nmt.data.schema import Schema
from gcn_nmt.formats.sentences import read_sentences
from gcn_nmt.graphs.sentence import ROLES, Frame, Sentence
from gcn_nmt.tasks.records import LabeledExample, RecordEncoder
from gcn_nmt.tasks.roles import SPEC
from gcn_nmt.tasks.roles.senses import (
    CURRENT_PREDICATE,
    LEMMA,
    MARK,
    NO_LEMMAS,
    OTHER_PREDICATE,
    SENSE,
    format_sense,
    normalize_lemmas,
)
from gcn_nmt.tokenizers.base import IntArray

TASK = SPEC.name
POS = ("upos", "xpos")
"""A model reads the first of these tags that its data has."""
# With SENSE, the tags that are training targets.
ROLE = "<role>"
IS_PREDICATE = "<predicate>"
_WINDOW_WORDS = 256  # without a limit, time would be quadratic in the length of a line


@dataclass(frozen=True)
class PredicateWindow:
    """The words around one predicate, or with no `predicate`, a span in which to find them."""

    example: Example
    start: int
    """The index in the sentence of the window's first word."""
    predicate: int | None = None
    lemma: str = ""
    sentence_index: int = 0
    """The index of the sentence in its split."""


class SentenceFrame(NamedTuple):
    """The answer for one predicate."""

    sentence_index: int
    frame: Frame


class RoleEncoder(RecordEncoder[Sentence]):
    """Its examples depend on the schema alone."""

    @staticmethod
    def read_records(path: Path) -> list[Sentence]:
        return list(read_sentences(path))

    @staticmethod
    def get_sentence(record: Sentence) -> Sentence:
        return record

    def encode_records(self, records: Sequence[Sentence], training: bool) -> list[LabeledExample]:
        """Return an example for each gold predicate, and in training those that detect them."""
        examples = []
        for index, sentence in enumerate(records):
            windows = self.encode_predicate_windows(sentence, sentence.predicates)
            if not training:
                for window, frame in zip(windows, sentence.frames, strict=True):
                    context = replace(window, sentence_index=index)
                    reference = SentenceFrame(index, frame)
                    examples.append(LabeledExample(window.example, reference, context))
            elif ROLES in sentence.graphs:
                windows += self.encode_detection_windows(sentence)
                examples += [LabeledExample(window.example) for window in windows]
        return examples

    def encode_detection_windows(self, sentence: Sentence) -> list[PredicateWindow]:
        """Return the windows in which a model finds the predicates. They mark none."""
        example = self._encode_sentence(sentence)
        word_count = len(sentence.words)
        example.tags[IS_PREDICATE][:] = np.isin(np.arange(word_count), sentence.predicates)
        return [
            PredicateWindow(example.slice_words(start, start + _WINDOW_WORDS), start)
            for start in range(0, word_count, _WINDOW_WORDS)
        ]

    def encode_predicate_windows(
        self, sentence: Sentence, predicates: Sequence[int]
    ) -> list[PredicateWindow]:
        """Return a window for each of `predicates`, with the frame in `sentence` as its target."""
        sentence_example = self._encode_sentence(sentence)
        word_count = len(sentence.words)
        lemmas = normalize_lemmas(sentence, has_lemmas=NO_LEMMAS not in self.schema.tags)
        frames = {frame.word: frame for frame in sentence.frames}
        for word in predicates:
            sentence_example.tags[MARK][word] = OTHER_PREDICATE
            sentence_example.tags[LEMMA][word] = self.schema.labels[LEMMA][lemmas[word]]
        windows = []
        for word in predicates:
            start = max(min(word - _WINDOW_WORDS // 2, word_count - _WINDOW_WORDS), 0)
            example = sentence_example
            if word_count > _WINDOW_WORDS:
                example = example.slice_words(start, start + _WINDOW_WORDS)
            tags = dict(example.tags)
            for name in (MARK, SENSE, ROLE):
                tags[name] = tags[name].copy()
            tags[MARK][word - start] = CURRENT_PREDICATE
            if word in frames:
                self._write_targets(tags, frames[word], lemmas[word], start)
            windows.append(PredicateWindow(replace(example, tags=tags), start, word, lemmas[word]))
        return windows

    def _write_targets(
        self, tags: dict[str, IntArray], frame: Frame, lemma: str, start: int
    ) -> None:
        """Write `frame` to the `tags` of the window at `start`. Unknown labels are ignored."""
        labels = self.schema.labels
        sense_id = labels[SENSE][format_sense(lemma, frame.name)]
        tags[SENSE][frame.word - start] = sense_id or IGNORE_INDEX
        tags[ROLE][:] = NO_ROLE
        for argument, role in frame.arguments:
            if 0 <= argument - start < _WINDOW_WORDS:
                tags[ROLE][argument - start] = labels[ROLES][role] or IGNORE_INDEX

    def _encode_sentence(self, sentence: Sentence) -> Example:
        schema = self.schema
        word_count = len(sentence.words)
        input_graphs = [name for name in schema.graphs if name != ROLES]
        arcs = encode_graphs(sentence, input_graphs, schema.labels)
        tags = encode_tags(sentence, list_pos_tags(schema), schema.labels)
        for name in (MARK, LEMMA):
            tags[name] = np.full(word_count, UNKNOWN_LABEL)
        for name in (SENSE, ROLE, IS_PREDICATE):
            tags[name] = np.full(word_count, IGNORE_INDEX)
        return Example(schema.tokenizer.encode_words(sentence.words), arcs, tags)


def list_pos_tags(schema: Schema) -> list[str]:
    """Return the part-of-speech tag that a model reads, or an empty list."""
    return [name for name in POS if name in schema.tags][:1]
