"""The result of a study: a comparison, with a verdict on each variant that reads a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, Self

from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.reports.comparison import Comparison, format_p_value
from gcn_nmt.scoring.evaluation import Run
from gcn_nmt.scoring.significance import SIGNIFICANCE_LEVEL, adjust_p_values, compute_p_value


class Verdict(NamedTuple):
    """A variant against the best baseline. The field names are the keys of the JSON output.

    Attributes:
        system: The variant that reads a graph.
        baselines: The variants that read no graph or a control graph.
        best_baseline: The baseline with the highest mean score.
        gain: The mean score of `system` minus that of `best_baseline`.
        p: The two-sided p-value of `gain`.
        significant: Whether `system` is significantly better than every baseline, which needs
            several seeds. A conjunction of tests needs no correction for multiple comparisons.
        p_holm: The largest p-value against any baseline, corrected for the number of verdicts.
    """

    system: str
    baselines: list[str]
    best_baseline: str
    gain: float
    p: float
    significant: bool
    p_holm: float


class SwapResult(NamedTuple):
    """A variant's scores when its graphs are replaced by random ones at test time.

    Attributes:
        system: The variant.
        scores: The score of each run with random graphs.
        mean: The mean of `scores`.
        loss: The mean score with the true graphs minus `mean`.
    """

    system: str
    scores: list[float]
    mean: float
    loss: float


@dataclass(frozen=True)
class StudyComparison(Comparison):
    """A comparison that knows which systems read the true graphs.

    Attributes:
        baselines: The systems that read no graph or a control graph.
        swapped_runs: For other systems, the outputs of their models on random graphs.
    """

    baselines: Sequence[str] = ()
    swapped_runs: Mapping[str, Sequence[Run]] = field(default_factory=dict)

    @classmethod
    def from_study_paths(
        cls,
        task: str,
        gold: Path,
        systems: Mapping[str, Sequence[Path]],
        baselines: Sequence[str],
        swapped_systems: Mapping[str, Sequence[Path]],
        sources: Sequence[Sentence] | None = None,
    ) -> Self:
        """Evaluate the output files of a study.

        Args:
            task: The task's name in commands.
            gold: The gold annotations or references.
            systems: The output file of each run, by the name of the variant.
            baselines: The variants that read no graph or a control graph.
            swapped_systems: For other variants, the output file of each run on random graphs.
            sources: The input of each example, if `gold` does not contain it.
        """
        all_systems = dict(systems)
        all_systems |= {f"{name} (swapped)": paths for name, paths in swapped_systems.items()}
        comparison = Comparison.from_paths(task, gold, all_systems, sources)
        runs = {name: comparison.systems[name] for name in systems}
        swapped_runs = {name: comparison.systems[f"{name} (swapped)"] for name in swapped_systems}
        return cls(comparison.evaluation, runs, baselines=baselines, swapped_runs=swapped_runs)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """The verdict on each system that is not a baseline, if there is a baseline."""
        if not self.baselines:
            return []
        names = [name for name in self.systems if name not in self.baselines]
        verdicts = list(map(self._compute_verdict, names))
        p_values = adjust_p_values([verdict.p_holm for verdict in verdicts])
        return [
            verdict._replace(p_holm=p_value)
            for verdict, p_value in zip(verdicts, p_values, strict=True)
        ]

    @cached_property
    def swaps(self) -> list[SwapResult]:
        """The result of each system in `swapped_runs`."""
        results = []
        for name, runs in self.swapped_runs.items():
            scores = [self.evaluation.score(run.counts.sum(0).tolist()) for run in runs]
            loss = self.system_scores[name].mean - fmean(scores)
            results.append(SwapResult(name, scores, fmean(scores), loss))
        return results

    def list_notes(self) -> list[str]:
        notes = super().list_notes()
        notes.extend(map(self._describe_verdict, self.verdicts))
        notes.extend(map(self._describe_swap, self.swaps))
        return notes

    def to_dict(self) -> dict[str, Any]:
        return {
            **super().to_dict(),
            "verdicts": [verdict._asdict() for verdict in self.verdicts],
            "swaps": [swap._asdict() for swap in self.swaps],
        }

    def _compute_verdict(self, name: str) -> Verdict:
        """Return the verdict on the system `name` as if it were the only one."""
        scores = self.system_scores
        best_baseline = max(self.baselines, key=lambda baseline: scores[baseline].mean)
        gain = scores[name].mean - scores[best_baseline].mean
        p_values = {
            baseline: compute_p_value(scores[baseline], scores[name]) for baseline in self.baselines
        }
        beats_every_baseline = gain > 0 and max(p_values.values()) < SIGNIFICANCE_LEVEL
        return Verdict(
            system=name,
            baselines=list(self.baselines),
            best_baseline=best_baseline,
            gain=gain,
            p=p_values[best_baseline],
            significant=beats_every_baseline and scores[name].run_count > 1,
            p_holm=max(p_values.values()),
        )

    def _describe_verdict(self, verdict: Verdict) -> str:
        if verdict.significant and verdict.p_holm >= SIGNIFICANCE_LEVEL:
            conclusion = (
                "the gain is significant alone, but not after Holm's correction for "
                f"{len(self.verdicts)} variants"
            )
        elif verdict.significant:
            conclusion = "the gain is significant"
        elif verdict.gain <= 0:
            conclusion = "the graph gives no gain"
        elif len(self.systems[verdict.system]) == 1:
            conclusion = "a conclusion needs --seeds 2 or more"
        elif verdict.p < SIGNIFICANCE_LEVEL:
            conclusion = "the gain is not significant against every baseline"
        else:
            conclusion = "the gain is not significant"
        baseline = verdict.best_baseline
        if len(verdict.baselines) > 1:
            baseline += f", the best of {', '.join(verdict.baselines)}"
        return (
            f"Verdict: {verdict.system} scores {verdict.gain:+.2f} {self.evaluation.metric} "
            f"against {baseline} (p {format_p_value(verdict.p)}); {conclusion}."
        )

    def _describe_swap(self, swap: SwapResult) -> str:
        return (
            f"With its graphs swapped for random ones at test time, {swap.system} scores "
            f"{swap.mean:.2f} {self.evaluation.metric}, a loss of {swap.loss:.2f}."
        )
