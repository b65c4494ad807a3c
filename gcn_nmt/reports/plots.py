"""The plots of a comparison. Importing matplotlib is slow, so import this module lazily."""

import io
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from gcn_nmt.graphs.drawing import INVALID_XML_CHARACTER
from gcn_nmt.io.atomic_write import write_atomically
from gcn_nmt.reports.breakdowns import Breakdown
from gcn_nmt.reports.comparison import Comparison

logger = logging.getLogger(__name__)

_SETTINGS: dict[str, Any] = {
    "figure.figsize": (4.4, 3.2),
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "text.parse_math": False,  # a name may contain $
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",  # the browser draws the text
    "svg.hashsalt": "gcn-nmt",  # makes the ids reproducible
}
# Okabe and Ito's colors, which are distinct with color blindness. The markers serve in grayscale.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^v*PX"
_MAX_MARKERS_PER_CURVE = 12
_LEGEND_WIDTH = 52  # in characters
_LEGEND_KEY_WIDTH = 8
_MAX_LABEL_LENGTH = 44
_EMPTY_METADATA = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}


def render_svg_plots(comparison: Comparison, breakdowns: Sequence[Breakdown]) -> dict[str, str]:
    """Return an `<svg>` element for each learning curve and each of `breakdowns`, by its name."""
    images = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        for name, content in _render_plots(comparison, breakdowns, "svg").items():
            document = INVALID_XML_CHARACTER.sub("\ufffd", content.decode())
            images[name] = document[document.index("<svg") :]
    return images


def write_pdf_plots(
    comparison: Comparison, breakdowns: Sequence[Breakdown], output_directory: Path
) -> None:
    """Write each learning curve and each of `breakdowns` to a file, such as `training-loss.pdf`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.filterwarnings("always", "Glyph")
        plots = _render_plots(comparison, breakdowns, "pdf")
    if any("Glyph" in str(warning.message) for warning in caught_warnings):
        logger.warning("the font of --plots lacks a character of a system's name; rename it")
    for name, content in plots.items():
        path = output_directory / f"{name.replace(' ', '-')}.pdf"
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)


def _render_plots(
    comparison: Comparison, breakdowns: Sequence[Breakdown], file_format: str
) -> dict[str, bytes]:
    contents = {}
    with style.context(_SETTINGS, after_reset=True):
        for name, figure in _build_figures(comparison, breakdowns):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=file_format, metadata=_EMPTY_METADATA[file_format])
            contents[name] = buffer.getvalue()
    return contents


def _build_figures(
    comparison: Comparison, breakdowns: Sequence[Breakdown]
) -> Iterator[tuple[str, Figure]]:
    line_styles: dict[str, dict[str, Any]] = {}
    for name, color, marker in zip(comparison.systems, cycle(_COLORS), cycle(_MARKERS)):
        line_styles[name] = {"color": color, "marker": marker}

    for curve_name in comparison.list_curve_names():
        figure = Figure()
        axes = figure.add_subplot(xlabel="updates", ylabel=curve_name)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        lines = {}
        for name, records in comparison.training_records.items():
            for curve in filter(None, (record.curves.get(curve_name) for record in records)):
                marker_step = len(curve) // _MAX_MARKERS_PER_CURVE + 1
                [lines[name]] = axes.plot(
                    list(curve), list(curve.values()), markevery=marker_step, **line_styles[name]
                )
        _add_legend(axes, lines)
        yield curve_name, figure

    for breakdown in breakdowns:
        figure = Figure()
        axes = figure.add_subplot(xlabel=breakdown.unit, ylabel=comparison.evaluation.metric)
        lines = {}
        for name, scores in breakdown.scores.items():
            [lines[name]] = axes.plot(scores, **line_styles[name])
        tick_labels = [f"{bucket}\n({size:,})" for bucket, size in breakdown.sizes.items()]
        axes.set_xticks(range(len(tick_labels)), tick_labels)
        _add_legend(axes, lines)
        yield breakdown.name, figure


def _add_legend(axes: Axes, lines: Mapping[str, Line2D]) -> None:
    """Add the name of each of `lines` above `axes`, where it covers no data."""
    labels = []
    for name in lines:
        label = " ".join(name.split())
        labels.append(label if len(label) <= _MAX_LABEL_LENGTH else label[:_MAX_LABEL_LENGTH] + "…")
    column_count = max(_LEGEND_WIDTH // (max(map(len, labels)) + _LEGEND_KEY_WIDTH), 1)
    axes.figure.legend(list(lines.values()), labels, loc="outside upper center", ncols=column_count)
