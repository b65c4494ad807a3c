"""Single recurrent layers. `plain` is the torch module that holds the weights.

Shapes: B sentences, T steps, H hidden size.
"""

import torch
from torch import Tensor, nn

from gcn_nmt.layers.cpu.gru import run_recurrence
from gcn_nmt.layers.linear import linear


class GRU(nn.Module):
    """One layer of `torch.nn.GRU` (Cho et al. 2014), with a faster kernel on a CPU."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.plain = nn.GRU(input_size, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor, initial_state: Tensor | None = None) -> Tensor:
        """Map `inputs` [B, T, *] and `initial_state` [B, H] to each step's state [B, T, H]."""
        if initial_state is None:
            initial_state = inputs.new_zeros(len(inputs), self.plain.hidden_size)
        if not inputs.is_cpu:
            return _run_without_autocast(self.plain, inputs, initial_state[None])
        input_weight, recurrent_weight, input_bias, recurrent_bias = self.plain.parameters()
        projected = linear(inputs.transpose(0, 1), input_weight, input_bias)
        dtype = projected.dtype
        states = run_recurrence(
            projected, initial_state.to(dtype), recurrent_weight.to(dtype), recurrent_bias.to(dtype)
        )
        return states.transpose(0, 1)


class LSTM(nn.Module):
    """One layer of `torch.nn.LSTM` (Hochreiter and Schmidhuber 1997)."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.plain = nn.LSTM(input_size, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `inputs` [B, T, *] to each step's state [B, T, H]."""
        if inputs.is_cpu:
            return self.plain(inputs)[0]
        return _run_without_autocast(self.plain, inputs)


def _run_without_autocast(rnn: nn.RNNBase, *inputs: Tensor) -> Tensor:
    """Run `rnn` in its own dtype. Under autocast cuDNN uses fp16, where gradients underflow."""
    dtype = next(rnn.parameters()).dtype
    cast_inputs = [tensor.to(dtype).contiguous() for tensor in inputs]
    with torch.autocast(inputs[0].device.type, enabled=False):
        return rnn(*cast_inputs)[0]
