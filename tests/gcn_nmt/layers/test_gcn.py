import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from gcn_nmt.layers import GatedGCN, GraphStack
from gcn_nmt.layers.gcn import FORWARD, REVERSE, SELF_LOOP

ARC_LISTS = st.lists(
    st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 2)), max_size=15
)


def convert_to_edges(arcs):
    columns = torch.tensor(arcs, dtype=torch.long).view(-1, 3).T
    return columns[:2], columns[2]


def compute_reference(layer, node_states, arcs):
    """Return the new states, and the forward and reverse gate of each arc, by the equations."""

    def compute_gate(direction, sender, label=None):
        if not layer.gated:
            return torch.ones(())
        bias = layer.loop_gate_bias if label is None else layer.label_gate_biases[direction, label]
        return torch.sigmoid(layer.gate_weights[direction] @ node_states[sender] + bias)

    sums = []
    for node, state in enumerate(node_states):
        sums.append(
            compute_gate(SELF_LOOP, node) * (layer.weights[SELF_LOOP] @ state + layer.loop_bias)
        )
    gates = []
    for head, dependent, label in arcs:
        for direction, sender, receiver in ((FORWARD, head, dependent), (REVERSE, dependent, head)):
            gate = compute_gate(direction, sender, label)
            bias = layer.label_biases[direction, label]
            message = layer.weights[direction] @ node_states[sender] + bias
            sums[receiver] = sums[receiver] + gate * message
            gates.append(gate.item())
    return torch.stack(sums).relu(), torch.tensor(gates).view(-1, 2)


@pytest.mark.parametrize("gated", [True, False])
@given(ARC_LISTS)
def test_gated_gcn_equals_loop_over_arcs(gated, arcs):
    layer = GatedGCN(8, 3, gated=gated)
    for parameter in layer.parameters():
        parameter.data.normal_(std=0.5)
    node_states = torch.randn(6, 8, requires_grad=True)
    actual = layer(node_states, *convert_to_edges(arcs))
    expected, expected_gates = compute_reference(layer, node_states, arcs)
    assert_close(actual, expected)
    assert_close(layer.compute_gates(node_states, *convert_to_edges(arcs))[1], expected_gates)

    inputs = [node_states, *layer.parameters()]
    output_grad = torch.randn(6, 8)
    # Distributed training needs the layer to reach every parameter, even without any arc.
    actual_grads = torch.autograd.grad(actual, inputs, output_grad)
    expected_grads = torch.autograd.grad(expected, inputs, output_grad, materialize_grads=True)
    assert_close(actual_grads, expected_grads, atol=1e-4, rtol=1e-4)


def test_edge_dropout_drops_directions_independently_and_keeps_self_loops():
    layer = GatedGCN(1, 1, edge_dropout=0.25)
    for weight in layer.weights:
        weight.data.fill_(1)
    layer.gate_weights.data.fill_(50)  # every gate is open
    edges = convert_to_edges([[head, head + 1, 0] for head in range(0, 8000, 2)])
    received = layer(torch.ones(8000, 1), *edges).view(-1, 2) - 1
    assert received.unique().tolist() == pytest.approx([0, 1 / 0.75])
    assert (received == 0).float().mean().item() == pytest.approx(0.25, abs=0.02)
    assert (received == 0).all(1).float().mean().item() == pytest.approx(0.25**2, abs=0.02)
    assert layer.eval()(torch.ones(8000, 1), *edges).unique().tolist() == [2]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("layers", ["syn", "gcn", "aggcn"])
def test_graph_layer_is_finite_with_200_edges_or_none(layers, dtype):
    stack = GraphStack(32, layers, {"syn": 2}, layer_dropout=0.1)
    node_states = torch.randn(202, 32, requires_grad=True)
    with torch.autocast("cpu", dtype):
        outputs = stack(node_states, *convert_to_edges([[0, leaf, 1] for leaf in range(1, 201)]))
    grads = torch.autograd.grad(outputs.float().sum(), [node_states, *stack.parameters()])
    assert all(tensor.isfinite().all() for tensor in [outputs, *grads])


@pytest.mark.parametrize(("residual", "input_weight"), [("plain", 1), ("none", 0)])
def test_graph_stack_residual(residual, input_weight):
    stack = GraphStack(8, "sem", {"sem": 2}, residual=residual)
    node_states = torch.randn(3, 8)
    edges = convert_to_edges([[0, 2, 1]])
    expected = input_weight * node_states + stack.layers[0](node_states, *edges)
    assert_close(stack(node_states, *edges), expected)


def test_graph_stack_with_zero_gain_is_identity():
    stack = GraphStack(8, "syn,aggcn", {"syn": 2}, initial_gain=0)
    node_states = torch.randn(3, 8)
    assert stack(node_states, *convert_to_edges([[0, 2, 1]])).equal(node_states)


def test_graph_stack_offsets_labels_of_merged_graphs():
    stack = GraphStack(8, "syn+sem", {"syn": 3, "sem": 2})
    edge_index, edge_type = convert_to_edges([[1, 0, 1]])
    graphs = [dict.fromkeys(("syn", "sem"), tensor) for tensor in (edge_index, edge_type)]
    merged_index, merged_type = stack.merge_graphs(0, *graphs)
    assert merged_index.tolist() == [[1, 1], [0, 0]]
    assert merged_type.tolist() == [1, 4]
    with pytest.raises(ValueError, match="expected a dict"):
        stack(torch.randn(2, 8), edge_index, edge_type)


def test_graph_stack_refuses_unknown_residual():
    with pytest.raises(ValueError, match="residual is 'sum'; expected one of"):
        GraphStack(4, "syn", {"syn": 2}, residual="sum")
