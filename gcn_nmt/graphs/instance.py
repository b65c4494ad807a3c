"""Sentences with entities: one relation example, or all the entities and relations."""

from dataclasses import dataclass
from typing import NamedTuple

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import Sentence


class Entity(NamedTuple):
    """The words from index `start` up to, but not including, `end`."""

    start: int
    end: int
    type: str = ""


@dataclass(frozen=True)
class Instance:
    """A sentence, its entities in the order e1, e2..., the relation label if known, and an id."""

    sentence: Sentence
    entities: tuple[Entity, ...]
    label: str | None = None
    id: str = ""

    def __post_init__(self) -> None:
        word_count = len(self.sentence.words)
        if not self.entities:
            raise InputError("no entity is marked; mark each like <e1>this</e1>")
        for entity_number, (start, end, _) in enumerate(self.entities, 1):
            if not 0 <= start <= end <= word_count:
                raise InputError(
                    f"entity {entity_number} has span [{start}, {end}); "
                    f"expected 0 <= start < end <= {word_count}"
                )
        if self.label is not None:
            require_valid_label(self.label)

    @property
    def has_empty_entity(self) -> bool:
        """Whether an entity covers no word, as in `<e1> </e1>`. No model can read the example."""
        return any(entity.start == entity.end for entity in self.entities)

    @property
    def names(self) -> tuple[str, ...]:
        """The words of each entity, joined by spaces."""
        words = self.sentence.words
        return tuple(" ".join(words[entity.start : entity.end]) for entity in self.entities)


class Relation(NamedTuple):
    """A relation from the entity at index `head` to the entity at index `tail`."""

    head: int
    tail: int
    label: str


@dataclass(frozen=True)
class EntitySentence:
    """A sentence with all its entities and relations. Any other pair of entities is unrelated.

    Attributes:
        sentence: The words.
        entities: The entities, which may overlap.
        relations: The relations between `entities`.
        id: The id of the sentence.
        candidates: The indices of the ordered pairs of entities to classify, or None for all pairs.
    """

    sentence: Sentence
    entities: tuple[Entity, ...]
    relations: tuple[Relation, ...] = ()
    id: str = ""
    candidates: tuple[tuple[int, int], ...] | None = None

    def __post_init__(self) -> None:
        word_count = len(self.sentence.words)
        for entity_index, (start, end, _) in enumerate(self.entities):
            if not 0 <= start < end <= word_count:
                raise InputError(
                    f"entity {entity_index} has span [{start}, {end}); "
                    f"expected 0 <= start < end <= {word_count}"
                )
        entity_indices = range(len(self.entities))
        for head, tail, *_ in (*self.relations, *(self.candidates or ())):
            if head not in entity_indices or tail not in entity_indices:
                raise InputError(
                    f"a relation has head {head} and tail {tail}; expected indices, from 0, "
                    f"of the {len(self.entities)} entities"
                )
        for relation in self.relations:
            require_valid_label(relation.label)


def require_valid_label(label: str) -> None:
    """Raise `InputError` if `label` is blank, or has any whitespace but single inner spaces."""
    if label.split() != label.split(" "):
        raise InputError(f"the label is {label!r}; expected one or more words with single spaces")
