"""The interface of a task's validation metric."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.scoring.matches import PRFCounts

type Counts = Mapping[str, int]
"""Named statistics that are summed over batches and ranks. Every batch has the same names."""


class Metric(ABC):
    """A corpus-level metric.

    Args:
        schema: That of the model.
        directory: The data that is scored.
    """

    primary_score: ClassVar[str] = "score"
    """The key of the main result in `compute_scores`."""

    def __init__(self, schema: Schema, directory: DatasetDirectory) -> None:
        self.schema = schema

    @abstractmethod
    def count(self, references: Sequence[Any], answers: Sequence[Any]) -> Counts:
        """Return the statistics of the predicted `answers` against their `references`."""

    @abstractmethod
    def compute_scores(self, counts: Counts) -> dict[str, float]:
        """Return the scores, in percent, of the summed `counts`."""

    def format_answer(self, answer: Any) -> str:
        """Return a reference or a predicted answer as `fairseq-generate` prints it."""
        return str(answer)

    def format_scores(self, counts: Counts) -> str:
        """Return the scores as one line."""
        scores = self.compute_scores(counts)
        return ", ".join(f"{name} {value:.2f}" for name, value in scores.items())


def flatten_prf_counts(**groups: PRFCounts) -> Counts:
    """Return the fields of each of `groups` under the names `GROUP_FIELD`."""
    counts = {}
    for group, prf_counts in groups.items():
        for field, count in prf_counts._asdict().items():
            counts[f"{group}_{field}"] = count
    return counts


def select_prf_counts(counts: Counts, group: str) -> PRFCounts:
    """Return one `group` of the result of `flatten_prf_counts`."""
    return PRFCounts(*(counts[f"{group}_{field}"] for field in PRFCounts._fields))
