"""Relations end to end: from texts to their sentences, entities, candidate pairs and relations."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.chunking import map_flattened
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.formats.documents import convert_document
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.formats.relation_corpus import add_record_location, split_entity_text
from gcn_nmt.graphs.entity_pairs import ENTITY_TYPE, select_candidates, tag_entity_types
from gcn_nmt.graphs.entity_text import EntityText, MentionRelation, locate_words
from gcn_nmt.graphs.instance import EntitySentence
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.pipelines.entity_finders import EntityFinder
from gcn_nmt.pipelines.entity_types import map_entity_types
from gcn_nmt.pipelines.reading import map_record_buffers
from gcn_nmt.pipelines.unmarked_text import split_into_sentences
from gcn_nmt.scoring.relations import RelationMetric, has_direction, strip_direction
from gcn_nmt.tasks.relations.encoding import RELATION
from gcn_nmt.tasks.relations.pair_encoding import get_type_pairs

logger = logging.getLogger(__name__)

_NER_TAG = "ner"  # as in TACRED: the type of each word, or `O`
_REVERSED_SUFFIX = "(e2,e1)"

type TextInput = str | Sentence | EntitySentence | EntityText
type PairProbabilities = Sequence[Sequence[float]]
"""For each candidate pair of a sentence, the probability of each label."""
type PairClassifier = Callable[[Sequence[EntitySentence]], Iterable[PairProbabilities]]


class _Input(NamedTuple):
    id: str
    record: TextInput


class RelationFinder:
    """The steps around a relation model's classification of pairs.

    Args:
        schema: That of the relation model.
        annotator: Splits text into sentences and words, as for the model's training data.
        classify_pairs: Returns the probabilities of the candidates of each sentence.

    Attributes:
        type_mapping: The model's type for each type of the entity finder that has one.
    """

    def __init__(
        self, schema: Schema, annotator: Annotator, classify_pairs: PairClassifier
    ) -> None:
        self.type_mapping: dict[str, str] = {}
        self._schema = schema
        self._annotator = annotator
        self._classify_pairs = classify_pairs
        self._entity_finder: EntityFinder | None = None
        self._type_pairs = get_type_pairs(schema)
        self._model_types = set[str]()
        if self._type_pairs:
            self._model_types.update(*self._type_pairs, schema.tags.get(ENTITY_TYPE, ()))
            self._model_types -= {"O"}
        self._unknown_types = set[str]()
        self._labels = schema.tags[RELATION]
        metric = RelationMetric.from_dict(schema.metric, self._labels)
        self._positive_ids = [
            label_id for label_id, label in enumerate(self._labels) if not metric.is_negative(label)
        ]

    def set_entity_finder(self, finder: EntityFinder, overrides: Mapping[str, str]) -> None:
        """Take entities from `finder`, with the types of `map_entity_types` under `overrides`."""
        mapping = map_entity_types(finder.types, self._model_types, overrides)
        reachable_types = set(mapping.values())
        if self._type_pairs and not any(map(reachable_types.issuperset, self._type_pairs)):
            raise InputError(
                f"--entities finds the types {', '.join(finder.types)}, and the model relates "
                f"{', '.join(sorted(self._model_types))}; specify a tagger for those, "
                "or map the types with --entity-types SOURCE=MODEL,..."
            )
        if len(self._positive_ids) == len(self._labels):
            logger.warning(
                'the model has no label for "no relation", so it also relates unrelated entities'
            )
        self._entity_finder = finder
        self.type_mapping = mapping

    def find_relations(
        self, records: Iterable[TextInput], threshold: float
    ) -> Iterator[EntityText]:
        """Yield a result for each of `records`, as `RelationExtractor.find_relations` describes."""

        def convert(inputs: list[_Input]) -> list[EntityText]:
            if len(inputs) > 1:
                return self._convert_buffer(inputs, threshold)
            with add_record_location("input", inputs[0].id):
                return self._convert_buffer(inputs, threshold)

        inputs = (
            _Input(_get_id(record) or str(number), record)
            for number, record in enumerate(map(convert_document, records), 1)
        )
        return chain.from_iterable(map_record_buffers(convert, inputs, _get_line))

    def _convert_buffer(self, inputs: list[_Input], threshold: float) -> list[EntityText]:
        if self._entity_finder is None:
            groups = [self._get_annotated_sentences(record) for _, record in inputs]
        else:
            sentence_lines = split_into_sentences(list(map(_get_line, inputs)), self._annotator)
            groups = map_flattened(self._find_entities, sentence_lines)

        def relate_sentences(records: list[EntitySentence]) -> Iterator[EntityText]:
            candidate_records = list(map(self._add_candidates, records))
            probabilities = self._classify_pairs(candidate_records)
            for record, rows in zip(candidate_records, probabilities, strict=True):
                yield self._select_relations(record, rows, threshold)

        return list(map(_join_sentences, inputs, map_flattened(relate_sentences, groups)))

    def _get_annotated_sentences(self, record: TextInput) -> list[EntitySentence]:
        if isinstance(record, str | Sentence):
            raise InputError(
                "the text has no entities; specify --entities CHECKPOINT or --entities spacy "
                "(in Python, entities=...)"
            )
        types = {entity.type for entity in record.entities}
        unknown_types = types - self._model_types - self._unknown_types
        if self._model_types and unknown_types:
            self._unknown_types |= unknown_types
            logger.warning(
                f"entities of type {min(unknown_types)!r} get no relation; "
                f"the model knows the types {', '.join(sorted(self._model_types))}"
            )
        return [record] if isinstance(record, EntitySentence) else split_entity_text(record)

    def _find_entities(self, lines: list[Line]) -> Iterator[EntitySentence]:
        assert self._entity_finder is not None
        sentences = self._annotator.complete(lines, required_parts=set())
        for record in self._entity_finder.find_entities(sentences):
            entities = tuple(
                entity._replace(type=self.type_mapping[entity.type])
                for entity in record.entities
                if entity.type in self.type_mapping
            )
            yield replace(record, entities=entities)

    def _add_candidates(self, record: EntitySentence) -> EntitySentence:
        """Return `record` with its candidate pairs, and the tags of entity types that it needs."""
        # A label such as `Cause-Effect(e2,e1)` has the direction, so one order of a pair suffices.
        is_ordered = not any(map(has_direction, self._labels))
        candidates = select_candidates(record.entities, self._type_pairs, is_ordered)
        sentence = tag_entity_types(record.sentence, record.entities)
        if _NER_TAG in self._schema.tags and _NER_TAG not in sentence.tags:
            sentence = tag_entity_types(sentence, record.entities, _NER_TAG)
        return EntitySentence(sentence, record.entities, candidates=tuple(candidates))

    def _select_relations(
        self, record: EntitySentence, probabilities: PairProbabilities, threshold: float
    ) -> EntityText:
        """Return the most probable relation of each candidate, if it reaches `threshold`."""
        result = EntityText.from_sentence(record)
        relations = []
        for (head, tail), row in zip(record.candidates or (), probabilities, strict=True):
            label_id = max(self._positive_ids, key=row.__getitem__, default=None)
            if label_id is None or row[label_id] < threshold:
                continue
            label = self._labels[label_id]
            mentions = [result.entities[head], result.entities[tail]]
            if label.endswith(_REVERSED_SUFFIX):
                mentions.reverse()
            relations.append(
                MentionRelation(mentions[0], mentions[1], strip_direction(label), row[label_id])
            )
        return result._replace(relations=tuple(relations))


def _get_id(record: TextInput) -> str:
    if isinstance(record, EntitySentence | EntityText):
        return record.id
    if isinstance(record, Sentence) and record.metadata.id is not None:
        return str(record.metadata.id)
    return ""


def _get_line(item: _Input) -> Line:
    if isinstance(item.record, EntityText):
        return item.record.text
    return item.record.sentence if isinstance(item.record, EntitySentence) else item.record


def _join_sentences(item: _Input, sentences: Iterable[EntityText]) -> EntityText:
    """Return the results for the `sentences` of `item`, with offsets in its whole text."""
    line = _get_line(item)
    text = line if isinstance(line, str) else locate_words(line)[0]
    entities = []
    relations = []
    sentence_end = 0
    for sentence in sentences:
        offset = text.index(sentence.text, sentence_end)
        sentence_end = offset + len(sentence.text)
        entities += [mention.shift(offset) for mention in sentence.entities]
        for head, tail, label, probability in sentence.relations:
            relations.append(
                MentionRelation(head.shift(offset), tail.shift(offset), label, probability)
            )
    return EntityText(item.id, text, tuple(entities), tuple(relations))
