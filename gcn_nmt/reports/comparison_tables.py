"""A comparison as text, Markdown, JSON, CSV or LaTeX."""

import json
from collections.abc import Sequence

from gcn_nmt.reports.comparison import Comparison, SystemSummary, format_p_value
from gcn_nmt.reports.tables import (
    Table,
    escape_latex,
    escape_markdown,
    format_csv_table,
    format_latex_table,
    format_markdown_table,
    format_text_table,
)
from gcn_nmt.scoring.significance import SIGNIFICANCE_LEVEL, Interval

_CSV_COLUMNS = """system metric runs mean stdev ci_low ci_high gain gain_ci_low gain_ci_high p
    p_holm parameters training_seconds signature""".split()
_INTERVAL_TITLE = f"{1 - SIGNIFICANCE_LEVEL:.0%} CI"
_NO_INTERVAL = (None, None)


def format_comparison(comparison: Comparison, output_format: str) -> str:
    """Return `comparison` as `text`, `markdown`, `json`, `csv` or `latex`."""
    if output_format == "json":
        return json.dumps(comparison.to_dict(), indent=1)
    if output_format == "csv":
        return _format_csv(comparison)
    if output_format == "latex":
        return _format_latex(comparison)
    tables = build_tables(comparison)
    notes = comparison.list_notes()
    if output_format == "markdown":
        return "\n\n".join([*map(format_markdown_table, tables), *map(escape_markdown, notes)])
    return "\n\n".join([*map(format_text_table, tables), "\n".join(notes)]).rstrip()


def build_tables(comparison: Comparison) -> list[Table]:
    """Return a table for each metric, and one of the systems' costs if any is known."""
    tables = [_build_metric_table(metric, rows) for metric, rows in comparison.summaries.items()]
    cost_table = _build_cost_table(comparison)
    return [*tables, cost_table] if len(cost_table[0]) > 1 else tables


def _build_metric_table(metric: str, rows: Sequence[SystemSummary]) -> Table:
    table = [
        ["system", "runs", metric, "stdev", _INTERVAL_TITLE, "gain", _INTERVAL_TITLE, "p", "Holm p"]
    ]
    for row in rows:
        cells = [
            _format_name(row.system),
            str(len(row.scores)),
            f"{row.mean:.2f}",
            "" if row.spread is None else f"{row.spread:.2f}",
            _format_interval(row.ci, "z.2f"),
            "" if row.gain is None else f"{row.gain:+z.2f}",
            "" if row.gain_ci is None else _format_interval(row.gain_ci, "+z.2f"),
            "" if row.p is None else format_p_value(row.p),
            "" if row.p_holm is None else format_p_value(row.p_holm),
        ]
        table.append(cells)
    return table


def _build_cost_table(comparison: Comparison) -> Table:
    """Return the names, the parameter counts and the times, without a column that is empty."""
    costs = comparison.costs.values()
    columns = [
        ["system", *map(_format_name, comparison.systems)],
        ["parameters", *(f"{cost.parameters:,}" if cost.parameters else "" for cost in costs)],
        ["training time", *(_format_duration(cost.training_seconds) for cost in costs)],
    ]
    names, *cost_columns = columns
    known_columns = [column for column in cost_columns if any(column[1:])]
    return list(zip(names, *known_columns, strict=True))


def _format_name(name: str) -> str:
    return " ".join(name.split())


def _format_interval(interval: Interval, number_format: str) -> str:
    return f"[{interval.low:{number_format}}, {interval.high:{number_format}}]"


def _format_duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, remaining_seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{remaining_seconds:02}"


def _format_csv(comparison: Comparison) -> str:
    table: list[Sequence[str | float | None]] = [_CSV_COLUMNS]
    for metric in comparison.evaluation.metrics:
        for row in comparison.summaries[metric.name]:
            score_cells = [len(row.scores), row.mean, row.spread, *row.ci]
            gain_cells = [row.gain, *(row.gain_ci or _NO_INTERVAL), row.p, row.p_holm]
            cost = comparison.costs[row.system]
            table.append(
                [row.system, metric.name, *score_cells, *gain_cells, *cost, metric.signature]
            )
    return format_csv_table(table)


def _format_latex(comparison: Comparison) -> str:
    """Return a table of all scores, a table of the statistics, and the notes as comments."""
    baseline_name = escape_latex(next(iter(comparison.systems)))
    score_table = []
    for row_index, (name, *cost_cells) in enumerate(_build_cost_table(comparison)):
        score_cells = [
            _format_latex_score(rows[row_index - 1]) if row_index else escape_latex(metric)
            for metric, rows in comparison.summaries.items()
        ]
        score_table.append([escape_latex(name), *score_cells, *map(escape_latex, cost_cells)])
    score_caption = (
        r"Mean $\pm$ standard deviation over the runs. $\dagger$: differs from "
        f"{baseline_name} with $p < {SIGNIFICANCE_LEVEL}$ after Holm's correction."
    )

    statistics_tables = []
    for metric, rows in comparison.summaries.items():
        header, *body = _build_metric_table(metric, rows)
        table = [list(map(escape_latex, header))]
        for name, *cells in body:
            table.append([escape_latex(name), *map(_format_latex_number, cells)])
        statistics_tables.append(table)
    statistics_caption = f"Confidence intervals, and two-sided tests against {baseline_name}."

    blocks = [
        r"% Requires \usepackage{booktabs}",
        format_latex_table([score_table], score_caption),
        format_latex_table(statistics_tables, statistics_caption, "table*"),
        *(f"% {_format_name(note)}" for note in comparison.list_notes()),
    ]
    return "\n".join(blocks)


def _format_latex_score(row: SystemSummary) -> str:
    is_significant = row.p_holm is not None and row.p_holm < SIGNIFICANCE_LEVEL
    deviation = "" if row.spread is None else rf" \pm {row.spread:.2f}"
    marker = r"\rlap{$^\dagger$}" if is_significant else ""
    return f"${row.mean:.2f}{deviation}${marker}"


def _format_latex_number(text: str) -> str:
    return f"${text}$" if text else ""
