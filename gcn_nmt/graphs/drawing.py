"""Render words and their arcs as SVG. Lengths are in pixels, and the words are at y = 0."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, cycle, pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

_WORD_FONT_SIZE = 15
_LABEL_FONT_SIZE = 11
_CHARACTER_WIDTH = 0.61  # of a monospaced font, as a fraction of its size
_BASELINE_OFFSET = 0.32  # from the vertical center of a text, as a fraction of the font size
_WORD_GAP = 18
_LEVEL_HEIGHT = 22
_LEVEL_OFFSET = 8
_ARC_ENDPOINT_Y = 11
_ARC_START_OFFSET = 4  # from the center of the head word
_CORNER_RADIUS = 4
_ARROW_HALF_WIDTH = 4
_ARROW_LENGTH = 7
_LABEL_HEIGHT = 12
_LABEL_PADDING = 4
_NODE_HEIGHT = 20
_TAG_ROW_HEIGHT = 14
_MARGIN = 4
_WORD_COLOR = "#111"
TREE_COLOR = "#1f5fa8"
_ALIGNMENT_COLOR = "#888"
_NODE_FILL = "#eee"
_TAG_COLOR = "#555"
SPAN_FILL = "#ffe9a8"
_GRAPH_COLORS = ("#b4451a", "#2a7a3f", "#7a3fa0")
_ABOVE = -1  # the sign of y above the words
_BELOW = 1
INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class DrawnArc(NamedTuple):
    """An arc to draw.

    Attributes:
        head: A word index, or a negative number for a root.
        dependent: A word index.
        label: The text on the arc.
        weight: A value from 0 to 1 that sets the line width, or None for the default width.
        note: The tooltip of the label.
    """

    head: int
    dependent: int
    label: str
    weight: float | None = None
    note: str = ""


@dataclass(frozen=True)
class _PlacedArc:
    """An arc with its color, its side of the words (`_ABOVE` or `_BELOW`) and its level from 1.

    `offset` is the height of the tags between the words and the arc.
    """

    arc: DrawnArc
    color: str
    side: int
    level: int
    offset: int

    @property
    def label_y(self) -> int:
        return self.side * (self.offset + _LEVEL_OFFSET + _LEVEL_HEIGHT * self.level)


def compute_line_width(weight: float) -> float:
    """Return the line width of an arc whose `weight` is from 0 to 1."""
    return 0.4 + 3.6 * weight


def assign_graph_colors(graph_names: Iterable[str]) -> dict[str, str]:
    """Return the color of each graph that is drawn below the words."""
    return dict(zip(graph_names, cycle(_GRAPH_COLORS)))


def render_svg(
    words: Sequence[str],
    tree: Sequence[DrawnArc],
    graphs: Mapping[str, Sequence[DrawnArc]],
    extra_nodes: Sequence[tuple[str, Sequence[int]]] = (),
    tag_rows: Sequence[Sequence[str]] = (),
    spans: Sequence[range] = (),
) -> str:
    """Return an SVG image with `tree` above `words`, and each of `graphs` in a color below them.

    Each of `extra_nodes` is a label, which is drawn after the words, and its aligned words.
    Each of `tag_rows` has a text to draw under each word. The words in `spans` are highlighted.
    """
    word_count = len(words)
    words = [*words, *(label for label, _ in extra_nodes)]
    colored_tree = [(arc, TREE_COLOR) for arc in tree]
    for node, (_, aligned_words) in enumerate(extra_nodes, word_count):
        colored_tree += [(DrawnArc(node, word, ""), _ALIGNMENT_COLOR) for word in aligned_words]
    colored_graphs = []
    for name, color in assign_graph_colors(graphs).items():
        colored_graphs += [(arc, color) for arc in graphs[name]]
    tags_height = _TAG_ROW_HEIGHT * len(tag_rows)
    arcs_above = list(_assign_levels(colored_tree, _ABOVE, len(words)))
    arcs_below = list(_assign_levels(colored_graphs, _BELOW, len(words), tags_height))
    all_arcs = [*tree, *chain.from_iterable(graphs.values())]
    word_centers, width = _layout_words(words, all_arcs, tag_rows)

    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "monospace"})
    background = SubElement(svg, "rect", fill="white")
    line_group = SubElement(svg, "g", fill="none")
    text_group = SubElement(svg, "g")
    for placed_arc in [*arcs_above, *arcs_below]:
        start_x, end_x = _compute_endpoints(placed_arc.arc, word_centers)
        _add_arrow(line_group, placed_arc, start_x, end_x)
        if placed_arc.color != _ALIGNMENT_COLOR:
            _add_label(text_group, placed_arc, (start_x + end_x) / 2)
    for span in filter(None, spans):
        _add_span_box(text_group, span, words, word_centers)
    for row_number, tags in enumerate(tag_rows, 1):
        y = _MARGIN + _TAG_ROW_HEIGHT * row_number
        for tag, center in zip(tags, word_centers[:word_count], strict=True):
            _add_text(text_group, tag, center, y, _LABEL_FONT_SIZE, _TAG_COLOR)
    for index, (word, center) in enumerate(zip(words, word_centers, strict=True)):
        if index >= word_count:
            _add_node_box(text_group, word, center)
        _add_text(text_group, word, center, 0, _WORD_FONT_SIZE, _WORD_COLOR)

    top = -_compute_height(arcs_above)
    height = _compute_height(arcs_below) + tags_height - top
    size = {"width": f"{width:.0f}", "height": str(height)}
    background.attrib.update(size, y=str(top))
    svg.attrib.update(size, viewBox=f"0 {top} {width:.0f} {height}")
    return INVALID_XML_CHARACTER.sub("\ufffd", tostring(svg, "unicode"))


def _layout_words(
    words: Sequence[str], arcs: Sequence[DrawnArc], tag_rows: Sequence[Sequence[str]]
) -> tuple[list[float], float]:
    """Return the x of each word's center, and the total width. Each label fits inside its arc."""
    word_widths = [measure_text(word, _WORD_FONT_SIZE) for word in words]
    for tags in tag_rows:
        for index, tag in enumerate(tags):
            word_widths[index] = max(word_widths[index], measure_text(tag, _LABEL_FONT_SIZE))
    spanning_arcs = []
    for arc in arcs:
        if arc.head >= 0 and arc.head != arc.dependent:
            spanning_arcs.append(arc)
        else:  # the label of a root or a self-loop is centered on its word
            label_width = measure_text(arc.label, _LABEL_FONT_SIZE)
            word_widths[arc.dependent] = max(word_widths[arc.dependent], label_width)
    # distances[i] is from the center of word i - 1, or the left edge, to the center of word i.
    distances = [(left + right) / 2 + _WORD_GAP for left, right in pairwise([0, *word_widths, 0])]
    for arc in sorted(spanning_arcs, key=lambda arc: abs(arc.head - arc.dependent)):
        left, right = sorted((arc.head, arc.dependent))
        label_width = measure_text(arc.label, _LABEL_FONT_SIZE)
        required_width = label_width + _WORD_GAP + 2 * _ARC_START_OFFSET
        current_width = sum(distances[left + 1 : right + 1])
        distances[right] += max(required_width - current_width, 0)
    *word_centers, width = accumulate(distances)
    return word_centers, width


