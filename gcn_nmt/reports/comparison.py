"""A comparison of several systems, each trained with several seeds, against the first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple, Self

import numpy as np

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.reports.evaluators import evaluate_files
from gcn_nmt.reports.training_records import TrainingRecord
from gcn_nmt.scoring.evaluation import EvaluationResult, Metric, Run
from gcn_nmt.scoring.significance import (
    Interval,
    SystemScores,
    adjust_p_values,
    compute_gain_interval,
    compute_mean_interval,
    compute_p_value,
)

_MIN_PRINTED_P_VALUE = 0.001


class SystemSummary(NamedTuple):
    """One system under one metric. The field names are the keys of the JSON output.

    Attributes:
        system: The name of the system.
        scores: The score of each run.
        mean: The mean of `scores`.
        spread: The standard deviation of `scores`, or None for a single run.
        gain: The difference from the first system's mean, or None for the first system.
        p: The two-sided p-value of `gain`.
        p_holm: `p`, corrected for the number of systems that are compared with the first.
        ci: The confidence interval of `mean`.
        gain_ci: The confidence interval of `gain`.
    """

    system: str
    scores: list[float]
    mean: float
    spread: float | None
    gain: float | None
    p: float | None
    p_holm: float | None
    ci: Interval
    gain_ci: Interval | None


class TrainingCost(NamedTuple):
    """A system's parameter count and mean time per run, if known. The names are JSON keys."""

    parameters: int | None
    training_seconds: float | None


