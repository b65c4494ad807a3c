"""Relation instances as examples."""

import random
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path

import numpy as np

from gcn_nmt.data.examples import Example, encode_graphs, encode_tags
from gcn_nmt.data.labels import IGNORE_INDEX, UNKNOWN_LABEL
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.formats.instances import read_instances
from gcn_nmt.graphs.entity_pairs import ENTITY_TYPE
from gcn_nmt.graphs.instance import Entity, Instance
from gcn_nmt.graphs.pruning import select_words_near_path
from gcn_nmt.graphs.sentence import SYNTAX, Sentence
from gcn_nmt.tasks.records import LabeledExample, RecordEncoder
from gcn_nmt.tasks.relations import SPEC
from gcn_nmt.tasks.relations.config import RelationModelConfig
from gcn_nmt.tasks.relations.pair_encoding import POOL_WINDOWS, encode_pairs

TASK = SPEC.name
WORD_TAGS = ("upos", "xpos", "ner", ENTITY_TYPE)
"""The tags that a model reads, if its data has them."""
RELATION = "relation"
"""The label set of the answers, and the key of an example's target."""
ENTITY = "entity"
"""The label set of the entities, and a tag: the number of each word's entity, or 0."""
ENTITY_WORDS = "<entity words>"
"""A graph with a self-loop on each word of each entity, labeled with the entity's number."""
KEEP_MASK = "<keep mask>"
"""A tag that is 1 for the words that pruning keeps."""
_PRETRAINED_MARKERS = "@#$%&*"  # tokens that a pretrained encoder already knows


