"""The position-wise feed-forward network of Vaswani et al. (2017)."""

from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.layers.cpu.gelu import apply_gelu
from gcn_nmt.layers.linear import Linear


class GELU(nn.Module):
    """`torch.nn.GELU`."""

    def forward(self, input: Tensor) -> Tensor:
        return apply_gelu(input) if input.is_cpu else F.gelu(input)


def build_feed_forward(hidden_size: int, inner_size: int) -> nn.Sequential:
    """Return Linear, GELU, Linear: from `hidden_size` through `inner_size` and back."""
    return nn.Sequential(Linear(hidden_size, inner_size), GELU(), Linear(inner_size, hidden_size))
