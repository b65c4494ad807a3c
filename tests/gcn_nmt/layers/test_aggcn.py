from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.testing import assert_close

from gcn_nmt.layers import AGGCN, PlainGCN

HIDDEN_SIZE = 12
NUM_HEADS = 3
BATCH = torch.tensor([0, 0, 0, 0, 2, 2])  # the second sentence has no nodes
EDGE_LISTS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=6)


def convolve(adjacency, inputs, weight, bias):
    outputs = []
    for row, own_input in zip(adjacency, inputs, strict=True):
        total = weight @ (row @ inputs) + weight @ own_input + 2 * bias
        outputs.append((total / (row.sum() + 1)).relu())
    return torch.stack(outputs)


def compute_dense_sublayers(unit, head, adjacency, states):
    shape = (-1, unit.num_graphs, unit.sublayer_size, HIDDEN_SIZE)
    input_weights = unit.from_input.weight.view(shape)[:, head]
    outputs = [convolve(adjacency, states, input_weights[0], unit.biases[0, head, 0])]
    for index, maps in enumerate(unit.from_earlier, 1):
        inputs = outputs[-1]
        weight = maps[head].weight
        if unit.dense:
            inputs = torch.cat([states, *outputs], 1)
            weight = torch.cat([input_weights[index], weight], 1)
        outputs.append(convolve(adjacency, inputs, weight, unit.biases[index, head, 0]))
    return torch.cat(outputs, 1) + states


def compute_attention_graphs(layer, states):
    if layer.attention_norm:
        states = F.layer_norm(states, [HIDDEN_SIZE])
    queries, keys = layer.query_key(states).chunk(2, 1)
    heads = zip(queries.chunk(NUM_HEADS, 1), keys.chunk(NUM_HEADS, 1), strict=True)
    return [(query @ key.T / key.shape[1] ** 0.5).softmax(1) for query, key in heads]


def compute_aggcn(layer, attention, tree, states):
    unit_outputs = []
    for index, unit in enumerate(layer.units):
        graphs = compute_attention_graphs(layer, states) if attention and index >= 2 else [tree]
        heads = [compute_dense_sublayers(unit, *graph, states) for graph in enumerate(graphs)]
        states = unit.mix(torch.cat(heads, 1))
        unit_outputs.append(states)
    return layer.output(torch.cat(unit_outputs, 1))


def assert_equals_reference(layer, edges, compute_reference):
    """The first sentence of `BATCH` has `edges`, and the last has one edge."""
    for parameter in layer.parameters():
        parameter.data.normal_(std=0.2)
    edges = [*edges, (5, 4)]
    states = torch.randn(6, HIDDEN_SIZE, requires_grad=True)
    adjacency = torch.zeros(6, 6)
    for head, dependent in edges:
        adjacency[head, dependent] = adjacency[dependent, head] = head != dependent
    actual = layer(states, torch.tensor(edges).T, batch=BATCH)
    spans = (slice(4), slice(4, 6))
    expected = torch.cat([compute_reference(adjacency[span, span], states[span]) for span in spans])
    assert_close(actual, expected, atol=1e-4, rtol=1e-4)

    inputs = [states, *layer.parameters()]
    output_grad = torch.randn(6, HIDDEN_SIZE)
    actual_grads = torch.autograd.grad(actual, inputs, output_grad)
    assert_close(
        actual_grads, torch.autograd.grad(expected, inputs, output_grad), atol=1e-4, rtol=1e-3
    )


@pytest.mark.parametrize(
    "options", [{}, {"attention": False}, {"dense": False}, {"attention_norm": True}], ids=str
)
@given(EDGE_LISTS)
@settings(max_examples=8)
def test_aggcn_equals_its_equations(options, edges):
    layer = AGGCN(HIDDEN_SIZE, num_heads=NUM_HEADS, **options)
    reference = partial(compute_aggcn, layer, options.get("attention", True))
    assert_equals_reference(layer, edges, reference)


@given(EDGE_LISTS)
def test_plain_gcn_equals_its_equation(edges):
    layer = PlainGCN(HIDDEN_SIZE)
    reference = partial(convolve, weight=layer.linear.weight, bias=layer.bias)
    assert_equals_reference(layer, edges, reference)


def test_aggcn_parameter_count_equals_authors():
    layer = AGGCN(300, num_heads=3)
    assert sum(parameter.numel() for parameter in layer.parameters()) == 2_209_500


def test_aggcn_attention_skips_masked_nodes():
    layer = AGGCN(HIDDEN_SIZE, sublayers=[2])
    states = torch.randn(3, HIDDEN_SIZE)
    edge_index = torch.tensor([[0], [1]])
    masked = layer(states, edge_index, attention_mask=torch.tensor([True, True, False]))
    assert_close(masked[:2], layer(states[:2], edge_index))


def test_aggcn_rejects_unsorted_batch():
    with pytest.raises(ValueError, match="not sorted"):
        AGGCN(HIDDEN_SIZE)(
            torch.randn(6, HIDDEN_SIZE), torch.tensor([[0], [1]]), batch=BATCH.flip(0)
        )