def _assign_levels(
    colored_arcs: Sequence[tuple[DrawnArc, str]], side: int, word_count: int, offset: int = 0
) -> Iterator[_PlacedArc]:
    """Put each arc on the lowest level that is above all shorter arcs under it. Roots come last."""

    def get_length(colored_arc: tuple[DrawnArc, str]) -> int:
        arc, _ = colored_arc
        return abs(arc.head - arc.dependent) if arc.head >= 0 else word_count

    # The highest level so far at word i (index 2i), and in the gap after it (index 2i + 1).
    highest_levels = [0] * (2 * word_count)
    for arc, color in sorted(colored_arcs, key=get_length):
        head = arc.head if arc.head >= 0 else arc.dependent
        left, right = sorted((head, arc.dependent))
        if left < right:
            covered = slice(2 * left + 1, 2 * right)
        else:
            covered = slice(max(2 * left - 1, 0), 2 * left + 2)
        covered_levels = highest_levels[covered]
        level = max(covered_levels) + 1
        highest_levels[covered] = [level] * len(covered_levels)
        yield _PlacedArc(arc, color, side, level, offset)


def _compute_height(placed_arcs: Sequence[_PlacedArc]) -> int:
    """Return the height that `placed_arcs` need on their side of the words."""
    if not placed_arcs:
        return _LEVEL_HEIGHT
    highest_level = max(placed_arc.level for placed_arc in placed_arcs)
    return _LEVEL_HEIGHT * (highest_level + 1) + _MARGIN


def _compute_endpoints(arc: DrawnArc, word_centers: Sequence[float]) -> tuple[float, float]:
    """Return the x of the start and of the arrowhead of `arc`."""
    end_x = word_centers[arc.dependent]
    if arc.head < 0:
        return end_x, end_x
    if arc.head == arc.dependent:
        return end_x + 2 * _ARC_START_OFFSET, end_x
    direction = 1 if arc.head < arc.dependent else -1
    return word_centers[arc.head] + direction * _ARC_START_OFFSET, end_x


