"""The bidirectional recurrent encoder."""

import torch
from torch import Tensor, nn

from gcn_nmt.layers.dense_batch import gather_rows
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.recurrent import GRU, LSTM
from gcn_nmt.models.backbones.context import BackboneContext


class BiRNN(nn.Module):
    """Stacked bidirectional layers. Each but the first has a residual connection."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int,
        dropout: float,
        cell: type[GRU | LSTM] = GRU,
    ) -> None:
        super().__init__()
        input_sizes = [input_size] + [hidden_size] * (num_layers - 1)
        self.forwards = nn.ModuleList(cell(size, hidden_size // 2) for size in input_sizes)
        self.backwards = nn.ModuleList(cell(size, hidden_size // 2) for size in input_sizes)
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, context: BackboneContext) -> Tensor:
        """Map `states` [B, T, input_size] to [B, T, hidden_size]."""
        reversed_index = _build_reversed_index(context.token_mask)

        def reverse_sentences(tensor: Tensor) -> Tensor:
            return gather_rows(tensor, reversed_index).view(tensor.shape)

        layers = zip(self.forwards, self.backwards, strict=True)
        for layer_index, (forward_rnn, backward_rnn) in enumerate(layers):
            states = context.run_middle_hook(states, layer_index, len(self.forwards))
            inputs = self.dropout(states)
            forward_states = forward_rnn(inputs)
            backward_states = reverse_sentences(backward_rnn(reverse_sentences(inputs)))
            outputs = torch.cat([forward_states, backward_states], -1)
            states = states + outputs if layer_index else outputs
        return states


def _build_reversed_index(mask: Tensor) -> Tensor:
    """Return the index in B * T that reverses each sentence, and leaves its padding last."""
    batch_size, length = mask.shape
    positions = torch.arange(length, device=mask.device)
    reversed_positions = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
    row_offsets = torch.arange(batch_size, device=mask.device)[:, None] * length
    return (row_offsets + reversed_positions).flatten()
