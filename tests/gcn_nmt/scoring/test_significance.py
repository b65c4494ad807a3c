import numpy as np
import pytest
from scipy import stats

from gcn_nmt.scoring.significance import (
    SystemScores,
    adjust_p_values,
    compute_gain_interval,
    compute_mean_interval,
    compute_p_value,
)

EXAMPLE_COUNT = 400


def compute_accuracy(counts):
    return 100 * counts[0] / counts[1]


def build_system(*correct_indices, example_count=EXAMPLE_COUNT):
    """Return a system with one run for each collection of correctly classified examples."""
    counts = []
    for indices in correct_indices:
        is_correct = np.isin(np.arange(example_count), indices)
        counts.append(np.column_stack([is_correct, np.ones(example_count)]))
    return SystemScores.from_counts(compute_accuracy, counts)


def simulate_systems(seed_counts, seed_deviations, true_gain, trial_count):
    """Yield the two systems of each synthetic experiment.

    Each trial draws a new test set and new runs. A run's score on an example is the sum of
    independent effects of the seed, of the system on that example, and of the run on that example.
    """
    generator = np.random.default_rng(1)
    example_count = 100
    weights = generator.multinomial(example_count, [1 / example_count] * example_count, 300)
    for _ in range(trial_count):
        systems = []
        for mean, seed_count, deviation in zip(
            (0, true_gain), seed_counts, seed_deviations, strict=True
        ):
            seed_effects = generator.normal(mean, deviation, (seed_count, 1))
            system_effects = generator.normal(0, 3, example_count)
            run_effects = generator.normal(0, 4, (seed_count, example_count))
            scores = seed_effects + system_effects + run_effects
            resampled_scores = scores @ weights.T / example_count
            systems.append(SystemScores(scores[..., None], scores.mean(1), resampled_scores))
        yield systems


def simulate_rejection_rate(seed_counts, seed_deviations, true_gain=0.0, trial_count=600):
    """Return the fraction of synthetic experiments with p < 0.05."""
    trials = simulate_systems(seed_counts, seed_deviations, true_gain, trial_count)
    return np.mean([compute_p_value(*systems) < 0.05 for systems in trials])


def simulate_coverage(seed_count, trial_count=200):
    """Return the fractions of the intervals of a mean and of a gain that contain the true value."""
    is_covered = []
    for baseline, system in simulate_systems([seed_count] * 2, (1.5, 1.5), 5, trial_count):
        intervals = [compute_mean_interval(system), compute_gain_interval(baseline, system)]
        is_covered.append([low <= 5 <= high for low, high in intervals])
    return np.mean(is_covered, axis=0).tolist()


def test_intervals_cover_the_true_values():
    assert simulate_coverage(3) == pytest.approx([0.96, 0.96], abs=0.035)


def test_gain_interval_excludes_zero_if_and_only_if_the_gain_is_significant():
    for baseline, system in simulate_systems((3, 3), (1.5, 1.5), 4, 40):
        low, high = compute_gain_interval(baseline, system)
        assert (low <= 0 <= high) == (compute_p_value(baseline, system) >= 0.05)


def test_holm_correction_multiplies_by_the_remaining_count_and_keeps_the_order():
    actual = adjust_p_values([0.04, 0.01, 0.03, 0.005, 0.9, 0.6])
    assert actual == pytest.approx([0.12, 0.05, 0.12, 0.03, 1, 1])
    assert adjust_p_values([]) == []


@pytest.mark.parametrize("seed_counts", [(2, 2), (3, 3), (4, 4), (5, 5), (2, 5), (1, 3)])
def test_p_value_has_at_most_five_percent_false_positives(seed_counts):
    assert simulate_rejection_rate(seed_counts, (1.5, 1.5)) <= 0.05


def test_p_value_detects_a_true_gain():
    assert simulate_rejection_rate((3, 3), (1.5, 1.5), true_gain=6, trial_count=200) > 0.75
    assert simulate_rejection_rate((5, 5), (0, 0), true_gain=2, trial_count=200) > 0.85


def test_p_value_equals_welchs_test_if_only_the_seeds_vary():
    scores = [np.array([20.0, 21.5, 19.0]), np.array([23.0, 22.5, 26.0, 24.0])]
    systems = []
    for run_scores in scores:
        constant_scores = np.repeat(run_scores[:, None], 50, axis=1)
        systems.append(SystemScores(constant_scores[..., None], run_scores, constant_scores))
    expected = stats.ttest_ind(*scores, equal_var=False).pvalue
    assert compute_p_value(*systems) == pytest.approx(expected, rel=0.01)


def test_p_value_of_single_runs_matches_the_normal_approximation():
    """With 30 wins and 15 losses, z = 15 / sqrt(45 - 15 ** 2 / 400) = 2.25, and p = 0.024."""
    baseline = build_system(range(200))
    system = build_system(range(15, 230))
    assert compute_p_value(baseline, baseline) == 1
    assert compute_p_value(baseline, system) == pytest.approx(0.024, abs=0.008)
    assert compute_p_value(system, baseline) == pytest.approx(compute_p_value(baseline, system))


def test_p_value_is_large_if_one_seed_makes_the_gain():
    baseline = build_system(*[range(200)] * 3)
    assert compute_p_value(baseline, build_system(*[range(220)] * 3)) < 0.01
    assert compute_p_value(baseline, build_system(range(190), range(200), range(270))) > 0.1


def test_p_value_on_three_examples_is_that_of_the_sign_test():
    baseline = build_system([], example_count=3)
    system = build_system(range(3), example_count=3)
    assert compute_p_value(baseline, system) == 0.25
