"""End-to-end scores: predicted entities and relations against those of a corpus.

A span is located by its non-whitespace characters in the whole file. So the two files may differ
in their words, sentences and records, but must have the same text.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby, zip_longest
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gcn_nmt.errors import InputError
from gcn_nmt.formats.relation_corpus import is_relation_corpus, read_corpus_records
from gcn_nmt.graphs.entity_pairs import NO_RELATION
from gcn_nmt.graphs.entity_text import EntityText, Mention
from gcn_nmt.graphs.instance import Entity
from gcn_nmt.graphs.sentence import strip_whitespace
from gcn_nmt.scoring.evaluation import (
    PRECISION_AND_RECALL,
    EvaluationResult,
    Run,
    evaluate_relations,
)
from gcn_nmt.scoring.matches import PRFCounts

STRICT_F1 = "strict F1"
_EXCERPT_LENGTH = 30


class _Triple(NamedTuple):
    head: Entity
    tail: Entity
    type: str


class _Annotations(NamedTuple):
    """The content of a file. Offsets index `characters`, its text without whitespace."""

    characters: str
    record_ids: list[str]
    record_starts: list[int]
    entities: dict[Entity, str]
    """The text of each entity."""
    triples: dict[_Triple, float | None]
    """The probability of each relation, if it has one."""

    def find_record(self, offset: int) -> int:
        """Return the index of the record that contains the character at `offset`."""
        return bisect_right(self.record_starts, offset) - 1


def has_triples(gold: Path, predicted: Path) -> bool:
    """Return whether `predicted` lists entities and relations. For a pipe, `gold` decides."""
    return is_relation_corpus(predicted if predicted.is_file() or predicted.is_dir() else gold)


def score_triples(
    gold: Path, predicted: Path, metric: str | None = None, negative_label: str | None = None
) -> dict[str, Any]:
    """Return the micro-averaged scores of entities and relations, and those of each type.

    An entity is correct if its span and type are. Under `strict`, a relation is correct if its
    type, its direction and both entities are; `boundaries` ignores the types of the entities.

    Args:
        gold: A corpus that lists entities and relations.
        predicted: Such a corpus, as `gcn-nmt extract` writes it.
        metric: None or `micro_f1`.
        negative_label: A relation type to ignore.
    """
    reference = _read_reference(gold, metric, negative_label)
    prediction = _read_prediction(predicted, reference, negative_label)
    strict = PRFCounts.from_items(reference.triples, prediction.triples)
    boundaries = PRFCounts.from_items(
        map(_remove_entity_types, reference.triples), map(_remove_entity_types, prediction.triples)
    )
    return {
        "metric": "strict_f1",
        "strict_f1": strict.f1,
        "entities": PRFCounts.from_items(reference.entities, prediction.entities).to_dict(),
        "strict": strict.to_dict(),
        "boundaries": boundaries.to_dict(),
        "entity_types": _score_by_type(reference.entities, prediction.entities),
        "relations": _score_by_type(reference.triples, prediction.triples),
        **_find_best_threshold(reference, prediction),
    }


def evaluate_relation_files(
    gold: Path, files: Sequence[Path], metric: str | None = None, negative_label: str | None = None
) -> EvaluationResult:
    """Evaluate by strict F1 if `files` list entities, and otherwise as `evaluate_relations`."""
    if not has_triples(gold, files[0]):
        return evaluate_relations(gold, files, metric, negative_label)
    reference = _read_reference(gold, metric, negative_label)
    gold_groups = _group_by_record(reference.triples, reference)

    def compute_f1(counts: list[int]) -> float:
        return PRFCounts(*counts).f1

    runs = {}
    for path in files:
        prediction = _read_prediction(path, reference, negative_label)
        groups = _group_by_record(prediction.triples, reference)
        counts = np.array(list(map(PRFCounts.from_items, gold_groups, groups)), float)
        runs[path] = Run(counts, [_format_triples(group, prediction) for group in groups])
    gold_texts = [_format_triples(group, reference) for group in gold_groups]
    sources = [None] * len(gold_texts)
    return EvaluationResult(
        STRICT_F1, compute_f1, gold_texts, sources, runs, other_metrics=PRECISION_AND_RECALL
    )


def _read_reference(path: Path, metric: str | None, negative_label: str | None) -> _Annotations:
    if metric not in (None, "micro_f1"):
        raise InputError(f"--metric is {metric}, and end-to-end scores are micro-F1; remove it")
    if path.is_file() and not is_relation_corpus(path):
        raise InputError(
            f"the predictions list entities and relations, and {path} does not; "
            "specify a --gold that does, such as SpERT's JSON or brat"
        )
    return _read_annotations(path, negative_label)


def _read_prediction(
    path: Path, reference: _Annotations, negative_label: str | None
) -> _Annotations:
    prediction = _read_annotations(path, negative_label)
    if prediction.characters != reference.characters:
        pairs = enumerate(zip_longest(prediction.characters, reference.characters))
        offset = next(index for index, (actual, expected) in pairs if actual != expected)
        excerpt = slice(offset, offset + _EXCERPT_LENGTH)
        raise InputError(
            f"{path} has {prediction.characters[excerpt]!r} where example "
            f"{reference.record_ids[reference.find_record(offset)]} of --gold has "
            f"{reference.characters[excerpt]!r}; expected the same text, apart from whitespace"
        )
    return prediction


def _read_annotations(path: Path, negative_label: str | None) -> _Annotations:
    annotations = _Annotations("", [], [], {}, {})
    fragments = []
    record_start = 0
    for record in read_corpus_records(path):
        text = record if isinstance(record, EntityText) else EntityText.from_sentence(record)
        offsets = list(accumulate((not char.isspace() for char in text.text), initial=record_start))
        entities: dict[Mention, Entity] = {}
        for mention in text.entities:
            entities[mention] = Entity(offsets[mention.start], offsets[mention.end], mention.type)
            annotations.entities[entities[mention]] = mention.text
        for head, tail, relation_type, probability in text.relations:
            if relation_type not in (NO_RELATION, negative_label):
                triple = _Triple(entities[head], entities[tail], relation_type)
                annotations.triples[triple] = probability
        annotations.record_ids.append(text.id)
        annotations.record_starts.append(record_start)
        fragments.append(strip_whitespace(text.text))
        record_start = offsets[-1]
    if not fragments:
        raise InputError(f"{path} is empty; expected the entities and relations of each text")
    return annotations._replace(characters="".join(fragments))


def _remove_entity_types(triple: _Triple) -> _Triple:
    return _Triple(triple.head._replace(type=""), triple.tail._replace(type=""), triple.type)


def _score_by_type(
    gold: Iterable[Entity | _Triple], predicted: Iterable[Entity | _Triple]
) -> dict[str, dict[str, float]]:
    groups = defaultdict[str, tuple[list[Entity | _Triple], ...]](lambda: ([], []))
    for side, items in enumerate((gold, predicted)):
        for item in items:
            groups[item.type][side].append(item)
    return {name: PRFCounts.from_items(*groups[name]).to_dict() for name in sorted(groups)}


def _find_best_threshold(reference: _Annotations, prediction: _Annotations) -> dict[str, float]:
    """Return the threshold with the highest strict F1, or nothing without probabilities."""
    ranking = [
        (probability, triple in reference.triples)
        for triple, probability in prediction.triples.items()
        if probability is not None
    ]
    if not ranking:
        return {}
    ranking.sort(reverse=True)
    counts = PRFCounts(gold=len(reference.triples))
    results = []
    for probability, ties in groupby(ranking, itemgetter(0)):
        matches = [is_correct for _, is_correct in ties]
        counts = counts.plus(PRFCounts(correct=sum(matches), predicted=len(matches)))
        results.append((counts.f1, probability))
    f1, threshold = max(results)
    return {"best_threshold": threshold, "best_threshold_f1": f1}


def _group_by_record(triples: Iterable[_Triple], reference: _Annotations) -> list[list[_Triple]]:
    groups: list[list[_Triple]] = [[] for _ in reference.record_ids]
    for triple in sorted(triples):
        groups[reference.find_record(triple.head.start)].append(triple)
    return groups


def _format_triples(triples: Iterable[_Triple], annotations: _Annotations) -> str:
    """Format each of `triples` as `Kill(Booth, Lincoln)`."""
    names = annotations.entities
    return "  ".join(f"{label}({names[head]}, {names[tail]})" for head, tail, label in triples)
