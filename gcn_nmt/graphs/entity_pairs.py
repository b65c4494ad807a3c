"""The pairs of entities in a sentence, as relation examples."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from itertools import combinations, permutations

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.instance import Entity, EntitySentence, Instance
from gcn_nmt.graphs.sentence import Sentence

NO_RELATION = "no_relation"
"""The label of a pair that a corpus does not list."""
ENTITY_TYPE = "entity_type"
"""The name of the tag that contains the type of each word's innermost entity, or `O`."""
MAX_ENTITIES = 100
"""The maximum number of entities in a sentence. The number of pairs is quadratic in it."""

type TypePair = tuple[str, str]


def select_candidates(
    entities: Sequence[Entity], type_pairs: Set[TypePair] | None = None, ordered: bool = True
) -> list[tuple[int, int]]:
    """Return the indices of the pairs of `entities` that may be related.

    Args:
        entities: The entities of one sentence.
        type_pairs: The types of a head and a tail that may be related, or None for any.
        ordered: Return both orders of a pair. Otherwise the first entity in the text is the head.
    """
    require_entity_count(entities)
    indices = sorted(range(len(entities)), key=entities.__getitem__)
    pairs = permutations(indices, 2) if ordered else combinations(indices, 2)
    return [
        (head, tail)
        for head, tail in pairs
        if type_pairs is None or (entities[head].type, entities[tail].type) in type_pairs
    ]


def require_entity_count(entities: Sequence[Entity]) -> None:
    """Raise `InputError` if one sentence cannot have as many `entities`."""
    if len(entities) > MAX_ENTITIES:
        raise InputError(
            f"a sentence has {len(entities):,} entities, and the limit is {MAX_ENTITIES}; split it"
        )


def list_instances(record: EntitySentence) -> list[Instance]:
    """Return an example for each candidate pair of `record`, or for each of a pair's relations."""
    labels = defaultdict[tuple[int, int], list[str]](list)
    for head, tail, label in dict.fromkeys(record.relations):
        labels[head, tail].append(label)
    candidates = record.candidates
    if candidates is None:
        candidates = tuple(select_candidates(record.entities))
    instances = []
    for head, tail in dict.fromkeys([*candidates, *labels]):
        entities = record.entities[head], record.entities[tail]
        for label in labels.get((head, tail), [NO_RELATION]):
            instances.append(
                Instance(record.sentence, entities, label, f"{record.id}/{head}-{tail}")
            )
    return instances


def tag_entity_types(
    sentence: Sentence, entities: Iterable[Entity], tag_name: str = ENTITY_TYPE
) -> Sentence:
    """Return `sentence` with the tag `tag_name`: the type of each word's innermost entity."""
    types = ["O"] * len(sentence.words)
    for start, end, entity_type in sorted(entities, key=lambda entity: entity.start - entity.end):
        types[start:end] = [entity_type] * (end - start)
    return replace(sentence, tags={**sentence.tags, tag_name: tuple(types)})
