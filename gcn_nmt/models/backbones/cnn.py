"""The convolutional encoder of Bastings et al. (2017)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.linear import Linear
from gcn_nmt.layers.positions import add_positions
from gcn_nmt.models.backbones.context import BackboneContext


class CNN(nn.Module):
    """h_t = ReLU(W [x_(t - k/2); ...; x_(t + k/2)] + b), with zeros beyond a sentence's ends.

    Each layer but the first has a residual connection. Positions are sinusoidal; the paper learns
    them.
    """

    def __init__(
        self, input_size: int, hidden_size: int, num_layers: int, kernel_size: int, dropout: float
    ) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        input_sizes = [input_size] + [hidden_size] * (num_layers - 1)
        self.layers = nn.ModuleList(Linear(kernel_size * size, hidden_size) for size in input_sizes)
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, context: BackboneContext) -> Tensor:
        """Map `states` [B, T, input_size] to [B, T, hidden_size]."""
        length = states.shape[1]
        padding = self.kernel_size // 2
        states = add_positions(states)
        for layer_index, layer in enumerate(self.layers):
            states = context.run_middle_hook(states, layer_index, len(self.layers))
            inputs = self.dropout(states) * context.token_mask[..., None]
            padded = F.pad(inputs, (0, 0, padding, padding))
            shifts = [padded[:, offset : offset + length] for offset in range(self.kernel_size)]
            outputs = layer(torch.cat(shifts, -1)).relu()
            states = states + outputs if layer_index else outputs
        return states
