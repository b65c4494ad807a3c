"""Each optimized kernel against torch's or fairseq's function, in values and in gradients."""

import pytest
import torch
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from torch.nn import functional as F
from torch.testing import assert_close

from gcn_nmt.layers.attention import attend_explicitly, attend_fused, compute_attention, split_heads
from gcn_nmt.layers.dropout import Dropout, IdDropout
from gcn_nmt.layers.feed_forward import GELU
from gcn_nmt.layers.linear import linear
from gcn_nmt.layers.loss import compute_output_loss
from gcn_nmt.layers.recurrent import GRU

PRECISIONS = pytest.mark.parametrize(("bf16", "tolerance"), [(False, 1e-5), (True, 3e-2)])


def draw_input(*shape):
    return torch.randn(*shape, requires_grad=True)


def assert_same_function(actual, expected, inputs, tolerance):
    """Compare the outputs and the gradients. `tolerance` is relative to each tensor's norm."""
    output_grad = torch.randn_like(expected)
    actual_tensors = [actual, *torch.autograd.grad(actual.float(), inputs, output_grad)]
    expected_tensors = [expected, *torch.autograd.grad(expected, inputs, output_grad)]
    for actual_tensor, expected_tensor in zip(actual_tensors, expected_tensors, strict=True):
        assert actual_tensor.shape == expected_tensor.shape
        assert (actual_tensor - expected_tensor).norm() <= tolerance * expected_tensor.norm()


@PRECISIONS
@pytest.mark.parametrize("leading_shape", [(0,), (1,), (3, 7), (256,), (31, 33)])
def test_linear_equals_torch(leading_shape, bf16, tolerance, monkeypatch):
    monkeypatch.setattr("gcn_nmt.layers.cpu.linear._HAS_AVX512", True)
    inputs = draw_input(*leading_shape, 24), draw_input(40, 24), draw_input(40)
    with torch.autocast("cpu", enabled=bf16):
        actual = linear(*inputs)
    assert_same_function(actual, F.linear(*inputs), inputs, tolerance)


@PRECISIONS
@pytest.mark.parametrize("step_count", [1, 9])
def test_gru_equals_torch(step_count, bf16, tolerance):
    gru = GRU(6, 8)
    inputs = draw_input(4, step_count, 6)
    state = draw_input(4, 8)
    with torch.autocast("cpu", enabled=bf16):
        actual = gru(inputs, state)
    expected, _ = gru.plain(inputs, state[None])
    assert_same_function(actual, expected, [inputs, state, *gru.parameters()], tolerance)


@PRECISIONS
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_output_loss_equals_fairseq(smoothing, bf16, tolerance):
    states = draw_input(700, 8)
    weight = draw_input(50, 8)
    targets = torch.randint(50, (700,))
    with torch.autocast("cpu", enabled=bf16):
        loss, nll = compute_output_loss(states, weight, targets, smoothing)
    log_probabilities = (states @ weight.T).log_softmax(1)
    expected_loss, expected_nll = label_smoothed_nll_loss(log_probabilities, targets, smoothing)
    assert_same_function(loss, expected_loss, [states, weight], tolerance)
    assert_close(nll, expected_nll, rtol=tolerance, atol=0)


@torch.no_grad()
def test_output_loss_is_exact_when_target_probability_underflows():
    _, nll = compute_output_loss(torch.tensor([[500.0, 0]]), torch.eye(2), torch.tensor([1]), 0)
    assert nll == 500


def test_attention_equals_torch():
    inputs = draw_input(2, 3, 8), draw_input(2, 5, 8), draw_input(2, 5, 8)
    bias = draw_input(2, 2, 3, 5)
    mask = torch.arange(5) < torch.tensor([[2], [5]])
    queries, keys, values = (split_heads(tensor, 2) for tensor in inputs)
    actual, _ = compute_attention(inputs[0], keys, values, mask, bias)
    queries, keys, values = (tensor.view(2, -1, 2, 4).transpose(1, 2) for tensor in inputs)
    masked_bias = bias.masked_fill(~mask[:, None, None], -torch.inf)
    expected = F.scaled_dot_product_attention(queries, keys, values, masked_bias)
    assert_same_function(actual, expected.transpose(1, 2).flatten(2), [*inputs, bias], 1e-5)


def test_fused_attention_equals_explicit_attention():
    inputs = [draw_input(2, 2, 3, 4), draw_input(2, 2, 5, 4), draw_input(2, 2, 5, 4)]
    bias = draw_input(2, 2, 3, 5)
    additive_mask = bias.masked_fill(torch.arange(5) > 2, -torch.inf)
    actual, _ = attend_fused(*inputs, additive_mask)
    expected, _ = attend_explicitly(*inputs, additive_mask.clone())
    assert_close(actual, expected)
    actual_gradients = torch.autograd.grad(actual.square().sum(), [*inputs, additive_mask])
    expected_gradients = torch.autograd.grad(expected.square().sum(), [*inputs, additive_mask])
    assert_close(actual_gradients, expected_gradients)


@pytest.mark.parametrize("rate", [0.001, 0.125, 0.5])
def test_dropout_has_its_rate_in_every_byte_and_keeps_mean(rate):
    dropout = Dropout(rate)
    ones = torch.ones(100_001, 8)
    outputs = dropout(ones)
    standard_error = (rate * (1 - rate) / len(ones)) ** 0.5
    actual_rates = (outputs == 0).float().mean(0).tolist()
    assert actual_rates == pytest.approx([rate] * 8, abs=4 * standard_error)
    assert outputs.mean().item() == pytest.approx(1, abs=0.005)
    assert dropout.eval()(ones).equal(ones)


def test_id_dropout_replaces_ids_only_in_training():
    dropout = IdDropout(0.25, replacement_id=3)
    ids = torch.full((20_000,), 7)
    assert dropout(ids).unique().tolist() == [3, 7]
    assert (dropout(ids) == 3).float().mean().item() == pytest.approx(0.25, abs=0.02)
    assert dropout.eval()(ids).equal(ids)


def test_gelu_equals_torch():
    inputs = draw_input(3, 5, 8)
    assert_same_function(GELU()(inputs), F.gelu(inputs), [inputs], 1e-5)
    assert GELU()(inputs).is_contiguous()
