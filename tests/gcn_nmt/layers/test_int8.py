"""The int8 kernels against fp32, and the context that selects them."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.nn import functional as F

from gcn_nmt import Annotator, InputError
from gcn_nmt.layers.cpu.int8 import discard_int8_weights, quantize_weight
from gcn_nmt.layers.linear import Linear
from gcn_nmt.layers.recurrent import GRU
from gcn_nmt.models.backbones.bert import Bert
from gcn_nmt.models.backbones.context import BackboneContext
from gcn_nmt.runtime.precision import autocast, has_int8, is_int8_enabled, prefer_int8

CPU = torch.device("cpu")
pytestmark = pytest.mark.skipif(not has_int8(CPU), reason="needs an x86 processor with AVX2")


def run_in_int8(module, *inputs):
    with autocast("int8", CPU):
        return module(*inputs)


def compute_row_errors(actual, expected):
    return (actual - expected).norm(dim=-1) / expected.norm(dim=-1)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("leading_shape", [(), (0,), (1,), (3, 7), (300,)])
def test_linear_is_close_in_every_row(leading_shape, bias):
    layer = Linear(132, 256, bias=bias)
    row_scales = 10 ** (6 * torch.rand(*leading_shape, 1) - 2)
    inputs = (torch.randn(*leading_shape, 132) + 1) * row_scales
    actual = run_in_int8(layer, inputs)
    errors = compute_row_errors(actual, F.linear(inputs, layer.weight, layer.bias))
    assert actual.shape == (*leading_shape, 256)
    assert ((errors > 0) & (errors < 0.02)).all()


def test_row_does_not_depend_on_batch():
    layer = Linear(128, 256)
    inputs = torch.randn(40, 128)
    inputs[7] *= 1000
    batched = run_in_int8(layer, inputs)
    for row in range(len(inputs)):
        assert torch.equal(run_in_int8(layer, inputs[row, None])[0], batched[row])


def test_largest_inputs_and_weights_do_not_saturate():
    layer = Linear(128, 256, bias=False)
    layer.weight.data = torch.randn(256, 128).sign() * (1 + torch.rand(256, 128) / 100)
    layer.weight.data[0] = 1
    layer.weight.data[1] = -1
    inputs = torch.full((20, 128), 255.0)
    inputs[:, 0] = 0  # so each input is its own quantized value
    integers, scales = quantize_weight(layer.weight.detach())
    expected = inputs @ integers.float().T * scales
    torch.testing.assert_close(run_in_int8(layer, inputs), expected)


def test_constant_row_is_close():
    layer = Linear(128, 256)
    inputs = torch.tensor([[0.0], [3.0]]).expand(-1, 128)
    assert (compute_row_errors(run_in_int8(layer, inputs), layer(inputs)) < 0.02).all()


def test_changed_weight_is_quantized_again():
    layer = Linear(128, 256, bias=False)
    inputs = torch.randn(4, 128)
    original = run_in_int8(layer, inputs)
    layer.load_state_dict({"weight": -layer.weight})
    assert torch.equal(run_in_int8(layer, inputs), -original)
    layer.weight.data.neg_()  # as fairseq's optimizers do, which torch does not record
    discard_int8_weights()
    assert torch.equal(run_in_int8(layer, inputs), original)


@pytest.mark.parametrize("shape", [(16, 16), (255, 256)])
def test_small_or_unaligned_weight_stays_in_fp32(shape):
    layer = Linear(*shape)
    inputs = torch.randn(4, shape[0])
    assert torch.equal(run_in_int8(layer, inputs), layer(inputs))


def test_gru_is_close():
    gru = GRU(16, 128)  # only the recurrent weight is large enough for int8
    inputs = torch.randn(3, 20, 16)
    errors = compute_row_errors(run_in_int8(gru, inputs), gru(inputs))
    assert 1e-4 < errors.max() < 0.02


@pytest.mark.parametrize("length", [9, 600])
def test_packed_attention_equals_padded_attention(length):
    bert = Bert(16, 2, 2, 32, 0.0)  # too small for int8 products
    mask = torch.arange(length) < torch.tensor([[length], [1], [5]])
    inputs = torch.randn(3, length, 16), BackboneContext(mask, mask.flatten().nonzero()[:, 0])
    torch.testing.assert_close(run_in_int8(bert, *inputs)[mask], bert(*inputs)[mask])


def test_context_applies_only_to_its_thread():
    with ThreadPoolExecutor(1) as pool, autocast("int8", CPU):
        assert is_int8_enabled()
        assert not pool.submit(is_int8_enabled).result()
    assert not is_int8_enabled()


def test_other_device_has_no_int8():
    gpu = torch.device("cuda")
    assert prefer_int8("auto", gpu) == "auto"
    with pytest.raises(InputError, match="needs an x86 CPU"), autocast("int8", gpu):
        pass


def test_default_annotator_agrees_with_fp32(annotator):
    lines = ["The old man left.", "She gave her brother two books, and he read them quickly."]
    assert Annotator.load(device="cpu")(lines) == annotator(lines)
