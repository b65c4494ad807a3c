"""The layers of T5, Marian and M2M-100, and the encoder that they form.

Shapes: B sentences, T tokens, D hidden size, H heads, A the size of all heads together.
"""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.layers.attention import compute_attention, split_heads
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.linear import Linear
from gcn_nmt.layers.positions import add_positions
from gcn_nmt.models.backbones.context import BackboneContext

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_new": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
    "swish": F.silu,
}
"""The functions, by their names in a Hugging Face configuration."""
_M2M_FIRST_POSITION = 2


@dataclass(frozen=True, kw_only=True)
class Seq2SeqArchitecture:
    """What a pretrained translation model determines. Checkpoints store the fields by name.

    | `family` | Normalization | Positions | Biases |
    |---|---|---|---|
    | t5 | RMS, before each sublayer | bucketed attention biases | no |
    | marian | layer norm, after each sublayer | sinusoids | yes |
    | m2m_100 | layer norm, before each sublayer | sinusoids | yes |
    """

    family: Literal["t5", "marian", "m2m_100"]
    hidden_size: int
    encoder_layers: int
    decoder_layers: int
    encoder_heads: int
    decoder_heads: int
    attention_size: int
    encoder_ffn_size: int
    decoder_ffn_size: int
    activation: str
    start_ids: list[int]
    """The decoder's input before the first target token."""
    is_gated: bool = False
    """Whether the feed-forward network multiplies two projections."""
    has_tied_output: bool = True
    embedding_scale: float = 1.0
    output_scale: float = 1.0
    norm_epsilon: float = 1e-5
    bucket_count: int = 0
    max_distance: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the option `seq2seq_architecture`."""
        return cls(**json.loads(text))

    def build_linear(self, input_size: int, output_size: int) -> Linear:
        """Return a linear map, with a bias if the family has them."""
        return Linear(input_size, output_size, bias=self.family != "t5")

    def build_norm(self) -> nn.Module:
        """Return the family's normalization layer."""
        norm_class = nn.RMSNorm if self.family == "t5" else nn.LayerNorm
        return norm_class(self.hidden_size, self.norm_epsilon)


class Sublayer(nn.Module):
    """Two projections, with a residual connection and normalization around them.

    The caller computes attention or an activation between `project` and `add_output`.
    """

    def __init__(
        self, architecture: Seq2SeqArchitecture, inner_size: int, part_count: int, dropout: float
    ) -> None:
        """`project` returns `part_count` concatenated parts, each of `inner_size`."""
        super().__init__()
        self.is_post_norm = architecture.family == "marian"
        self.norm = architecture.build_norm()
        self.input = architecture.build_linear(architecture.hidden_size, part_count * inner_size)
        self.output = architecture.build_linear(inner_size, architecture.hidden_size)
        self.dropout = Dropout(dropout)

    def project(self, states: Tensor) -> Tensor:
        """Apply the first projection to `states` [..., D]."""
        return self.input(states if self.is_post_norm else self.norm(states))

    def add_output(self, states: Tensor, inner_states: Tensor) -> Tensor:
        """Add the second projection of `inner_states` to `states` [..., D]."""
        states = states + self.dropout(self.output(inner_states))
        return self.norm(states) if self.is_post_norm else states


class FeedForward(Sublayer):
    """The position-wise sublayer."""

    def __init__(self, architecture: Seq2SeqArchitecture, inner_size: int, dropout: float) -> None:
        super().__init__(architecture, inner_size, 2 if architecture.is_gated else 1, dropout)
        self.is_gated = architecture.is_gated
        self.activation = ACTIVATIONS[architecture.activation]

    def forward(self, states: Tensor) -> Tensor:
        """Map `states` [..., D] to the same shape."""
        projected = self.project(states)
        if not self.is_gated:
            return self.add_output(states, self.activation(projected))
        gates, values = projected.chunk(2, -1)
        return self.add_output(states, self.activation(gates) * values)


