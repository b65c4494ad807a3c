"""The candidate pairs of a corpus that lists entities and relations."""

from collections.abc import Iterable, Set
from dataclasses import replace

from gcn_nmt.graphs.entity_pairs import (
    NO_RELATION,
    TypePair,
    list_instances,
    select_candidates,
    tag_entity_types,
)
from gcn_nmt.graphs.instance import EntitySentence, Instance
from gcn_nmt.scoring.relations import RelationMetric
from preprocess.relations.reading import Record


def remove_negative_relations(
    records: Iterable[Record], negative_label: str | None
) -> list[Record]:
    """Return `records` without stored candidates, and without relations that mean "none"."""
    result = []
    for record in records:
        if isinstance(record, EntitySentence):
            relations = tuple(
                relation
                for relation in record.relations
                if relation.label not in (NO_RELATION, negative_label)
            )
            record = replace(record, relations=relations, candidates=())
        result.append(record)
    return result


def collect_type_pairs(records: Iterable[Record], metric: RelationMetric) -> set[TypePair]:
    """Return the entity types of the related pairs in `records`, or nothing if none has a type."""
    type_pairs = set()
    for instance in expand_pairs(records):
        if len(instance.entities) == 2 and not metric.is_negative(instance.label or ""):
            head, tail = instance.entities
            type_pairs.add((head.type, tail.type))
    return set() if type_pairs == {("", "")} else type_pairs


def add_candidates(record: Record, type_pairs: Set[TypePair]) -> Record:
    """Add to a corpus's `record` the pairs with one of `type_pairs`, and a tag of entity types."""
    if isinstance(record, Instance):
        return record
    if not type_pairs:
        return replace(record, candidates=None)
    sentence = tag_entity_types(record.sentence, record.entities)
    candidates = tuple(select_candidates(record.entities, type_pairs))
    return replace(record, sentence=sentence, candidates=candidates)


def expand_pairs(records: Iterable[Record]) -> list[Instance]:
    """Return the examples of `records`: one for each candidate or related pair of a sentence."""
    instances = []
    for record in records:
        instances += [record] if isinstance(record, Instance) else list_instances(record)
    return instances