class RelationEncoder(RecordEncoder[Instance]):
    """Marks or masks the entities, and prunes the graphs. Entities are numbered from 1."""

    encoding_options = ("prune", "entity_masks", "entity_markers", "shared_encoding")
    config: RelationModelConfig

    @staticmethod
    def read_records(path: Path) -> list[Instance]:
        return list(read_instances(path, allow_empty_entities=True))

    @staticmethod
    def get_sentence(record: Instance) -> Sentence:
        return record.sentence

    @staticmethod
    def select_training_records(
        records: list[Instance], config: RelationModelConfig
    ) -> list[Instance]:
        """Return `config.train_share` of `records`. A smaller fraction is a subset of a larger."""
        groups = group_instances(records, config)
        count = max(round(config.train_share * len(groups)), 1)
        return list(chain.from_iterable(random.Random(0).sample(groups, len(groups))[:count]))

    @staticmethod
    def list_special_words(records: Sequence[Instance]) -> list[str]:
        """Return the markers and masks. Each contains a space, so none is a word of the text."""
        words = set[str]()
        for instance in records:
            for number, entity in enumerate(instance.entities, 1):
                words.update(_format_markers(number))
                words.add(_format_mask(number, entity.type))
        return sorted(words)

    def encode_records(self, records: Sequence[Instance], training: bool) -> list[LabeledExample]:
        """Encode `records`. The context of an example is whether it has an empty entity.

        With `--shared-encoding`, a reference and a context are tuples with a value for each pair.
        """
        expected_count = len(self.schema.tags[ENTITY])
        if len(records[0].entities) != expected_count:
            raise InputError(
                f"the data has {len(records[0].entities)} entities in an example, and the model "
                f"relates {expected_count}; specify a data directory with as many"
            )
        if self.config.shared_encoding:
            return list(map(self._encode_labeled_group, group_instances(records, self.config)))
        return [
            LabeledExample(self.encode_example(record), record.label, record.has_empty_entity)
            for record in records
        ]

    def encode_group(self, instances: Sequence[Instance]) -> Example:
        """Encode one element of the result of `group_instances`."""
        if not self.config.shared_encoding:
            return self.encode_example(instances[0])
        sentence = instances[0].sentence
        arcs = encode_graphs(sentence, self.schema.graphs, self.schema.labels)
        tags = encode_tags(sentence, list_word_tags(self.schema), self.schema.labels)
        pairs = [instance.entities for instance in instances]
        arcs[POOL_WINDOWS], targets = encode_pairs(pairs, self.schema)
        targets[RELATION] = np.array(list(map(self._encode_label, instances)))
        encoding = self.schema.tokenizer.join_words(self._tokenize(sentence, ()))
        return Example(encoding, arcs, tags, targets=targets)

    def encode_example(self, instance: Instance) -> Example:
        """Encode `instance`. A label that is missing or unknown is ignored by the loss.

        An instance with an empty entity is encoded without entities or a label, so that it keeps
        its row in a batch.
        """
        sentence = instance.sentence
        entities = () if instance.has_empty_entity else instance.entities
        labels = self.schema.labels
        word_count = len(sentence.words)
        arcs = encode_graphs(sentence, self.schema.graphs, labels)
        tags = encode_tags(sentence, list_word_tags(self.schema), labels)

        self_loops = []
        for number, (start, end, _) in enumerate(entities, 1):
            self_loops += [(word, word, number) for word in range(start, end)]
        arcs[ENTITY_WORDS] = np.array(self_loops, dtype=np.int64).reshape(-1, 3)
        entity_words, _, entity_numbers = arcs[ENTITY_WORDS].T
        tags[ENTITY] = np.zeros(word_count, np.int64)
        tags[ENTITY][entity_words] = entity_numbers

        tags[KEEP_MASK] = np.ones(word_count, np.int64)
        if self.config.prune >= 0 and entities:
            tree = sentence.graphs.get(SYNTAX, ())
            kept_words = select_words_near_path(tree, entity_words.tolist(), self.config.prune)
            keep_mask = np.isin(np.arange(word_count), list(kept_words))
            tags[KEEP_MASK] = keep_mask.astype(np.int64)
            keep_mask = np.pad(keep_mask, (0, len(sentence.extra_nodes)), constant_values=True)
            for name in self.schema.graphs:
                arcs[name] = arcs[name][keep_mask[arcs[name][:, :2]].all(1)]

        targets = {RELATION: np.array([self._encode_label(instance)])}
        encoding = self.schema.tokenizer.join_words(self._tokenize(sentence, entities))
        return Example(encoding, arcs, tags, targets=targets)

    def _encode_label(self, instance: Instance) -> int:
        if instance.label is None or instance.has_empty_entity:
            return IGNORE_INDEX
        label_id = self.schema.labels[RELATION][instance.label]
        return IGNORE_INDEX if label_id == UNKNOWN_LABEL else label_id - 1

    def _encode_labeled_group(self, instances: Sequence[Instance]) -> LabeledExample:
        labels = tuple(instance.label for instance in instances)
        has_empty_entities = tuple(instance.has_empty_entity for instance in instances)
        reference = None if None in labels else labels
        return LabeledExample(self.encode_group(instances), reference, has_empty_entities)

    def _tokenize(self, sentence: Sentence, entities: Sequence[Entity]) -> list[list[int]]:
        """Return each word's token ids. A marker belongs to an entity's first or last word."""
        encode_word = self.schema.tokenizer.encode_word
        is_pretrained = self.schema.has_pretrained_tokenizer
        token_ids = [encode_word(word) for word in sentence.words]
        if self.config.entity_masks:
            for number, (start, end, entity_type) in enumerate(entities, 1):
                pretrained_mask = entity_type.lower() or "entity"
                mask = pretrained_mask if is_pretrained else _format_mask(number, entity_type)
                token_ids[start:end] = [encode_word(mask)] * (end - start)
        if self.config.entity_markers:
            for number, (start, end, _) in enumerate(entities, 1):
                opening, closing = _format_markers(number)
                if is_pretrained:
                    opening = closing = _PRETRAINED_MARKERS[(number - 1) % len(_PRETRAINED_MARKERS)]
                token_ids[start] = encode_word(opening) + token_ids[start]
                token_ids[end - 1] = token_ids[end - 1] + encode_word(closing)
        return token_ids


def group_instances(
    instances: Iterable[Instance], config: RelationModelConfig
) -> list[list[Instance]]:
    """Return the instances of each example: one, or with `--shared-encoding` a sentence's."""
    if not config.shared_encoding:
        return [[instance] for instance in instances]
    return [list(group) for _, group in groupby(instances, attrgetter("sentence"))]


def list_word_tags(schema: Schema) -> list[str]:
    """Return those of `WORD_TAGS` that `schema` has."""
    return [name for name in WORD_TAGS if name in schema.tags]


def _format_markers(entity_number: int) -> tuple[str, str]:
    return f"start e{entity_number}", f"end e{entity_number}"


def _format_mask(entity_number: int, entity_type: str) -> str:
    return f"e{entity_number} {entity_type}"
