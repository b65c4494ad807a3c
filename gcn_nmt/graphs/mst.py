"""Decode the maximum spanning dependency tree (Chu and Liu 1965; Edmonds 1967).

The algorithm is implemented here because the maintained library for it is under the GPL.
"""

import numpy as np
from numpy.typing import NDArray

from gcn_nmt.graphs.sentence import ROOT

_UNVISITED = -1


def decode_best_tree(scores: NDArray[np.floating]) -> list[int]:
    """Return the head of each word in the highest-scoring tree that has exactly one root.

    Args:
        scores: Finite arc scores of shape [words, words], indexed by dependent and head. The
            diagonal has the score of each word as the root.
    """
    word_count = len(scores)
    best_heads = scores.argmax(1).tolist()
    greedy_heads = [ROOT if head == word else head for word, head in enumerate(best_heads)]
    if greedy_heads.count(ROOT) == 1 and not _find_cycle(greedy_heads):
        return greedy_heads
    heads = _decode_best_forest(scores, root_penalty=0)  # far fewer contractions than below
    if heads.count(ROOT) == 1:
        return heads
    # A root then costs more than any tree can gain, so the best forest has only one.
    return _decode_best_forest(scores, root_penalty=1 + word_count * float(np.ptp(scores)))


def _decode_best_forest(scores: NDArray[np.floating], root_penalty: float) -> list[int]:
    """Return the heads in the best forest, after `root_penalty` is subtracted for each root."""
    word_count = len(scores)
    root_node = word_count
    node_scores = np.full((word_count + 1, word_count + 1), -np.inf)
    node_scores[:word_count, :word_count] = scores
    node_scores[:word_count, root_node] = scores.diagonal() - root_penalty
    np.fill_diagonal(node_scores, -np.inf)
    heads = _find_maximum_arborescence(node_scores)[:word_count].tolist()
    return [ROOT if head == root_node else head for head in heads]


def _find_cycle(heads: list[int]) -> list[int]:
    """Return the nodes of one cycle in `heads`, or an empty list if there is none."""
    visited_from = [_UNVISITED] * len(heads)
    for start in range(len(heads)):
        node = start
        path = []
        while node != ROOT and visited_from[node] == _UNVISITED:
            visited_from[node] = start
            path.append(node)
            node = heads[node]
        if node != ROOT and visited_from[node] == start:
            return path[path.index(node) :]
    return []


def _find_maximum_arborescence(scores: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return the head of each node under `scores[dependent, head]`. The last node is the root."""
    heads = scores.argmax(1)
    heads[-1] = ROOT
    cycle = np.array(_find_cycle(heads.tolist()))
    if not len(cycle):
        return heads

    # Contract the cycle into node 0. An arc into the cycle replaces the arc of one of its nodes.
    outside = np.delete(np.arange(len(scores)), cycle)
    cycle_arc_scores = scores[cycle, heads[cycle]]
    incoming_scores = scores[np.ix_(cycle, outside)] - cycle_arc_scores[:, None]
    outgoing_scores = scores[np.ix_(outside, cycle)]
    contracted_scores = np.block(
        [
            [-np.inf, incoming_scores.max(0)],
            [outgoing_scores.max(1)[:, None], scores[np.ix_(outside, outside)]],
        ]
    )
    # Each of these is an index into `outside`, or -1 for the contracted cycle.
    contracted_heads = _find_maximum_arborescence(contracted_scores) - 1
    cycle_head = contracted_heads[0]
    outside_heads = contracted_heads[1:]

    # Expand the cycle, and break it at the node that the incoming arc points to.
    best_heads_in_cycle = cycle[outgoing_scores.argmax(1)]
    heads[outside] = np.where(
        outside_heads < 0, best_heads_in_cycle, outside[outside_heads.clip(0)]
    )
    entry_node = cycle[incoming_scores[:, cycle_head].argmax()]
    heads[entry_node] = outside[cycle_head]
    return heads
