from itertools import product

import numpy as np
import pytest

from gcn_nmt import ROOT
from gcn_nmt.graphs.mst import decode_best_tree


def reaches_root(word, heads):
    for _ in heads:
        word = heads[word]
        if word == ROOT:
            return True
    return False


def is_tree(heads):
    is_connected = all(reaches_root(word, heads) for word in range(len(heads)))
    return heads.count(ROOT) == 1 and is_connected


def score_tree(heads, scores):
    return sum(scores[word, word if head == ROOT else head] for word, head in enumerate(heads))


@pytest.mark.parametrize("word_count", range(1, 6))
def test_decode_best_tree_equals_exhaustive_search(word_count):
    trees = list(filter(is_tree, product(range(ROOT, word_count), repeat=word_count)))
    for seed in range(60):
        scores = np.random.default_rng(seed).normal(size=(word_count, word_count))
        tree_scores = [score_tree(tree, scores) for tree in trees]
        expected = trees[np.argmax(tree_scores)]
        assert tuple(decode_best_tree(scores)) == expected


@pytest.mark.parametrize("scores", [np.zeros((200, 200)), np.eye(200), np.eye(200)[::-1]])
def test_decode_best_tree_gives_a_tree_despite_ties_and_many_cycles(scores):
    assert is_tree(decode_best_tree(scores))
