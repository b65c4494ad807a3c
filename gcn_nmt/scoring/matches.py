"""Precision, recall and F1, in percent, from counts that can be summed."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple, Self


class PRFCounts(NamedTuple):
    """The numbers of correct predictions, of gold items and of predicted items."""

    correct: int = 0
    gold: int = 0
    predicted: int = 0

    @classmethod
    def from_items(cls, gold: Iterable[Hashable], predicted: Iterable[Hashable]) -> Self:
        """Count the distinct items in `gold`, in `predicted`, and in both."""
        gold_items = set(gold)
        predicted_items = set(predicted)
        return cls(len(gold_items & predicted_items), len(gold_items), len(predicted_items))

    @classmethod
    def sum_counts(cls, rows: Iterable["PRFCounts"]) -> Self:
        """Sum `rows` field by field."""
        return cls(*map(sum, zip(*rows, strict=True)))

    def plus(self, other: "PRFCounts") -> Self:
        """Add `other` field by field. The operator `+` would concatenate the tuples."""
        return self.sum_counts((self, other))

    @property
    def precision(self) -> float:
        return 100 * self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return 100 * self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 200 * self.correct / max(self.gold + self.predicted, 1)

    def to_dict(self) -> dict[str, float]:
        """Return precision, recall, F1 and the three counts."""
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **self._asdict()}
