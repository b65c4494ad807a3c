"""Metrics for relation extraction: SemEval's macro-F1, TACRED's micro-F1, and accuracy.

Every score is computed from four counts per relation, which can be summed over batches and ranks.
A relation is a label without its direction: `Cause-Effect(e2,e1)` is the relation `Cause-Effect`.
The negative label means "no relation", and is excluded from precision, recall and F1.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from statistics import fmean
from typing import Any, Self
from unicodedata import normalize

from gcn_nmt.errors import InputError
from gcn_nmt.scoring.matches import PRFCounts

logger = logging.getLogger(__name__)

METRIC_TITLES = {"macro_f1": "macro-F1", "micro_f1": "micro-F1", "accuracy": "accuracy"}
NO_NEGATIVE_LABEL = ""
"""The value of `negative_label` which states that every label is a relation."""

_DIRECTION = re.compile(r"\(e\d(,e\d)+\)$")
_COUNTS_PER_RELATION = 4  # correct, correct if direction is ignored, gold, predicted

# The negative labels of published corpora, and the metric that each corpus reports.
_CORPUS_METRICS = {
    "other": "macro_f1",  # SemEval-2010 Task 8
    "no_relation": "micro_f1",  # TACRED
    "na": "micro_f1",  # NYT
    "none": "accuracy",  # the PubMed n-ary corpus, whose classes are balanced
}
# Both sets are compared with a label in lower case, without punctuation or whitespace.
_NEGATIVE_SPELLINGS = frozenset(
    {"other", "na", "none", "norelation", "norel", "nonrelation", "unrelated", "notrelated"}
)
_AMBIGUOUS_SPELLINGS = frozenset({"negative", "neg", "0", "o", "false", "no", "nil", "null"})
# Above this fraction of negative examples, accuracy rewards a system that predicts no relation.
_MAX_NEGATIVE_FRACTION_FOR_ACCURACY = 2 / 3


def strip_direction(label: str) -> str:
    """Return the relation of `label`, which is the label without a suffix such as `(e1,e2)`."""
    return _DIRECTION.sub("", label)


def has_direction(label: str) -> bool:
    """Return whether `label` ends in a direction such as `(e1,e2)`."""
    return _DIRECTION.search(label) is not None


def fold_spelling(label: str) -> str:
    """Remove the differences in Unicode form, case, whitespace and underscores from `label`."""
    return "".join(normalize("NFKC", label).casefold().replace("_", " ").split())


@dataclass(frozen=True)
class RelationMetric:
    """The primary metric of a relation corpus.

    Attributes:
        name: `macro_f1`, `micro_f1` or `accuracy`.
        negative_labels: The labels, without directions, that mean "no relation".
    """

    name: str
    negative_labels: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.name not in METRIC_TITLES:
            raise InputError(f"--metric is {self.name!r}; expected {', '.join(METRIC_TITLES)}")

    @classmethod
    def infer(
        cls,
        labels: Sequence[str],
        name: str | None = None,
        negative_label: str | None = None,
        other_labels: Iterable[str] = (),
    ) -> Self:
        """Infer what the user did not specify from the gold labels.

        Args:
            labels: The gold label of each example.
            name: The value of `--metric`, or None to infer it.
            negative_label: The value of `--negative-label`, or None to recognize it by its
                spelling. The empty string states that there is no negative label.
            other_labels: Labels that may be absent from `labels`, such as the predicted ones.

        Raises:
            InputError: If `negative_label` does not occur, or if no negative label is recognized
                and one label has over half of the examples.
        """
        label_counts = Counter(labels)
        relations = sorted({strip_direction(label) for label in {*label_counts, *other_labels}})
        _warn_about_spelling_variants(relations)
        if negative_label is None:
            negative_labels = tuple(filter(_has_negative_spelling, relations))
            if not any(map(_has_negative_spelling, label_counts)):
                _check_unrecognized_labels(label_counts, name)
        elif negative_label == NO_NEGATIVE_LABEL:
            negative_labels = ()
        elif strip_direction(negative_label) in relations:
            negative_labels = (strip_direction(negative_label),)
        else:
            frequent_labels = ", ".join(repr(label) for label, _ in label_counts.most_common(5))
            raise InputError(
                f"--negative-label {negative_label!r} does not occur in the data, whose most "
                f"frequent labels are {frequent_labels}; specify one of its labels"
            )
        return cls(name or _infer_metric_name(label_counts, negative_labels), negative_labels)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], labels: Iterable[str] = ()) -> Self:
        """Restore the metric that a data directory or a checkpoint records.

        Args:
            stored: The result of `to_dict`. It is empty in files of release 0.5.0 and earlier.
            labels: The label vocabulary. If `stored` is empty, the spelling of these labels
                selects the metric that those releases used.
        """
        if stored:
            return cls(stored["name"], tuple(stored["negative_labels"]))
        label_set = set(labels)
        relations = sorted({strip_direction(label) for label in label_set})
        negative_labels = tuple(label for label in relations if label.lower() in _CORPUS_METRICS)
        if any(map(has_direction, label_set)):
            return cls("macro_f1", negative_labels)
        if negative_labels:
            return cls(_CORPUS_METRICS[negative_labels[0].lower()], negative_labels)
        return cls("accuracy", ())

    def to_dict(self) -> dict[str, Any]:
        """Return the metric as plain strings and lists."""
        return {"name": self.name, "negative_labels": list(self.negative_labels)}

    @property
    def title(self) -> str:
        """The name as it is printed, such as `macro-F1`."""
        return METRIC_TITLES[self.name]

    def describe(self) -> str:
        """Return one line that states the metric and the negative labels."""
        return f"metric: {self.title}; {self.describe_negative_labels()}"

    def describe_negative_labels(self) -> str:
        """Return the part of `describe` that states the negative labels."""
        return f"negative label: {', '.join(map(repr, self.negative_labels)) or '(none)'}"

    def is_negative(self, label: str) -> bool:
        """Return whether `label` means "no relation"."""
        return strip_direction(label) in self.negative_labels


def _warn_about_spelling_variants(relations: Iterable[str]) -> None:
    """Log a warning for the first two `relations` that `fold_spelling` makes equal."""
    relations_by_spelling: dict[str, str] = {}
    for relation in relations:
        first_relation = relations_by_spelling.setdefault(fold_spelling(relation), relation)
        if first_relation != relation:
            logger.warning(
                f"the labels {first_relation!r} and {relation!r} differ only in case, spacing or "
                "Unicode form, and count as two relations; spell them alike if they are one"
            )
            return


def _normalize_spelling(label: str) -> str:
    return re.sub(r"[\W_]", "", strip_direction(label).lower())


def _has_negative_spelling(label: str) -> bool:
    return _normalize_spelling(label) in _NEGATIVE_SPELLINGS


def _check_unrecognized_labels(label_counts: Counter[str], name: str | None) -> None:
    """Raise an error or log a warning if one of the gold labels may be the negative label."""
    if name == "accuracy":
        return
    example_count = label_counts.total()
    for label, count in label_counts.most_common():
        is_majority = count > example_count / 2 and not has_direction(label)
        if not is_majority and _normalize_spelling(label) not in _AMBIGUOUS_SPELLINGS:
            continue
        message = (
            f"no negative label is recognized, and label {label!r} has {count:,} of "
            f"{example_count:,} examples; specify --negative-label {label!r} if it means "
            '"no relation", and otherwise --negative-label "" or --metric accuracy'
        )
        # Without a negative label, micro-F1 equals accuracy, so it does not answer the question.
        if is_majority and name != "macro_f1":
            raise InputError(message)
        logger.warning(message)
        return


def _infer_metric_name(label_counts: Counter[str], negative_labels: Sequence[str]) -> str:
    if any(map(has_direction, label_counts)):
        return "macro_f1"
    gold_negative_labels = [label for label in negative_labels if label in label_counts]
    if not gold_negative_labels:
        return "accuracy"
    name = _CORPUS_METRICS.get(gold_negative_labels[0].lower(), "micro_f1")
    negative_count = sum(label_counts[label] for label in gold_negative_labels)
    is_imbalanced = negative_count / label_counts.total() > _MAX_NEGATIVE_FRACTION_FOR_ACCURACY
    return "micro_f1" if name == "accuracy" and is_imbalanced else name


@dataclass(frozen=True)
class RelationCounts:
    """The sufficient statistics of every relation metric.

    Attributes:
        relations: The relations, sorted.
        counts: Four integers for each relation, concatenated: correct predictions, correct
            predictions if direction is ignored, gold examples, and predictions.
    """

    relations: Sequence[str]
    counts: Sequence[int]

    @classmethod
    def from_labels(
        cls, gold: Sequence[str], predicted: Sequence[str | None], labels: Iterable[str] = ()
    ) -> Self:
        """Count the predictions.

        Args:
            gold: The gold label of each example.
            predicted: The predicted label of each example, or None where there is no prediction.
            labels: Every label that can occur, if the `counts` of several batches are to be summed.
        """
        all_labels = {*labels, *gold, *predicted}
        relations = sorted({strip_direction(label) for label in all_labels if label is not None})
        correct = Counter[str]()
        undirected_correct = Counter[str]()
        gold_counts = Counter[str]()
        predicted_counts = Counter[str]()
        for gold_label, predicted_label in zip(gold, predicted, strict=True):
            gold_relation = strip_direction(gold_label)
            gold_counts[gold_relation] += 1
            if predicted_label is None:
                continue
            predicted_relation = strip_direction(predicted_label)
            predicted_counts[predicted_relation] += 1
            correct[gold_relation] += predicted_label == gold_label
            undirected_correct[gold_relation] += predicted_relation == gold_relation
        columns = (correct, undirected_correct, gold_counts, predicted_counts)
        counts: list[int] = []
        for relation in relations:
            counts.extend(column[relation] for column in columns)
        return cls(relations, counts)

    def group_by_relation(self, directed: bool = True) -> dict[str, PRFCounts]:
        """Return each relation's counts. If `directed`, a wrong direction is an error."""
        table = {}
        rows = batched(self.counts, _COUNTS_PER_RELATION)
        for relation, row in zip(self.relations, rows, strict=True):
            correct, undirected_correct, gold, predicted = row
            matches = correct if directed else undirected_correct
            table[relation] = PRFCounts(matches, gold, predicted)
        return table

    def compute_scores(self, metric: RelationMetric) -> dict[str, float]:
        """Return every score in percent, with the negative labels of `metric`.

        As in SemEval's scorer, macro averages are over the relations that occur in the gold data.
        """
        directed = self.group_by_relation()
        positive_rows = _select_positive_rows(directed, metric)
        undirected_rows = _select_positive_rows(self.group_by_relation(directed=False), metric)
        macro_rows = [row for row in positive_rows if row.gold] or [PRFCounts()]
        undirected_macro_rows = [row for row in undirected_rows if row.gold] or [PRFCounts()]
        micro = PRFCounts.sum_counts(positive_rows)
        return {
            "macro_precision": fmean(row.precision for row in macro_rows),
            "macro_recall": fmean(row.recall for row in macro_rows),
            "macro_f1": fmean(row.f1 for row in macro_rows),
            "undirected_macro_f1": fmean(row.f1 for row in undirected_macro_rows),
            "micro_precision": micro.precision,
            "micro_recall": micro.recall,
            "micro_f1": micro.f1,
            "accuracy": PRFCounts.sum_counts(directed.values()).recall,
        }

    def summarize(self, metric: RelationMetric) -> dict[str, float]:
        """Return precision, recall and F1 averaged as `metric` is, accuracy, and `metric` itself
        under the key `score`.
        """
        scores = self.compute_scores(metric)
        average = "macro" if metric.name == "macro_f1" else "micro"
        return {
            "precision": scores[f"{average}_precision"],
            "recall": scores[f"{average}_recall"],
            "f1": scores[f"{average}_f1"],
            "accuracy": scores["accuracy"],
            "score": scores[metric.name],
        }


def _select_positive_rows(
    table: Mapping[str, PRFCounts], metric: RelationMetric
) -> list[PRFCounts]:
    return [row for relation, row in table.items() if relation not in metric.negative_labels]
