from itertools import product

import torch
from torch.testing import assert_close

from gcn_nmt.layers.attention_bias import GraphAttentionBias, LocalAttentionBias

HEADS = [1, None, 1, 2, 2]  # the head of each word
WORD_IDS = [0, 1, 1, 2, 3, 4, None]  # the word of each token


def list_relations(query, key):
    """Return which of head, dependent, sibling, grandparent, grandchild and same word `key` is."""

    def get_grandparent(word):
        return None if HEADS[word] is None else HEADS[HEADS[word]]

    if query is None or key is None:
        return [False] * 6
    is_sibling = query != key and HEADS[query] == HEADS[key]
    ancestors = [get_grandparent(query) == key, get_grandparent(key) == query]
    return [HEADS[query] == key, HEADS[key] == query, is_sibling, *ancestors, query == key]


def test_graph_attention_bias_equals_loop():
    layer = GraphAttentionBias(num_layers=2, num_heads=3, num_graphs=1)
    layer.weight.data.normal_()
    words = range(len(HEADS))
    adjacency = torch.tensor([[float(head == word) for head in HEADS] for word in words])
    membership = torch.tensor([[float(word == word_id) for word in words] for word_id in WORD_IDS])
    actual = layer([adjacency[None]], membership[None])[:, 0]
    for (row, query), (column, key) in product(enumerate(WORD_IDS), repeat=2):
        expected = torch.tensor(list_relations(query, key)).float() @ layer.weight
        assert_close(actual[:, :, row, column], expected)


def test_local_attention_bias_starts_toward_neighbors():
    biases = LocalAttentionBias(num_layers=1, num_heads=2)(length=30)[0, 0]
    assert biases[:, 15].argmax(1).tolist() == [14, 16]
    assert biases[:, 1:, 1:].equal(biases[:, :-1, :-1])
