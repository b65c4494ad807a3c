"""A sentence's drawing with a heading and a legend, as SVG, PNG or PDF. Lengths are in pixels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from textwrap import wrap
from typing import TYPE_CHECKING, NamedTuple
from xml.etree.ElementTree import fromstring

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.drawing import (
    INVALID_XML_CHARACTER,
    TREE_COLOR,
    DrawnArc,
    assign_graph_colors,
    compute_line_width,
    measure_text,
)
from gcn_nmt.graphs.sentence import ROLES, ROOT, SYNTAX, Arc, Sentence
from gcn_nmt.reports.templates import TEMPLATES

if TYPE_CHECKING:  # It imports torch.
    from gcn_nmt.pipelines.inspection import Gate, Inspection

_GRAPH_TITLES = {SYNTAX: "dependencies", ROLES: "semantic roles"}
_UNKNOWN_LABEL_MARKER = "?"
_LEGEND_GATES = (0.0, 0.5, 1.0)
_LEGEND_COLOR = "#555"
_LEGEND_FONT_SIZE = 11
_LEGEND_LINE_LENGTH = 22
_LEGEND_TEXT_OFFSET = 6
_LEGEND_GAP = 14
_HEADING_FONT_SIZE = 13
_LINE_HEIGHT = 18
_MARGIN = 14
_MIN_WIDTH = 420
_MAX_HEADING_LINES = 4
_PNG_SCALE = 3
_MAX_PNG_PIXELS = 50_000_000  # of 4 bytes each


class _LegendEntry(NamedTuple):
    """A text, after a sample of a line unless `line_width` is zero."""

    text: str
    color: str = _LEGEND_COLOR
    line_width: float = 0

    @property
    def text_offset(self) -> int:
        return _LEGEND_LINE_LENGTH + _LEGEND_TEXT_OFFSET if self.line_width else 0

    @property
    def width(self) -> float:
        return self.text_offset + measure_text(self.text, _LEGEND_FONT_SIZE) + _LEGEND_GAP


def format_heading(sentence: Sentence) -> str:
    """Return the text of `sentence`."""
    return sentence.text or " ".join(sentence.words)


def format_output(inspection: "Inspection") -> str:
    """Return the model's output, with its probability if it is a choice among labels."""
    if not inspection.probabilities:
        return inspection.output
    return f"{inspection.output} (probability {max(inspection.probabilities.values()):.2f})"


def render_svg(inspection: "Inspection", with_heading: bool = True) -> str:
    """Draw a sentence above a legend. `with_heading` adds its text and the model's output."""
    sentence = inspection.sentence
    drawing = sentence.to_svg(_build_gated_arcs(inspection), inspection.spans)
    drawing_width, drawing_height = _measure_svg(drawing)
    legend = _build_legend(inspection)
    legend_width = sum(entry.width for entry in legend) + _MARGIN
    width = max(drawing_width, legend_width, _MIN_WIDTH)

    texts = [format_heading(sentence), format_output(inspection)] if with_heading else ["", ""]
    heading_lines, output_lines = (_wrap_text(text, width - 2 * _MARGIN) for text in texts)
    line_count = len(heading_lines) + len(output_lines)
    drawing_y = _LINE_HEIGHT * line_count + _MARGIN if line_count else 0
    svg = TEMPLATES.get_template("figure.svg").render(
        width=math.ceil(width),
        height=drawing_y + drawing_height + _LINE_HEIGHT,
        margin=_MARGIN,
        line_height=_LINE_HEIGHT,
        heading_font_size=_HEADING_FONT_SIZE,
        heading_lines=heading_lines,
        output_lines=output_lines,
        drawing=drawing,
        drawing_y=drawing_y,
        legend=legend,
        legend_font_size=_LEGEND_FONT_SIZE,
        legend_line_length=_LEGEND_LINE_LENGTH,
    )
    return INVALID_XML_CHARACTER.sub("\ufffd", svg)


