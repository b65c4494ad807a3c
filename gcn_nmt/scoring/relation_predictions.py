"""Predicted relation labels, aligned with the gold examples, and the metric that scores them."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from gcn_nmt.errors import InputError
from gcn_nmt.formats.relation_labels import LabelRecord, read_label_records
from gcn_nmt.scoring.relations import RelationMetric, fold_spelling, has_direction, strip_direction

logger = logging.getLogger(__name__)

_MANIFEST_FILE_NAME = "manifest.json"
_MAX_UNKNOWN_LABEL_FRACTION = 0.1  # above which a warning is logged


def read_predicted_labels(path: Path, gold: Sequence[LabelRecord]) -> list[str | None]:
    """Return the label that `path` predicts for each `gold` example, or None if it has none."""
    labels = _align_labels(gold, read_label_records(path), path)
    gold_labels = {record.label for record in gold}
    label_counts = Counter(label for label in labels if label is not None)
    _require_same_notation(gold_labels, set(label_counts), path)
    unknown_labels = [label for label, _ in label_counts.most_common() if label not in gold_labels]
    unknown_count = sum(label_counts[label] for label in unknown_labels)
    if unknown_count > _MAX_UNKNOWN_LABEL_FRACTION * len(labels):
        logger.warning(
            f"{path}: {unknown_count:,} of {len(labels):,} predictions have a label that is not in "
            f"--gold, such as {unknown_labels[0]!r}; they count as errors"
        )
    if None in labels:
        logger.warning(
            f"{path}: {labels.count(None):,} of {len(labels):,} examples have no prediction; "
            "they count as errors"
        )
    return labels


def resolve_metric(
    gold: Path,
    gold_labels: Sequence[str],
    predicted_labels: Iterable[str | None],
    name: str | None = None,
    negative_label: str | None = None,
) -> RelationMetric:
    """Return the metric that the flags select, else the data directory's, else the inferred one.

    Args:
        gold: The gold file, which may be a split of a data directory.
        gold_labels: The label of each gold example.
        predicted_labels: The predicted labels.
        name: The value of `--metric`, if specified.
        negative_label: The value of `--negative-label`, if specified.
    """
    other_labels = {label for label in predicted_labels if label is not None}
    recorded = _read_recorded_metric(gold, {*gold_labels, *other_labels})
    if recorded is None or negative_label is not None:
        return RelationMetric.infer(gold_labels, name, negative_label, other_labels)
    return RelationMetric(name or recorded.name, recorded.negative_labels)


def _read_recorded_metric(gold: Path, labels: Iterable[str]) -> RelationMetric | None:
    """Return the metric of the data directory whose manifest lists `gold`, if there is one."""
    gold = gold.resolve()
    try:
        manifest = json.loads(gold.with_name(_MANIFEST_FILE_NAME).read_bytes())
        if gold.name not in manifest["files"]:
            return None
        return RelationMetric.from_dict(manifest["schema"].get("metric", {}), labels)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None  # There is no manifest, or it belongs to another program.


def _align_labels(
    gold: Sequence[LabelRecord], predictions: Sequence[LabelRecord], path: Path
) -> list[str | None]:
    """Align by id if both files have ids and the gold ids are unique, and otherwise by position."""
    gold_ids = {record.id for record in gold}
    labels_by_id = {record.id: record.label for record in predictions}
    have_ids = None not in gold_ids and None not in labels_by_id
    if have_ids and len(gold_ids) == len(gold):
        for example_id, count in Counter(record.id for record in predictions).items():
            if count > 1 or example_id not in gold_ids:
                problem = f"is not in the gold file, whose first id is {gold[0].id!r}"
                if count > 1:
                    problem = "occurs twice"
                raise InputError(
                    f"{path}: example {example_id} {problem}; "
                    "expected one prediction for each gold example"
                )
        return [labels_by_id.get(record.id) for record in gold]
    if len(gold) != len(predictions):
        raise InputError(
            f"{path} has {len(predictions):,} predictions for {len(gold):,} examples; "
            "expected one prediction for each gold example; for the output of fairseq-generate, "
            "specify DATA/SPLIT.jsonl as --gold"
        )
    for position, (reference, prediction) in enumerate(zip(gold, predictions, strict=True), 1):
        if have_ids and reference.id != prediction.id:
            raise InputError(
                f"{path}: prediction {position:,} has id {prediction.id}, expected {reference.id}; "
                "--gold repeats ids, so list the predictions in its order"
            )
    return [record.label for record in predictions]


def _require_same_notation(gold_labels: set[str], predicted_labels: set[str], path: Path) -> None:
    """Raise `InputError` if the files write the same relation differently."""
    if not any(map(has_direction, gold_labels)):
        for label in sorted(filter(has_direction, predicted_labels)):
            if strip_direction(label) in gold_labels:
                raise InputError(
                    f"{path} has label {label!r}, but the labels of --gold have no directions, as "
                    "in SemEval's TEST_FILE_KEY.TXT; specify a --gold with directions, such as "
                    "TEST_FILE_FULL.TXT"
                )
    if not any(map(has_direction, predicted_labels)):
        for label in sorted(filter(has_direction, gold_labels)):
            if strip_direction(label) in predicted_labels - gold_labels:
                raise InputError(
                    f"--gold has label {label!r}, but the labels of {path} have no directions; "
                    "add them, or specify a --gold without directions"
                )
    gold_spellings = {fold_spelling(label): label for label in gold_labels - predicted_labels}
    for label in sorted(predicted_labels - gold_labels):
        if fold_spelling(label) in gold_spellings:
            raise InputError(
                f"{path} has label {label!r} where --gold has "
                f"{gold_spellings[fold_spelling(label)]!r}; spell the labels alike in both files"
            )
