"""Every score of a file of predicted relations, and baselines that do not read the text."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from gcn_nmt.formats.relation_labels import LabelRecord, read_label_records
from gcn_nmt.graphs.instance import Instance
from gcn_nmt.graphs.sentence import SYNTAX
from gcn_nmt.scoring.relation_predictions import read_predicted_labels, resolve_metric
from gcn_nmt.scoring.relations import RelationCounts, RelationMetric

_LENGTH_BUCKET_MAXIMA = (15, 30, 60)
_LENGTH_BUCKET_NAMES = ("1-15 words", "16-30 words", "31-60 words", "over 60 words")
_SINGLE_SENTENCE = "one sentence"
_CROSS_SENTENCE = "several"
_NEXT_SENTENCE_LABEL = "next"  # of the arcs that link the sentences of an n-ary example


def score_relations(
    gold: Path, predicted: Path, metric: str | None = None, negative_label: str | None = None
) -> dict[str, Any]:
    """Return the scores of all examples, of subsets of them, and of each relation.

    Args:
        gold: Labeled examples, or a table of ids and labels.
        predicted: Such a table, or the output of `gcn-nmt extract` or `fairseq-generate`.
        metric: The name of the primary metric. By default it is that of the data.
        negative_label: The label that means "no relation", or "" if there is none.
    """
    records = read_label_records(gold)
    gold_labels = [record.label for record in records]
    predictions = read_predicted_labels(predicted, records)
    primary_metric = resolve_metric(gold, gold_labels, predictions, metric, negative_label)
    predicted_labels = {label for label in predictions if label is not None}
    by_relation = RelationCounts.from_labels(gold_labels, predictions).group_by_relation()
    subset_scores = {}
    for name, indices in _group_into_subsets(records).items():
        subset_gold = [gold_labels[index] for index in indices]
        subset_predictions = [predictions[index] for index in indices]
        subset_scores[name] = _compute_scores(subset_gold, subset_predictions, primary_metric)
    return {
        "metric": primary_metric.name,
        "negative_labels": list(primary_metric.negative_labels),
        **_compute_scores(gold_labels, predictions, primary_metric),
        "unanswered": predictions.count(None),
        "never_predicted": sorted(set(gold_labels) - predicted_labels),
        "not_in_gold": sorted(predicted_labels - set(gold_labels)),
        "relations": {relation: counts.to_dict() for relation, counts in by_relation.items()},
        "subsets": subset_scores,
    }


def compute_baselines(train: Sequence[Instance], test: Sequence[Instance]) -> dict[str, float]:
    """Return the accuracy on `test` of two baselines that are fitted on `train`.

    `majority` predicts the most frequent label. `lookup` predicts the most frequent label of the
    training examples that have the same entity names, and otherwise the majority label.
    """
    [(majority_label, _)] = Counter(instance.label for instance in train).most_common(1)
    label_counts = defaultdict[tuple[str, ...], Counter[str | None]](Counter)
    for instance in train:
        label_counts[instance.names][instance.label] += 1
    lookup_table = {names: counts.most_common(1)[0][0] for names, counts in label_counts.items()}
    majority_matches = [instance.label == majority_label for instance in test]
    lookup_matches = [
        instance.label == lookup_table.get(instance.names, majority_label) for instance in test
    ]
    return {"majority": 100 * fmean(majority_matches), "lookup": 100 * fmean(lookup_matches)}


def _compute_scores(
    gold: Sequence[str], predicted: Sequence[str | None], metric: RelationMetric
) -> dict[str, float]:
    binary_matches = [
        prediction is not None and metric.is_negative(label) == metric.is_negative(prediction)
        for label, prediction in zip(gold, predicted, strict=True)
    ]
    scores = RelationCounts.from_labels(gold, predicted).compute_scores(metric)
    return {"examples": len(gold), **scores, "yes_no_accuracy": 100 * fmean(binary_matches)}


def _group_into_subsets(records: Sequence[LabelRecord]) -> dict[str, list[int]]:
    """Return the indices of the examples by length, and by whether they span several sentences."""
    names = (*_LENGTH_BUCKET_NAMES, _SINGLE_SENTENCE, _CROSS_SENTENCE)
    subsets: dict[str, list[int]] = {name: [] for name in names}
    for index, record in enumerate(records):
        if record.sentence is None:
            continue
        bucket_index = bisect_left(_LENGTH_BUCKET_MAXIMA, len(record.sentence.words))
        subsets[_LENGTH_BUCKET_NAMES[bucket_index]].append(index)
        tree = record.sentence.graphs.get(SYNTAX, ())
        is_cross_sentence = any(arc.label == _NEXT_SENTENCE_LABEL for arc in tree)
        subsets[_CROSS_SENTENCE if is_cross_sentence else _SINGLE_SENTENCE].append(index)
    if not subsets[_CROSS_SENTENCE]:
        del subsets[_SINGLE_SENTENCE]
    return {name: indices for name, indices in subsets.items() if indices}
