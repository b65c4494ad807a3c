import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt import ROOT, Arc
from gcn_nmt.graphs.pruning import select_words_near_path


def build_arcs(heads):
    """Return one arc per word, except where the head is None."""
    return [Arc(head, word, "dep") for word, head in enumerate(heads) if head is not None]


@pytest.mark.parametrize(
    ("max_distance", "expected"),
    [(0, {1, 2, 3, 4}), (1, {1, 2, 3, 4, 5, 6}), (10**9, {1, 2, 3, 4, 5, 6, 7})],
)
def test_pruning_selects_nothing_above_the_common_ancestor(max_distance, expected):
    tree = build_arcs([ROOT, 0, 1, 2, 1, 1, 3, 6, 0])
    assert select_words_near_path(tree, [3, 4], max_distance) == expected


def test_pruning_selects_the_path_to_each_of_several_roots():
    forest = build_arcs([ROOT, 0, ROOT, 2, None, 2])
    assert select_words_near_path(forest, [1, 3, 4], 0) == {0, 1, 2, 3, 4}


@given(
    st.lists(st.none() | st.integers(ROOT, 6), min_size=7, max_size=7),
    st.lists(st.integers(0, 6), min_size=1, max_size=4),
)
def test_pruning_keeps_the_entities_and_grows_with_the_distance(heads, entity_words):
    arcs = build_arcs(heads)
    selections = [select_words_near_path(arcs, entity_words, distance) for distance in range(3)]
    assert set(entity_words) <= selections[0] <= selections[1] <= selections[2] <= set(range(7))
