"""The linear map in 8-bit integers, for inference on an x86 processor.

Each row of the inputs and of the weight has its own scale, so a row's result does not depend on
the other rows of its batch:

    x = input_scale * q + minimum,   q in [0, 255]          (FBGEMM, on every call)
    w = weight_scale * r,            r in [-127, 127]       (once for each weight)
    x . w = input_scale * weight_scale * (q . r) + minimum * sum(w)        (q . r by oneDNN)

Shapes: N rows, D input size, O output size.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.weak import WeakIdKeyDictionary

from gcn_nmt.layers.cpu.linear import pad_rows
from gcn_nmt.runtime.precision import is_int8_enabled

MIN_WEIGHT_COUNT = 2**15
"""A smaller matrix stays in fp32, where it costs less than the quantization of its inputs."""
_TRAILER_BYTES = 8  # FBGEMM appends the scale and the minimum to each quantized row, in fp32
_MAX_UNPADDED_ROWS = 64  # these are few shapes for oneDNN to compile, and padding would cost most
_ZERO_POINT = torch.zeros(1, dtype=torch.long)


class _PackedWeight(NamedTuple):
    integers: Tensor  # in oneDNN's layout, with zeros that cancel each input's trailer
    scales: Tensor  # [O]
    row_sums: Tensor  # [O]
    version: int  # of the fp32 weight


_packed_weights = WeakIdKeyDictionary()


def uses_int8(weight: Tensor) -> bool:
    """Return whether a product with `weight` runs in int8 in the current context.

    Only a parameter lives long enough to repay its quantization.
    """
    return (
        is_int8_enabled()
        and isinstance(weight, nn.Parameter)
        and weight.dtype == torch.float32
        and weight.numel() >= MIN_WEIGHT_COUNT
        and weight.shape[1] % 4 == 0  # aligns the trailer
    )


def apply_int8_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Approximate `torch.nn.functional.linear`, without gradients."""
    if not inputs.numel():
        return F.linear(inputs, weight, bias)
    packed = _get_packed_weight(weight)
    rows = inputs.contiguous().view(-1, inputs.shape[-1])
    row_count = rows.shape[0]
    quantized_rows = torch.ops.quantized.embedding_bag_byte_prepack.default(rows)
    float_view = quantized_rows.view(torch.float32)
    input_scales = float_view[:, -2:-1]
    minima = float_view[:, -1:]
    if row_count > _MAX_UNPADDED_ROWS:
        padded_rows = pad_rows(quantized_rows, sizes_per_doubling=32)
        outputs = _multiply_integers(padded_rows, packed)[:row_count]
    else:
        outputs = _multiply_integers(quantized_rows, packed)
    if bias is None:
        outputs.mul_(input_scales)
    else:
        torch.addcmul(bias, outputs, input_scales, out=outputs)
    outputs.addcmul_(minima, packed.row_sums)
    return outputs.view(*inputs.shape[:-1], -1)


def quantize_weight(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Return the int8 values [O, D] and the scales [O] that approximate `weight` [O, D].

    AVX2 adds each two adjacent products in 16 bits, with saturation. They fit if the sum of the two
    weights is at most 128 in magnitude, which costs half a bit less than a limit of 64 on each.
    """
    pair_sums = weight[:, 0::2] + weight[:, 1::2]
    limits = torch.maximum(weight.abs().amax(1), pair_sums.abs().amax(1))
    scales = limits.clamp(min=1e-12) / 127
    return (weight / scales[:, None]).round_().to(torch.int8), scales


def discard_int8_weights() -> None:
    """Quantize every weight anew. An optimizer can change a weight and not its version counter."""
    _packed_weights.clear()


def _multiply_integers(rows: Tensor, weight: _PackedWeight) -> Tensor:
    """Return weight_scale * (q . r) in fp32. Keyword arguments would add 40 us to each call."""
    return torch.ops.onednn.qlinear_pointwise.default(
        rows,
        1.0,  # x_scale
        0,  # x_zero_point
        weight.integers,
        weight.scales,
        _ZERO_POINT,
        None,  # bias
        1.0,  # output_scale
        0,  # output_zero_point
        torch.float32,
        "none",  # post_op_name
        [],  # post_op_args
        "",  # post_op_algorithm
    )


def _get_packed_weight(weight: Tensor) -> _PackedWeight:
    packed = _packed_weights.get(weight)
    if packed is None or packed.version != weight._version:
        integers, scales = quantize_weight(weight.detach())
        row_sums = integers.sum(1) * scales
        integers = torch.ops.onednn.qlinear_prepack(F.pad(integers, (0, _TRAILER_BYTES)), None)
        packed = _PackedWeight(integers, scales, row_sums, weight._version)
        _packed_weights[weight] = packed
    return packed