@dataclass(frozen=True)
class Comparison:
    """The runs of each system on one test set. The first of `systems` is the baseline."""

    evaluation: EvaluationResult
    systems: Mapping[str, Sequence[Run]]
    training_records: Mapping[str, Sequence[TrainingRecord]] = field(default_factory=dict)

    @classmethod
    def from_paths(
        cls,
        task: str,
        gold: Path,
        systems: Mapping[str, Sequence[Path]],
        sources: Sequence[Sentence] | None = None,
        **options: Any,
    ) -> Self:
        """Evaluate the output files of each system.

        Args:
            task: The task's name in commands, such as `translation`, `relations` or `roles`.
            gold: The gold annotations or references.
            systems: The output file of each run, by the name of the system.
            sources: The input of each example, if `gold` does not contain it.
            options: Keyword arguments for the task's evaluator.
        """
        if len(systems) < 2 or not all(systems.values()):
            raise InputError("specify --system twice or more, each with a name and output files")
        all_paths: list[Path] = []
        for name, paths in systems.items():
            if len({path.resolve() for path in paths}) < len(paths):
                raise InputError(f"--system {name!r} lists one file twice; specify each run once")
            all_paths.extend(paths)
        evaluation = evaluate_files(task, gold, all_paths, **options)
        if sources is not None:
            evaluation = _replace_sources(evaluation, sources)
        runs = {}
        for name, paths in systems.items():
            runs[name] = [evaluation.runs[path] for path in paths]
        return cls(evaluation, runs)

    @cached_property
    def system_scores(self) -> dict[str, SystemScores]:
        """The primary metric's scores and bootstrap samples for each system."""
        return self._score_systems(self.evaluation.metrics[0])

    @cached_property
    def summaries(self) -> dict[str, list[SystemSummary]]:
        """The summary of each system, by the name of the metric. The primary metric is first."""
        summaries = {self.evaluation.metric: _summarize_systems(self.system_scores)}
        for metric in self.evaluation.other_metrics:
            summaries[metric.name] = _summarize_systems(self._score_systems(metric))
        return summaries

    @cached_property
    def costs(self) -> dict[str, TrainingCost]:
        """The size and the training time of each system."""
        costs = {}
        for name in self.systems:
            records = self.training_records.get(name, ())
            sizes = [record.parameter_count for record in records if record.parameter_count]
            times = [record.seconds for record in records if record.seconds is not None]
            costs[name] = TrainingCost(max(sizes, default=None), fmean(times) if times else None)
        return costs

    def list_curve_names(self) -> list[str]:
        """Return the name of each learning curve that any run has."""
        records = chain.from_iterable(self.training_records.values())
        return sorted({name for record in records for name in record.curves})

    def find_influential_examples(self, max_count: int) -> list[int]:
        """Return up to `max_count` indices of examples on which the runs disagree, ordered by how
        much the removal of the example changes the difference between two systems.
        """
        score_changes = []  # [systems, examples]
        for name, runs in self.systems.items():
            leave_one_out_scores = []
            for run in runs:
                totals = run.counts.sum(0) - run.counts
                leave_one_out_scores.append(list(map(self.evaluation.score, totals.tolist())))
            score_changes.append(np.mean(leave_one_out_scores, 0) - self.system_scores[name].mean)
        ranked_indices = np.argsort(-np.ptp(score_changes, axis=0), kind="stable").tolist()
        texts_by_run = [run.texts for run in chain.from_iterable(self.systems.values())]
        runs_disagree = [len(set(texts)) > 1 for texts in zip(*texts_by_run, strict=True)]
        return [index for index in ranked_indices if runs_disagree[index]][:max_count]

    def list_notes(self) -> list[str]:
        """Return the lines that follow the table."""
        notes = [self.evaluation.description] if self.evaluation.description else []
        for name, _, signature in self.evaluation.metrics:
            if signature:
                notes.append(f"{name} signature: {signature}")
        baseline_runs, *other_runs = self.systems.values()
        if len(baseline_runs) == 1 and any(len(runs) == 1 for runs in other_runs):
            notes.append("Between systems with one run each, p ignores the variance between seeds.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON output."""
        metrics = {}
        for name, _, signature in self.evaluation.metrics:
            rows = [row._asdict() for row in self.summaries[name]]
            metrics[name] = {"signature": signature or None, "systems": rows}
        primary_rows = self.summaries[self.evaluation.metric]
        return {
            "metric": self.evaluation.metric,
            **self.evaluation.settings,
            "systems": [row._asdict() | self.costs[row.system]._asdict() for row in primary_rows],
            "metrics": metrics,
        }

    def _score_systems(self, metric: Metric) -> dict[str, SystemScores]:
        scores = {}
        for name, runs in self.systems.items():
            counts = [run.other_counts.get(metric.name, run.counts) for run in runs]
            scores[name] = SystemScores.from_counts(metric.score, counts)
        return scores


def _summarize_systems(systems: Mapping[str, SystemScores]) -> list[SystemSummary]:
    baseline, *other_systems = systems.values()
    p_values = [compute_p_value(baseline, system) for system in other_systems]
    tests = [(None, None), *zip(p_values, adjust_p_values(p_values), strict=True)]
    rows = []
    for (name, system), (p_value, adjusted_p_value) in zip(systems.items(), tests, strict=True):
        scores = system.scores.tolist()
        is_baseline = system is baseline
        summary = SystemSummary(
            system=name,
            scores=scores,
            mean=system.mean,
            spread=stdev(scores) if len(scores) > 1 else None,
            gain=None if is_baseline else system.mean - baseline.mean,
            p=p_value,
            p_holm=adjusted_p_value,
            ci=compute_mean_interval(system),
            gain_ci=None if is_baseline else compute_gain_interval(baseline, system),
        )
        rows.append(summary)
    return rows


def format_p_value(p_value: float) -> str:
    """Format `p_value` with three decimals, and never as zero."""
    return f"<{_MIN_PRINTED_P_VALUE}" if p_value < _MIN_PRINTED_P_VALUE else f"{p_value:.3f}"


def _replace_sources(evaluation: EvaluationResult, sources: Sequence[Sentence]) -> EvaluationResult:
    """Add `sources` to `evaluation`. Blank lines at the end of either file are allowed."""
    example_count = len(evaluation.gold)
    has_extra_sources = any(source.words for source in sources[example_count:])
    if has_extra_sources or any(evaluation.gold[len(sources) :]):
        raise InputError(
            f"--source has {len(sources):,} lines and --gold has {example_count:,}; "
            "expected one source for each reference"
        )
    padded_sources = [*sources, *evaluation.sources[len(sources) :]]
    return replace(evaluation, sources=padded_sources[:example_count])
