from itertools import combinations
from typing import NamedTuple
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt import ROOT, Arc, Sentence

SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


@st.composite
def generate_sentence(draw):
    words = draw(st.lists(st.text(min_size=1, max_size=6), min_size=1, max_size=7))
    index = st.integers(0, len(words) - 1)
    arc = st.builds(Arc, index | st.just(ROOT), index, st.text(max_size=12))
    graph = st.lists(arc, max_size=7).map(tuple)
    return Sentence(tuple(words), {"syn": draw(graph), "sem": draw(graph)})


def parse_box(rectangle):
    return Box(*[float(rectangle.get(name)) for name in Box._fields])


@given(generate_sentence())
def test_svg_labels_are_inside_the_image_and_do_not_overlap(sentence):
    svg = ElementTree.fromstring(sentence._repr_svg_())
    image = Box(*map(float, svg.get("viewBox").split()))
    _background, *rectangles = svg.iter(SVG_NAMESPACE + "rect")
    labels = sorted(map(parse_box, rectangles))
    assert len(labels) == sum(map(len, sentence.graphs.values()))
    for label in labels:
        assert 0 <= label.x <= image.width - label.width
        assert image.y <= label.y <= image.y + image.height - label.height
    for left, right in combinations(labels, 2):
        assert left.y != right.y or left.x + left.width <= right.x


def test_svg_escapes_words_and_draws_the_tree_above_them():
    graphs = {"syn": (Arc(0, 1, "up"),), "sem": (Arc(0, 2, "</text>"),)}
    svg = ElementTree.fromstring(Sentence(("<script>", "a&b", "猫"), graphs).to_svg())
    y_by_text = {text.text: float(text.get("y")) for text in svg.iter(SVG_NAMESPACE + "text")}
    assert y_by_text["up"] < y_by_text["<script>"] == y_by_text["a&b"] < y_by_text["</text>"]
