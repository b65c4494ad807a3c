"""GELU that bypasses oneDNN.

torch dispatches a contiguous input to oneDNN, which caches a kernel for each shape. Those small
allocations fragment the heap, so that memory would grow with the length of a job.
"""

from torch import Tensor
from torch.nn import functional as F


def apply_gelu(inputs: Tensor) -> Tensor:
    """Compute `torch.nn.functional.gelu` of `inputs`, which has at least two dimensions."""
    return F.gelu(inputs.mT).mT
