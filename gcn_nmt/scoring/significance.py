"""A significance test for the difference between two systems, each trained with several seeds.

The gain, which is the difference between the systems' mean scores, has two sources of error:

- The test set is a sample. A paired bootstrap estimates the covariance of the runs' scores. The
  part that runs of one system share does not shrink with more seeds, and is modeled as normal.
- The seeds are a sample. Their variance is estimated from few runs, so this error is modeled by
  Student's t distribution, with the degrees of freedom of Welch and Satterthwaite.

The p-value is the two-sided tail probability of the sum of both errors. Resampling the runs instead
would understate their variance, and so would one t distribution for the summed variances.
A confidence interval has the quantiles of the same distribution.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, softmax

type Counts = NDArray[np.float64]
"""The sufficient statistics of one run, [examples, statistics]. Their sum determines the score."""
type ScoreFunction = Callable[[list[Any]], float]
"""Computes a score from `Counts` that were summed over the examples."""

RESAMPLE_COUNT = 1000
SIGNIFICANCE_LEVEL = 0.05
# The integration grid for log(estimated variance / true variance).
_LOG_VARIANCE_RATIOS = np.linspace(-30, 5, 1000)
_BISECTION_STEP_COUNT = 64


class Interval(NamedTuple):
    """A confidence interval, whose level is 1 - `SIGNIFICANCE_LEVEL`."""

    low: float
    high: float


class _ErrorDistribution(NamedTuple):
    """A mixture of normal distributions with a mean of zero."""

    variances: NDArray[np.float64]
    probabilities: NDArray[np.float64]

    @property
    def standard_errors(self) -> NDArray[np.float64]:
        return np.sqrt(np.maximum(self.variances, np.finfo(float).eps))

    def compute_tail_probability(self, error: float) -> float:
        """Return the probability of an absolute error above `error`."""
        return float(2 * ndtr(-error / self.standard_errors) @ self.probabilities)

    def compute_interval(self, estimate: float) -> Interval:
        """Return the values that differ from `estimate` by no significant error."""
        lower_margin = 0.0
        margin = float(-ndtri(SIGNIFICANCE_LEVEL / 2) * np.sqrt(self.variances.max()))
        for _ in range(_BISECTION_STEP_COUNT):
            midpoint = (lower_margin + margin) / 2
            if self.compute_tail_probability(midpoint) > SIGNIFICANCE_LEVEL:
                lower_margin = midpoint
            else:
                margin = midpoint
        return Interval(estimate - margin, estimate + margin)


class _SeedError(NamedTuple):
    """The variance that seeds add to a gain or to a mean."""

    variance: float
    degrees_of_freedom: float


@dataclass(frozen=True)
class SystemScores:
    """The scores of the runs of one system.

    Attributes:
        counts: The statistics of each run.
        scores: Each run's score on the test set, [runs].
        resampled_scores: Each run's score on each bootstrap sample, [runs, resamples].
    """

    counts: Sequence[Counts]
    scores: NDArray[np.float64]
    resampled_scores: NDArray[np.float64]

    @classmethod
    def from_counts(
        cls, score: ScoreFunction, counts: Sequence[Counts], resample_count: int = RESAMPLE_COUNT
    ) -> Self:
        """Score and bootstrap the runs. The samples depend only on the number of examples, so all
        systems get the same ones, which makes the test paired.

        Args:
            score: The metric.
            counts: The statistics of each run.
            resample_count: The number of bootstrap samples.
        """
        example_count = len(counts[0])
        generator = np.random.default_rng(0)
        resampled_scores = np.empty((len(counts), resample_count))
        for sample_index in range(resample_count):
            indices = generator.integers(example_count, size=example_count)
            weights = np.bincount(indices, minlength=example_count).astype(float)
            for run_index, run_counts in enumerate(counts):
                resampled_scores[run_index, sample_index] = score((weights @ run_counts).tolist())
        scores = [score(run_counts.sum(0).tolist()) for run_counts in counts]
        return cls(counts, np.array(scores), resampled_scores)

    @property
    def run_count(self) -> int:
        return len(self.scores)

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def residual_variance(self) -> float:
        """The variance between equally good runs that make their errors on different examples."""
        deviations = self.resampled_scores - self.resampled_scores.mean(1, keepdims=True)
        return float(deviations.var(0, ddof=1).mean())


def compute_p_value(baseline: SystemScores, system: SystemScores) -> float:
    """Return the two-sided p-value of the hypothesis that both systems have the same mean score.

    A system with one run is assumed to vary between seeds as the other does. If both have one run,
    the p-value covers only the sampling of the test set.
    """
    gain = abs(system.mean - baseline.mean)
    p_value = _estimate_gain_error(baseline, system).compute_tail_probability(gain)
    return min(max(p_value, _compute_minimum_p_value(baseline, system)), 1.0)


def compute_gain_interval(baseline: SystemScores, system: SystemScores) -> Interval:
    """Return the confidence interval of the mean of `system` minus that of `baseline`."""
    return _estimate_gain_error(baseline, system).compute_interval(system.mean - baseline.mean)


def compute_mean_interval(system: SystemScores) -> Interval:
    """Return the confidence interval of the mean. With one run, it covers only the test set."""
    bootstrap_variance = float(system.resampled_scores.mean(0).var(ddof=1))
    error = _ErrorDistribution(np.array([bootstrap_variance]), np.ones(1))
    if system.run_count > 1:
        seed_variance = float(system.scores.var(ddof=1)) / system.run_count
        seed_error = _SeedError(seed_variance, system.run_count - 1)
        residual_variance = system.residual_variance / system.run_count
        error = _combine_errors(bootstrap_variance, residual_variance, seed_error)
    return error.compute_interval(system.mean)


def adjust_p_values(p_values: Sequence[float]) -> list[float]:
    """Correct `p_values` for their number, by the step-down method of Holm (1979)."""
    order = np.argsort(p_values)
    remaining_counts = np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * remaining_counts)
    return np.minimum(adjusted, 1).tolist()


def _estimate_gain_error(baseline: SystemScores, system: SystemScores) -> _ErrorDistribution:
    resampled_gains = system.resampled_scores.mean(0) - baseline.resampled_scores.mean(0)
    bootstrap_variance = float(resampled_gains.var(ddof=1))
    replicated = [scores for scores in (baseline, system) if scores.run_count > 1]
    if not replicated:
        return _ErrorDistribution(np.array([bootstrap_variance]), np.ones(1))
    residual_variance = (
        replicated[0].residual_variance / baseline.run_count
        + replicated[-1].residual_variance / system.run_count
    )
    seed_error = _estimate_seed_error(baseline, system)
    return _combine_errors(bootstrap_variance, residual_variance, seed_error)


def _combine_errors(
    bootstrap_variance: float, residual_variance: float, seed_error: _SeedError
) -> _ErrorDistribution:
    """Return the distribution of the sum of the test set's error and the seeds' error."""
    # The residual variance is part of both estimates, and is counted once. Since the bootstrap
    # measures it precisely, it is also a lower bound on the variance between seeds.
    shared_variance = max(bootstrap_variance - residual_variance, 0.0)
    # A t-distributed error is a normal one whose variance is divided by chi-squared / df.
    ratios = np.exp(_LOG_VARIANCE_RATIOS)
    probabilities = softmax(seed_error.degrees_of_freedom / 2 * (_LOG_VARIANCE_RATIOS - ratios))
    variances = shared_variance + np.maximum(seed_error.variance / ratios, residual_variance)
    return _ErrorDistribution(variances, probabilities)


def _estimate_seed_error(baseline: SystemScores, system: SystemScores) -> _SeedError:
    """Estimate the variance of the gain over seeds. One of the systems has two runs or more."""
    if min(baseline.run_count, system.run_count) == 1:
        replicated = baseline if baseline.run_count > 1 else system
        variance = replicated.scores.var(ddof=1) * (1 + 1 / replicated.run_count)
        return _SeedError(float(variance), replicated.run_count - 1)
    run_counts = np.array([baseline.run_count, system.run_count])
    variances = np.array([baseline.scores.var(ddof=1), system.scores.var(ddof=1)]) / run_counts
    if not variances.any():
        return _SeedError(0.0, float(run_counts.sum() - 2))
    degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (run_counts - 1)).sum()
    return _SeedError(float(variances.sum()), float(degrees_of_freedom))


def _compute_minimum_p_value(baseline: SystemScores, system: SystemScores) -> float:
    """Return the smallest p-value that a paired permutation test could give.

    The bootstrap understates the variance if the systems differ on only a few examples.
    """
    differs = ~np.isclose(np.mean(baseline.counts, axis=0), np.mean(system.counts, axis=0))
    differing_example_count = int(differs.any(1).sum())
    return 2.0 ** (1 - differing_example_count)
