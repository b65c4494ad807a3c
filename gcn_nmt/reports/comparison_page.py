"""A comparison as a self-contained HTML page, and its plots as PDF files."""

__lazy_modules__ = ["gcn_nmt.reports.plots"]

from collections.abc import Callable, Sequence
from pathlib import Path

from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.reports.breakdowns import compute_breakdowns
from gcn_nmt.reports.comparison import Comparison
from gcn_nmt.reports.comparison_tables import build_tables
from gcn_nmt.reports.differences import Segment, mark_differences
from gcn_nmt.reports.plots import render_svg_plots, write_pdf_plots
from gcn_nmt.reports.templates import TEMPLATES

_MAX_EXAMPLE_COUNT = 20


def render_comparison_page(
    comparison: Comparison,
    annotate: Callable[[list[Sentence]], Sequence[Sentence]] = list,
    parsed_sources: Sequence[Sentence | None] | None = None,
) -> str:
    """Return a page with the tables, the plots, and the most influential examples.

    Args:
        comparison: The systems.
        annotate: Adds graphs to the source sentences. It receives only those that are shown.
        parsed_sources: As for `compute_breakdowns`.
    """
    example_indices = comparison.find_influential_examples(_MAX_EXAMPLE_COUNT)
    sources = {}
    for index in example_indices:
        source = comparison.evaluation.sources[index]
        if source is not None:
            sources[index] = source
    images = [sentence.to_svg() for sentence in annotate(list(sources.values()))]
    breakdowns = compute_breakdowns(comparison, parsed_sources)
    return TEMPLATES.get_template("comparison.html").render(
        comparison=comparison,
        tables=build_tables(comparison),
        breakdowns=breakdowns,
        plots=render_svg_plots(comparison, breakdowns),
        outputs={index: _mark_outputs(comparison, index) for index in example_indices},
        images=dict(zip(sources, images, strict=True)),
    )


def write_plots(
    comparison: Comparison,
    output_directory: Path,
    parsed_sources: Sequence[Sentence | None] | None = None,
) -> None:
    """Write the plots of the page as PDF. `parsed_sources` is as for `compute_breakdowns`."""
    write_pdf_plots(comparison, compute_breakdowns(comparison, parsed_sources), output_directory)


def _mark_outputs(comparison: Comparison, example_index: int) -> dict[str, list[list[Segment]]]:
    """Mark each run's output against that of the first system's run with the same index.

    The first system is marked against the second.
    """
    first_runs, second_runs, *_ = comparison.systems.values()
    outputs: dict[str, list[list[Segment]]] = {}
    for name, runs in comparison.systems.items():
        other_runs = first_runs if outputs else second_runs
        outputs[name] = []
        for run_index, run in enumerate(runs):
            other_text = other_runs[run_index % len(other_runs)].texts[example_index]
            outputs[name].append(mark_differences(run.texts[example_index], other_text))
    return outputs