class RelativePositionBias(nn.Module):
    """T5's bias of attention by the offset from a query to a key (Raffel et al. 2020).

    Half of the buckets of a direction are for one distance each. The others grow logarithmically
    up to `max_distance`.
    """

    bucket_ids: Tensor
    """The bucket of each offset from -`max_distance` to `max_distance`."""

    def __init__(self, architecture: Seq2SeqArchitecture, num_heads: int, is_causal: bool) -> None:
        super().__init__()
        self.max_distance = architecture.max_distance
        self.weight = nn.Parameter(torch.zeros(architecture.bucket_count, num_heads))
        offsets = torch.arange(-self.max_distance, self.max_distance + 1)
        bucket_count = architecture.bucket_count if is_causal else architecture.bucket_count // 2
        exact_count = bucket_count // 2
        distances = offsets.abs()
        log_distances = (distances.clamp(min=exact_count) / exact_count).log()
        fractions = log_distances / math.log(self.max_distance / exact_count)
        far_ids = exact_count + (fractions * (bucket_count - exact_count)).long()
        bucket_ids = far_ids.clamp(max=bucket_count - 1).where(distances >= exact_count, distances)
        if not is_causal:
            bucket_ids += (offsets > 0) * bucket_count
        self.register_buffer("bucket_ids", bucket_ids, persistent=False)

    def forward(self, offsets: Tensor) -> Tensor:
        """Map `offsets` [B, queries, keys] to biases [B, H, queries, keys]."""
        offset_ids = offsets.clamp(-self.max_distance, self.max_distance) + self.max_distance
        biases = F.embedding(self.bucket_ids[offset_ids], self.weight)
        return biases.permute(0, 3, 1, 2).float().contiguous()


class Seq2SeqStack(nn.Module):
    """What the encoder and the decoder have around their layers."""

    def __init__(
        self, architecture: Seq2SeqArchitecture, num_heads: int, dropout: float, is_causal: bool
    ) -> None:
        super().__init__()
        self.family = architecture.family
        self.num_heads = num_heads
        self.position_bias = None
        if self.family == "t5":
            self.position_bias = RelativePositionBias(architecture, num_heads, is_causal)
        self.dropout = Dropout(dropout)
        self.norm = nn.Identity() if self.family == "marian" else architecture.build_norm()

    def add_positions(self, states: Tensor, first_position: Tensor | int = 0) -> Tensor:
        """Return the input of the first layer, for scaled embeddings `states` [B, T, D]."""
        states = states.to(next(self.parameters()).dtype)  # T5's residuals grow to 10^4 and more
        if self.family == "marian":
            states = add_positions(states, first_position)
        elif self.family == "m2m_100":
            _, length, hidden_size = states.shape
            frequencies = torch.logspace(0, -4, hidden_size // 2, device=states.device)
            positions = torch.arange(length, device=states.device) + first_position
            angles = (positions[:, None] + _M2M_FIRST_POSITION) * frequencies
            states = states + torch.cat([angles.sin(), angles.cos()], 1).to(states.dtype)
        return self.dropout(states)


class Seq2SeqEncoder(Seq2SeqStack):
    """The encoder of a pretrained translation model."""

    def __init__(self, architecture: Seq2SeqArchitecture, dropout: float) -> None:
        super().__init__(architecture, architecture.encoder_heads, dropout, is_causal=False)
        self.embedding_scale = architecture.embedding_scale
        self.layers: Any = nn.ModuleList()
        for _ in range(architecture.encoder_layers):
            sublayers = {
                "self_attention": Sublayer(architecture, architecture.attention_size, 3, dropout),
                "ffn": FeedForward(architecture, architecture.encoder_ffn_size, dropout),
            }
            self.layers.append(nn.ModuleDict(sublayers))

    def forward(self, states: Tensor, context: BackboneContext) -> Tensor:
        """Map `states` [B, T, D] to the same shape."""
        states = self.add_positions(states)
        position_bias = None
        if self.position_bias:
            positions = torch.arange(states.shape[1], device=states.device)
            position_bias = self.position_bias((positions - positions[:, None])[None])
        for layer_index, layer in enumerate(self.layers):
            states = context.run_middle_hook(states, layer_index, len(self.layers))
            bias = position_bias
            if context.attention_bias is not None:
                bias = context.attention_bias[layer_index] + (0 if bias is None else bias)
            queries, keys, values = layer.self_attention.project(states).chunk(3, -1)
            keys = split_heads(keys, self.num_heads)
            values = split_heads(values, self.num_heads)
            contexts, _ = compute_attention(
                queries, keys, values, context.token_mask, bias, needs_weights=False
            )
            states = layer.ffn(layer.self_attention.add_output(states, contexts))
        return self.norm(states)
