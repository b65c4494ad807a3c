"""Matrix products."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.layers.cpu.int8 import apply_int8_linear, uses_int8
from gcn_nmt.layers.cpu.linear import apply_linear
from gcn_nmt.runtime.precision import get_compute_dtype


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `torch.nn.functional.linear`, with the fastest kernel for the device."""
    if inputs.is_cpu and uses_int8(weight):
        return apply_int8_linear(inputs.float(), weight, bias)
    inputs = inputs.to(get_compute_dtype(weight))
    if inputs.is_cpu:
        return apply_linear(inputs, weight, bias)
    return F.linear(inputs, weight, bias)


class Linear(nn.Linear):
    """`torch.nn.Linear`, through `linear`."""

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def matmul_fp32(left: Tensor, right: Tensor) -> Tensor:
    """Compute `left @ right` in fp32, for matrices whose shapes depend on sentence lengths.

    In bf16, oneDNN would compile a kernel for almost every call.
    """
    with torch.autocast(left.device.type, enabled=False):
        return left.float() @ right.float()
