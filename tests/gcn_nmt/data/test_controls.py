from collections import Counter

import numpy as np
import pytest
import torch

from gcn_nmt.data.collation import collate
from gcn_nmt.data.controls import apply_graph_control
from gcn_nmt.data.examples import Example
from gcn_nmt.tokenizers.word_level import WordLevelTokenizer

TOKENIZER = WordLevelTokenizer([])


def build_example(seed, word_count=6):
    """Return a tree in which the head of each word is the word at half its index."""
    token_ids = np.random.default_rng(seed).integers(4, 999, (word_count, 1)).tolist()
    arcs = np.array([[word // 2, word, word] for word in range(1, word_count)])
    return Example(TOKENIZER.join_words(token_ids), {"syn": arcs}, {})


def compute_control_arcs(control, *examples, seed=1):
    batch = collate(examples, TOKENIZER.pad_id)
    edge_index, edge_type = apply_graph_control(batch, "syn", control, seed)
    return torch.column_stack([*edge_index, edge_type])


def test_self_loops_control_has_no_edges():
    assert compute_control_arcs("self-loops", build_example(0)).shape == (0, 3)


def test_chain_control_stays_within_sentences():
    arcs = compute_control_arcs("chain", build_example(0, 2), build_example(1, 3))
    assert arcs[:, :2].tolist() == [[0, 1], [2, 3], [3, 4]]


def test_random_control_is_tree_with_same_labels():
    heads, dependents, labels = compute_control_arcs("random", build_example(0, 30)).T.tolist()
    assert labels == list(range(1, 30))
    assert len({*dependents}) == 29
    assert len({*heads} - {*dependents}) == 1
    assert dependents != labels


def test_shuffled_labels_control_keeps_edges():
    example = build_example(0, 30)
    original = example.arcs["syn"]
    actual = compute_control_arcs("shuffled-labels", example)
    assert actual[:, :2].tolist() == original[:, :2].tolist()
    assert sorted(actual[:, 2].tolist()) == original[:, 2].tolist() != actual[:, 2].tolist()


@pytest.mark.parametrize("control", ["random", "shuffled-labels"])
def test_control_depends_only_on_sentence_and_seed(control):
    alone = compute_control_arcs(control, build_example(0, 9))
    batched = compute_control_arcs(control, build_example(1, 20), build_example(0, 9))[19:]
    assert (batched - torch.tensor([20, 20, 0])).equal(alone)
    assert not compute_control_arcs(control, build_example(0, 9), seed=2).equal(alone)
    assert not compute_control_arcs(control, build_example(2, 9)).equal(alone)


def test_random_control_is_uniform():
    arcs = compute_control_arcs("random", *(build_example(seed, 4) for seed in range(2400)))
    counts = Counter(map(tuple, (arcs[:, 1] % 4).view(-1, 3).tolist()))
    assert len(counts) == 24
    assert 60 < min(counts.values()) <= max(counts.values()) < 140
