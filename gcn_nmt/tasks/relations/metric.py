"""The validation metric of relation extraction."""

from collections.abc import Sequence

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.scoring.relations import RelationCounts, RelationMetric
from gcn_nmt.tasks.metric import Counts, Metric
from gcn_nmt.tasks.relations.encoding import RELATION

_STATISTICS = ("correct", "undirected_correct", "gold", "predicted")  # of `RelationCounts`

type _Answer = str | tuple[str | None, ...] | None
"""A label, or with `--shared-encoding` the label of each pair of entities in a sentence."""


class RelationTaskMetric(Metric):
    """`precision`, `recall`, `f1`, `accuracy`, and the data's primary metric as `score`.

    A gold label that training lacks counts as an error.
    """

    def __init__(self, schema: Schema, directory: DatasetDirectory) -> None:
        super().__init__(schema, directory)
        self._labels = set(schema.tags[RELATION])
        for statistics in directory.splits.values():
            self._labels.update(statistics["labels"])
        stored_metric = directory.schema.metric or schema.metric
        self._metric = RelationMetric.from_dict(stored_metric, self._labels)
        self._relations = RelationCounts.from_labels([], [], self._labels).relations
        self._names = [f"{name} {relation}" for relation in self._relations for name in _STATISTICS]

    def count(self, references: Sequence[_Answer], answers: Sequence[_Answer]) -> Counts:
        gold_labels = [label or "" for label in _flatten(references)]
        counts = RelationCounts.from_labels(gold_labels, _flatten(answers), self._labels).counts
        return dict(zip(self._names, counts, strict=True))

    def compute_scores(self, counts: Counts) -> dict[str, float]:
        relation_counts = RelationCounts(self._relations, [counts[name] for name in self._names])
        return relation_counts.summarize(self._metric)

    def format_answer(self, answer: _Answer) -> str:
        return "\t".join(label or "" for label in _flatten([answer]))

    def format_scores(self, counts: Counts) -> str:
        return f"{super().format_scores(counts)} ({self._metric.name}); {self._metric.describe()}"


def _flatten(answers: Sequence[_Answer]) -> list[str | None]:
    labels: list[str | None] = []
    for answer in answers:
        labels += answer if isinstance(answer, tuple) else [answer]
    return labels
