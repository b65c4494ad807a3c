"""The encoder of BERT (Devlin et al. 2019), which takes pretrained weights.

Shapes: B sentences, T tokens, D hidden size.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.layers.cpu.attention import attend_packed
from gcn_nmt.layers.dense_batch import gather_rows, scatter_rows
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.models.backbones.context import BackboneContext
from gcn_nmt.models.backbones.transformer import LAYER_NORM_EPSILON, TransformerLayer
from gcn_nmt.runtime.precision import is_int8_enabled

MAX_POSITIONS = 512
_WINDOW_MARGIN = MAX_POSITIONS // 4


class Bert(nn.Module):
    """Learned positions, then post-norm layers.

    An input of more than `MAX_POSITIONS` tokens runs in windows that overlap by half. Each token
    takes its state from the window in whose middle half it lies.
    """

    def __init__(
        self, hidden_size: int, num_layers: int, num_heads: int, ffn_size: int, dropout: float
    ) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.randn(MAX_POSITIONS, hidden_size) * hidden_size**-0.5)
        self.norm = nn.LayerNorm(hidden_size, LAYER_NORM_EPSILON)
        self.dropout = Dropout(dropout)
        self.layers: Any = nn.ModuleList(
            TransformerLayer(hidden_size, num_heads, ffn_size) for _ in range(num_layers)
        )

    def forward(self, states: Tensor, context: BackboneContext) -> Tensor:
        """Map `states` [B, T, D] to the same shape."""
        run_layers = self._run_layers if states.shape[1] <= MAX_POSITIONS else self._run_windows
        layer_indices = range(len(self.layers))
        if context.middle_hook is None:
            return run_layers(states, context, layer_indices)
        middle = len(self.layers) // 2
        states = context.middle_hook(run_layers(states, context, layer_indices[:middle]))
        return run_layers(states, context, layer_indices[middle:])

    def _run_layers(self, states: Tensor, context: BackboneContext, layer_indices: range) -> Tensor:
        """Run the layers at `layer_indices`. Only attention computes on the padding."""
        mask = context.token_mask
        token_index = context.token_index
        if layer_indices.start == 0:
            embeddings = gather_rows(states + self.positions[: mask.shape[1]], token_index)
            packed = self.dropout(self.norm(embeddings))
        else:
            packed = gather_rows(states, token_index)
        for layer_index in layer_indices:
            layer = self.layers[layer_index]
            bias = None if context.attention_bias is None else context.attention_bias[layer_index]
            projected = layer.query_key_value(packed)
            if bias is None and is_int8_enabled():
                contexts = attend_packed(projected, token_index, mask, layer.num_heads)
            else:
                projected = scatter_rows(projected, token_index, mask)
                contexts = gather_rows(layer.attend(projected, mask, bias), token_index)
            packed = layer.attention_norm(packed + self.dropout(layer.attention_out(contexts)))
            packed = layer.ffn_norm(packed + self.dropout(layer.ffn(packed)))
        return scatter_rows(packed, token_index, mask)

    def _run_windows(
        self, states: Tensor, context: BackboneContext, layer_indices: range
    ) -> Tensor:
        """Run `_run_layers` on each window of a long batch, and join the results."""
        length = states.shape[1]
        windows = []
        for start in range(0, length - _WINDOW_MARGIN, 2 * _WINDOW_MARGIN):
            span = slice(start, start + MAX_POSITIONS)
            mask = context.token_mask[:, span].clone()
            mask[:, 0] = True  # a sentence may have ended, and attention needs a key
            all_tokens = torch.arange(mask.numel(), device=mask.device)
            bias = context.attention_bias
            window_bias = None if bias is None else bias[..., span, span]
            window_context = BackboneContext(mask, all_tokens, window_bias)
            windows.append(self._run_layers(states[:, span], window_context, layer_indices))
        middles = [window[:, _WINDOW_MARGIN : 3 * _WINDOW_MARGIN] for window in windows]
        joined = torch.cat([windows[0][:, :_WINDOW_MARGIN], *middles], 1)
        # A sentence that fits the first window has the same states as in a batch of its own.
        first_window = F.pad(windows[0], (0, 0, 0, length - MAX_POSITIONS))
        is_long = context.token_mask[:, MAX_POSITIONS, None, None]
        return torch.where(is_long, joined, first_window)
