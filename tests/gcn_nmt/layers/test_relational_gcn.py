import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from gcn_nmt.layers.relational_gcn import GatedRelationalGCN

HIDDEN_SIZE = 4
NODE_COUNTS = (4, 1, 3)
PAIRS = [(0, 1), (0, 2), (3, 0), (1, 2), (3, 2), (5, 6), (7, 5)]
EDGE_LISTS = st.lists(st.tuples(st.sampled_from(PAIRS), st.integers(0, 2)), unique=True)


def apply_step(layer, states, edges):
    """The equations of the layer's docstring, one node at a time."""
    weights = layer.relations.weight.chunk(3, 1)
    new_states = []
    for node, state in enumerate(states):
        neighbors = [(sum(pair) - node, label) for pair, label in edges if node in pair]
        update = layer.self_loop(state)
        for neighbor, label in neighbors:
            is_typed = layer.normalization == "type"
            count = len({other for other, kind in neighbors if kind == label or not is_typed})
            message = weights[label] @ states[neighbor] + layer.label_biases[label]
            update = update + message / count
        gate = layer.gate(torch.cat([update, state])).sigmoid() if layer.gate else 1
        new_states.append(update.tanh() * gate + state * (1 - gate))
    return torch.stack(new_states)


@pytest.mark.parametrize(("normalization", "gated"), [("neighbors", True), ("type", False)])
@given(edges=EDGE_LISTS)
@torch.no_grad()
def test_layer_equals_loop(normalization, gated, edges):
    layer = GatedRelationalGCN(HIDDEN_SIZE, 3, 2, normalization, gated)
    layer.label_biases.normal_()
    states = torch.randn(sum(NODE_COUNTS), HIDDEN_SIZE)
    edge_index = torch.tensor([pair for pair, _ in edges], dtype=torch.long).view(-1, 2).T
    edge_type = torch.tensor([label for _, label in edges], dtype=torch.long)
    batch = torch.repeat_interleave(torch.tensor(NODE_COUNTS))
    expected = apply_step(layer, apply_step(layer, states, edges), edges)
    assert_close(layer(states, edge_index, edge_type, batch), expected)
