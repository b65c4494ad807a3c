"""The pre-norm Transformer encoder (Vaswani et al. 2017).

Shapes: B sentences, T tokens, D hidden size, H heads.
"""

from typing import Any

from torch import Tensor, nn

from gcn_nmt.layers.attention import compute_attention, split_heads
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.feed_forward import build_feed_forward
from gcn_nmt.layers.linear import Linear
from gcn_nmt.layers.positions import add_positions
from gcn_nmt.models.backbones.context import BackboneContext

LAYER_NORM_EPSILON = 1e-12  # as in BERT


class Transformer(nn.Module):
    """Sinusoidal positions, layers that normalize their inputs, and a final layer norm."""

    def __init__(
        self, hidden_size: int, num_layers: int, num_heads: int, ffn_size: int, dropout: float
    ) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.layers: Any = nn.ModuleList(
            TransformerLayer(hidden_size, num_heads, ffn_size) for _ in range(num_layers)
        )
        self.norm = nn.LayerNorm(hidden_size)

    def forward(self, states: Tensor, context: BackboneContext) -> Tensor:
        """Map `states` [B, T, D] to the same shape."""
        states = self.dropout(add_positions(states))
        for layer_index, layer in enumerate(self.layers):
            states = context.run_middle_hook(states, layer_index, len(self.layers))
            bias = None if context.attention_bias is None else context.attention_bias[layer_index]
            projected = layer.query_key_value(layer.attention_norm(states))
            contexts = layer.attend(projected, context.token_mask, bias)
            states = states + self.dropout(layer.attention_out(contexts))
            states = states + self.dropout(layer.ffn(layer.ffn_norm(states)))
        return self.norm(states)


class TransformerLayer(nn.Module):
    """The weights of one encoder layer, which the pre-norm and post-norm layouts share."""

    def __init__(self, hidden_size: int, num_heads: int, ffn_size: int) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.query_key_value = Linear(hidden_size, 3 * hidden_size)
        self.attention_out = Linear(hidden_size, hidden_size)
        self.attention_norm = nn.LayerNorm(hidden_size, LAYER_NORM_EPSILON)
        self.ffn = build_feed_forward(hidden_size, ffn_size)
        self.ffn_norm = nn.LayerNorm(hidden_size, LAYER_NORM_EPSILON)

    def attend(self, projected: Tensor, mask: Tensor, bias: Tensor | None) -> Tensor:
        """Map the output of `query_key_value` [B, T, 3D] to contexts [B, T, D]."""
        queries, keys, values = projected.chunk(3, -1)
        keys = split_heads(keys, self.num_heads)
        values = split_heads(values, self.num_heads)
        contexts, _ = compute_attention(queries, keys, values, mask, bias, needs_weights=False)
        return contexts
