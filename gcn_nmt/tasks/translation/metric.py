"""sacreBLEU as a validation metric."""

from collections.abc import Sequence

from gcn_nmt.scoring.bleu import compute_bleu, count_bleu_statistics
from gcn_nmt.tasks.metric import Counts, Metric

_ORDERS = range(1, 5)
_STATISTICS = (
    "hypothesis_length",
    "reference_length",
    *(f"matching_{order}grams" for order in _ORDERS),
    *(f"total_{order}grams" for order in _ORDERS),
)


class BleuMetric(Metric):
    """References and answers are plain text."""

    primary_score = "bleu"

    def count(self, references: Sequence[str], answers: Sequence[str]) -> Counts:
        return dict(zip(_STATISTICS, count_bleu_statistics(answers, references), strict=True))

    def compute_scores(self, counts: Counts) -> dict[str, float]:
        return {"bleu": compute_bleu([counts[name] for name in _STATISTICS])}