def _add_arrow(parent: Element, placed_arc: _PlacedArc, start_x: float, end_x: float) -> None:
    arc = placed_arc.arc
    side = placed_arc.side
    endpoint_y = side * (placed_arc.offset + _ARC_ENDPOINT_Y)
    line_end_y = endpoint_y + side * (_ARROW_LENGTH - 1)
    if arc.head < 0:
        line_path = f"M{end_x:.1f} {placed_arc.label_y}V{line_end_y}"
    else:
        corner_dx = _CORNER_RADIUS if arc.head < arc.dependent else -_CORNER_RADIUS
        corner_dy = side * _CORNER_RADIUS
        line_path = (
            f"M{start_x:.1f} {endpoint_y}V{placed_arc.label_y - corner_dy}"
            f"q0 {corner_dy} {corner_dx} {corner_dy}"
            f"H{end_x - corner_dx:.1f}"
            f"q{corner_dx} 0 {corner_dx} {-corner_dy}V{line_end_y}"
        )
    line_width = 1.2 if arc.weight is None else compute_line_width(arc.weight)
    line_style = {"stroke": placed_arc.color, "stroke-width": f"{line_width:.2f}"}
    if placed_arc.color == _ALIGNMENT_COLOR:
        line_style["stroke-dasharray"] = "3 3"
    SubElement(parent, "path", line_style, d=line_path)
    arrowhead_path = (
        f"M{end_x:.1f} {endpoint_y}"
        f"l{-_ARROW_HALF_WIDTH} {side * _ARROW_LENGTH}h{2 * _ARROW_HALF_WIDTH}z"
    )
    SubElement(parent, "path", d=arrowhead_path, fill=placed_arc.color)


def _add_label(parent: Element, placed_arc: _PlacedArc, center_x: float) -> None:
    arc = placed_arc.arc
    group = SubElement(parent, "g")
    if arc.note:
        SubElement(group, "title").text = arc.note
    width = measure_text(arc.label, _LABEL_FONT_SIZE) + _LABEL_PADDING
    background = {
        "x": f"{center_x - width / 2:.1f}",
        "y": str(placed_arc.label_y - _LABEL_HEIGHT // 2),
        "width": f"{width:.1f}",
        "height": str(_LABEL_HEIGHT),
        "fill": "white",
    }
    SubElement(group, "rect", background)
    _add_text(group, arc.label, center_x, placed_arc.label_y, _LABEL_FONT_SIZE, placed_arc.color)


def _add_node_box(parent: Element, label: str, center_x: float) -> None:
    half_width = measure_text(label, _WORD_FONT_SIZE) / 2
    box = _build_box(center_x - half_width, center_x + half_width)
    SubElement(parent, "rect", box, fill=_NODE_FILL, stroke=_ALIGNMENT_COLOR)


def _add_span_box(
    parent: Element, span: range, words: Sequence[str], word_centers: Sequence[float]
) -> None:
    left_x = word_centers[span[0]] - measure_text(words[span[0]], _WORD_FONT_SIZE) / 2
    right_x = word_centers[span[-1]] + measure_text(words[span[-1]], _WORD_FONT_SIZE) / 2
    SubElement(parent, "rect", _build_box(left_x, right_x), fill=SPAN_FILL)


def _build_box(left_x: float, right_x: float) -> dict[str, str]:
    """Return the attributes of a padded rectangle around the words from `left_x` to `right_x`."""
    return {
        "x": f"{left_x - _LABEL_PADDING:.1f}",
        "y": str(-_NODE_HEIGHT // 2),
        "width": f"{right_x - left_x + 2 * _LABEL_PADDING:.1f}",
        "height": str(_NODE_HEIGHT),
        "rx": str(_CORNER_RADIUS),
    }


def _add_text(
    parent: Element, text: str, center_x: float, center_y: float, font_size: int, color: str
) -> None:
    style = {"font-size": str(font_size), "text-anchor": "middle", "fill": color}
    baseline_y = center_y + _BASELINE_OFFSET * font_size
    element = SubElement(parent, "text", style, x=f"{center_x:.1f}", y=f"{baseline_y:.1f}")
    element.text = text


def measure_text(text: str, font_size: int) -> float:
    """Return the width of `text`. A wide East Asian character takes two monospaced cells."""
    cell_count = 0
    for character in text:
        if not unicodedata.combining(character):
            cell_count += 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
    return font_size * _CHARACTER_WIDTH * cell_count
