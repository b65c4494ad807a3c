"""Corpus metrics in fairseq's logs: counts are summed over batches and ranks, and then scored.

Only Python numbers are logged, since logged values are saved in checkpoints.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fairseq.logging import metrics

from gcn_nmt.tasks.metric import Counts, Metric

_PREFIX = "_count_"  # fairseq prints no name that starts with an underscore


def to_logging_output(counts: Counts) -> dict[str, int]:
    """Return `counts` as entries of a validation step's logging output."""
    return {_PREFIX + name: int(count) for name, count in counts.items()}


def log_scores(logging_outputs: Sequence[Mapping[str, Any]], metric: Metric) -> None:
    """Sum the counts in `logging_outputs`, if they have any, and log the scores of `metric`."""
    keys = [key for key in logging_outputs[0] if key.startswith(_PREFIX)] if logging_outputs else []
    if not keys:
        return
    counts = {}
    for key in keys:
        count = int(sum(logging_output[key] for logging_output in logging_outputs))
        metrics.log_scalar_sum(key, count)
        counts[key.removeprefix(_PREFIX)] = count

    def derive_score(score_name: str, meters: Any) -> float:
        totals = {name: meters[_PREFIX + name].sum for name in counts}
        return round(metric.compute_scores(totals)[score_name], 2)

    for score_name in metric.compute_scores(counts):
        metrics.log_derived(score_name, partial(derive_score, score_name))