def render_image(inspection: "Inspection", image_format: str) -> bytes:
    """Return the content of a file in `image_format`, which is `svg`, `png` or `pdf`."""
    svg = render_svg(inspection)
    if image_format == "svg":
        return f"{svg}\n".encode()
    import vl_convert  # a GPU image may lack it, and Python 3.12 has no lazy imports

    if image_format == "pdf":
        return vl_convert.svg_to_pdf(svg)
    pixel_count = math.prod(_measure_svg(svg)) * _PNG_SCALE**2
    if pixel_count > _MAX_PNG_PIXELS:
        raise InputError(
            f"the image has {pixel_count:,} pixels, and the limit for PNG is {_MAX_PNG_PIXELS:,}; "
            "specify --format pdf or svg"
        )
    return vl_convert.svg_to_png(svg, scale=_PNG_SCALE)


def _measure_svg(svg: str) -> tuple[int, int]:
    attributes = fromstring(svg).attrib
    return int(attributes["width"]), int(attributes["height"])


def _wrap_text(text: str, width: float) -> list[str]:
    character_width = measure_text(text, _HEADING_FONT_SIZE) / max(len(text), 1)
    line_length = int(width / max(character_width, 1))
    return wrap(text, line_length, max_lines=_MAX_HEADING_LINES, placeholder=" …")


def _build_legend(inspection: "Inspection") -> list[_LegendEntry]:
    graphs = inspection.sentence.graphs
    colors = {SYNTAX: TREE_COLOR} | assign_graph_colors(name for name in graphs if name != SYNTAX)
    gated_graphs = {gate.graph for gate in inspection.gates}
    entries = []
    for name, color in colors.items():
        if graphs.get(name) or name in gated_graphs:
            suffix = " (no gates)" if gated_graphs and name not in gated_graphs else ""
            entries.append(_LegendEntry(_GRAPH_TITLES.get(name, name) + suffix, color, 1.5))
    if gated_graphs:
        entries.append(_LegendEntry("mean gate:"))
        for gate in _LEGEND_GATES:
            entries.append(_LegendEntry(f"{gate:g}", line_width=compute_line_width(gate)))
    if not all(gate.arc.label for gate in inspection.gates):
        entries.append(_LegendEntry(f"{_UNKNOWN_LABEL_MARKER}: label unknown to the model"))
    return entries


def _build_gated_arcs(inspection: "Inspection") -> dict[str, list[DrawnArc]]:
    """Return each graph that has gates. An arc's weight is the mean over layers and directions."""
    gates_by_arc = defaultdict[tuple[str, Arc], list["Gate"]](list)
    for gate in inspection.gates:
        gates_by_arc[gate.graph, gate.arc].append(gate)
    drawn_arcs: dict[str, list[DrawnArc]] = {}
    for (graph_name, arc), gates in gates_by_arc.items():
        graph = inspection.sentence.graphs[graph_name]
        if graph_name not in drawn_arcs:  # A root is not an edge, so it has no gate.
            drawn_arcs[graph_name] = [DrawnArc(*root) for root in graph if root.head == ROOT]
        mean_gate = fmean(gate.along + gate.against for gate in gates) / 2
        tooltip = "\n".join(map(_describe_gate, gates))
        label = arc.label or _find_label(arc, graph) + _UNKNOWN_LABEL_MARKER
        drawn_arc = DrawnArc(arc.head, arc.dependent, label, mean_gate, tooltip)
        drawn_arcs[graph_name].append(drawn_arc)
    return drawn_arcs


def _find_label(arc: Arc, graph: Sequence[Arc]) -> str:
    """Return the label that `graph` has between the ends of `arc`, or ""."""
    labels = (label for *ends, label in graph if ends == [arc.head, arc.dependent])
    return next(labels, "")


def _describe_gate(gate: "Gate") -> str:
    return f"layer {gate.layer + 1}: {gate.along:.2f} along, {gate.against:.2f} against"
