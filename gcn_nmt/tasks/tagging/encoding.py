"""Tagged sentences as examples."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gcn_nmt.data.examples import Example, encode_graphs, encode_tags
from gcn_nmt.data.schema import Schema
from gcn_nmt.formats.tagged_records import read_tagged_records
from gcn_nmt.graphs.instance import Entity
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.graphs.tagged import MENTIONS, OUTSIDE, TaggedSentence, select_disjoint_spans
from gcn_nmt.tasks.records import LabeledExample, RecordEncoder
from gcn_nmt.tasks.tagging import SPEC
from gcn_nmt.tasks.tagging.config import TaggingModelConfig
from gcn_nmt.tasks.tagging.spelling import SPELLING_TAGS, compute_spelling_features
from gcn_nmt.tokenizers.base import IntArray

TASK = SPEC.name
WORD_TAGS = ("upos", "xpos", MENTIONS)
"""The tags that a model can read."""
SPAN_TYPE = "<span type>"
"""The label set of the spans."""
TARGET = "<target>"
"""A tag: 0 for O, and for the span type with id k, 2k - 1 for B and 2k for I."""
IN_MENTION = "<in mention>"
"""A tag that is 1 for the words of the entity mentions in the input."""


class TaggingEncoder(RecordEncoder[TaggedSentence]):
    """Its examples depend on the schema alone."""

    config: TaggingModelConfig

    @staticmethod
    def read_records(path: Path) -> list[TaggedSentence]:
        return list(read_tagged_records(path))

    @staticmethod
    def get_sentence(record: TaggedSentence) -> Sentence:
        return record.sentence

    def encode_records(
        self, records: Sequence[TaggedSentence], training: bool
    ) -> list[LabeledExample]:
        """Encode `records`. The context of an example is its sentence."""
        examples = []
        for record in records:
            example = self.encode_example(record.sentence, record.spans)
            reference = record if record.is_labeled and not training else None
            examples.append(LabeledExample(example, reference, record.sentence))
        return examples

    def encode_example(self, sentence: Sentence, spans: Sequence[Entity] = ()) -> Example:
        """Encode `sentence`, with those of `spans` whose type is known as its target."""
        labels = self.schema.labels
        arcs = encode_graphs(sentence, self.schema.graphs, labels)
        tags = encode_tags(sentence, list_word_tags(self.schema), labels)
        features = [compute_spelling_features(word) for word in sentence.words]
        for index, name in enumerate(SPELLING_TAGS):
            vocabulary = labels[name]
            tags[name] = np.array([vocabulary[values[index]] for values in features], np.int64)
        mention_tags = sentence.tags.get(MENTIONS, (OUTSIDE,) * len(sentence.words))
        tags[IN_MENTION] = np.array([tag != OUTSIDE for tag in mention_tags], np.int64)
        tags[TARGET] = self._encode_spans(spans, len(sentence.words))
        return Example(self.schema.tokenizer.encode_words(sentence.words), arcs, tags)

    def _encode_spans(self, spans: Sequence[Entity], word_count: int) -> IntArray:
        label_ids = np.zeros(word_count, np.int64)
        for start, end, span_type in select_disjoint_spans(spans):
            type_id = self.schema.labels[SPAN_TYPE][span_type]
            if type_id:
                label_ids[start:end] = 2 * type_id
                label_ids[start] -= 1
        return label_ids


def decode_spans(label_ids: Sequence[int], types: Sequence[str]) -> tuple[Entity, ...]:
    """Return the spans of valid `TARGET` values. `types[k - 1]` is the type with id k."""
    spans = []
    for index, label_id in enumerate(label_ids):
        if label_id % 2:
            spans.append(Entity(index, index + 1, types[label_id // 2]))
        elif label_id:
            spans[-1] = spans[-1]._replace(end=index + 1)
    return tuple(spans)


def list_word_tags(schema: Schema) -> list[str]:
    """Return those of `WORD_TAGS` that `schema` has."""
    return [name for name in WORD_TAGS if name in schema.tags]
