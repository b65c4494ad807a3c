"""What `prepare relations` prints about the data directories that it wrote."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.scoring.relations import RelationMetric
from preprocess.label_sets import describe_omitted_annotations

_BASELINES_TEMPLATE = (
    "accuracy without reading the text: {majority:.1f} by the most frequent label, "
    "{lookup:.1f} by looking up the entities' names"
)


def describe_relation_data(directory: DatasetDirectory) -> str:
    """Return a table of the labels in each split, the metric, and notes on each split."""
    splits = directory.splits
    metric = RelationMetric.from_dict(directory.schema.metric)
    lines = [str(directory.path), *_format_label_table(splits), metric.describe()]
    for split, statistics in splits.items():
        notes = _list_notes(statistics, splits["train"]["labels"])
        lines.extend(f"{split}: {note}" for note in notes)
    lines.extend(describe_omitted_annotations(directory))
    if "entity_pairs" in splits["train"]:
        lines.append("--arch gcn_pairs encodes each sentence once, and the others once per pair")
    return "\n".join(lines)


def describe_folds(folds: Sequence[DatasetDirectory]) -> str:
    """Describe each of `folds`, and then the baselines over all their test sets."""
    test_sets = [fold.splits["test"] for fold in folds]
    sizes = list(map(_get_example_count, test_sets))
    accuracies = {}
    for baseline in ("majority", "lookup"):
        accuracies[baseline] = fmean([statistics[baseline] for statistics in test_sets], sizes)
    overall = "all test sets: " + _BASELINES_TEMPLATE.format(**accuracies)
    return "\n\n".join([*map(describe_relation_data, folds), overall])


def _get_example_count(statistics: Mapping[str, Any]) -> int:
    return statistics.get("entity_pairs", statistics["examples"])


def _format_label_table(splits: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Return a row for each label and a column for each split, with the example counts."""
    labels = set[str]().union(*(statistics["labels"] for statistics in splits.values()))
    rows = []
    for label in sorted(labels):
        rows.append((label, [statistics["labels"].get(label, 0) for statistics in splits.values()]))
    rows.append(("all", list(map(_get_example_count, splits.values()))))
    width = max(len(name) for name, _ in rows)
    lines = [" " * width + "".join(f"{split:>8}" for split in splits)]
    for name, counts in rows:
        lines.append(f"{name:{width}}" + "".join(f"{count:8,}" for count in counts))
    return lines


def _list_notes(statistics: Mapping[str, Any], training_labels: Mapping[str, int]) -> list[str]:
    notes = []
    if "entity_pairs" in statistics:
        notes.append(
            f"{statistics['entity_pairs']:,} pairs in {statistics['examples']:,} sentences"
        )
    if "dropped_empty_entities" in statistics:
        notes.append(f"{statistics['dropped_empty_entities']:,} dropped for an empty entity")
    if "empty_entities" in statistics:
        notes.append(f"{statistics['empty_entities']:,} with an empty entity, and so always wrong")
    unseen_labels = sorted(statistics["labels"].keys() - training_labels.keys())
    if unseen_labels:
        notes.append(f"unseen in training, and so always wrong: {', '.join(unseen_labels)}")
    if "lookup" in statistics:
        notes.append(_BASELINES_TEMPLATE.format(**statistics))
    return notes
