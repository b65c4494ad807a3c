"""The linear map, arranged for oneDNN.

oneDNN compiles a kernel for each new shape, which takes about as long as running it, and caches
the kernel. Batches differ in size, so rows are padded to one of a few sizes. torch dispatches fp32
products to MKL instead, which does not use AVX-512 on AMD processors and runs at half of oneDNN's
speed; a 1x1 convolution dispatches the same product to oneDNN. Without AVX-512, MKL is faster.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

_ROW_MULTIPLE = 16
_MIN_CONVOLUTION_ROWS = 256  # a convolution first reorders the weights
_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"


def apply_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Compute `torch.nn.functional.linear` on a CPU."""
    is_fp32 = inputs.dtype == torch.float32
    if is_fp32 and not _HAS_AVX512:
        return F.linear(inputs, weight, bias)
    rows = inputs.flatten(0, -2)
    row_count, input_size = rows.shape
    rows = pad_rows(rows)
    if is_fp32 and row_count >= _MIN_CONVOLUTION_ROWS:
        image = rows.reshape(_ROW_MULTIPLE, -1, 1, input_size).permute(0, 3, 1, 2)  # channels last
        outputs = F.conv2d(image, weight[..., None, None], bias).permute(0, 2, 3, 1).flatten(0, 2)
    else:
        outputs = F.linear(rows, weight, bias)
    if len(rows) > row_count:
        outputs = outputs[:row_count]
    return outputs.unflatten(0, inputs.shape[:-1])


def pad_rows(rows: Tensor, sizes_per_doubling: int = 8) -> Tensor:
    """Append zeros to `rows`, up to one of `sizes_per_doubling` counts between two powers of 2."""
    row_count, input_size = rows.shape
    multiple = max(_ROW_MULTIPLE, 2 ** row_count.bit_length() // (2 * sizes_per_doubling))
    padding_count = -row_count % multiple
    if not padding_count:
        return rows
    return torch.cat([rows, rows.new_zeros(padding_count, input_size)])
