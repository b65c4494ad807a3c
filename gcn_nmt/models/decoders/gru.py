"""An attentional GRU decoder that processes a whole target in one call."""

import torch
from torch import Tensor, nn

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.schema import Schema
from gcn_nmt.layers.attention import compute_attention, split_heads
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.feed_forward import build_feed_forward
from gcn_nmt.layers.linear import Linear
from gcn_nmt.layers.recurrent import GRU
from gcn_nmt.models.decoders.base import (
    DecoderOutput,
    DecoderState,
    TranslationModel,
    compute_masked_mean,
)
from gcn_nmt.models.decoders.config import TranslationModelConfig


class GRUTranslationModel(TranslationModel):
    """Each block is a GRU, attention and a feed-forward network, with pre-norm residuals.

    Bastings et al. (2017) feed each step's context into the next step, which forces a loop over
    the target. Here the GRU of the next block tracks the attention history. The state of a sentence
    is the source's keys, values and mask, and that of a hypothesis is each GRU's state.
    """

    def __init__(self, config: TranslationModelConfig, schema: Schema) -> None:
        super().__init__(config, schema)
        hidden_size = config.encoder_embed_dim
        source_size = config.output_size
        self.num_heads = config.decoder_attention_heads
        self.source_norm = nn.LayerNorm(source_size)
        self.keys_values = Linear(source_size, 2 * hidden_size)
        self.bridge = Linear(source_size, config.decoder_layers * hidden_size)
        self.blocks = nn.ModuleList(_Block(config) for _ in range(config.decoder_layers))
        self.output_norm = nn.LayerNorm(hidden_size)

    def encode(self, batch: Batch) -> DecoderState:
        mask = batch["token_mask"].clone()  # beam search modifies the state
        source_states = self.dropout(self.source_norm(self.encoder(batch).token_states))
        keys, values = self.keys_values(source_states).chunk(2, -1)
        source = split_heads(keys, self.num_heads), split_heads(values, self.num_heads), mask
        gru_states = self.bridge(compute_masked_mean(source_states, mask)).tanh()
        return DecoderState(source, gru_states.unflatten(1, (len(self.blocks), -1)))

    def decode(self, prev_output_tokens: Tensor, state: DecoderState) -> DecoderOutput:
        hidden_states = self.dropout(self.embed_target(prev_output_tokens))
        next_gru_states = []
        for block, gru_state in zip(self.blocks, state.hypotheses.unbind(1), strict=True):
            hidden_states, attention, gru_state = block(hidden_states, state.sentences, gru_state)
            next_gru_states.append(gru_state)
        next_state = DecoderState(state.sentences, torch.stack(next_gru_states, 1))
        return DecoderOutput(self.output_norm(hidden_states), attention, next_state)


class _Block(nn.Module):
    def __init__(self, config: TranslationModelConfig) -> None:
        super().__init__()
        hidden_size = config.encoder_embed_dim
        self.gru_norm = nn.LayerNorm(hidden_size)
        self.query_norm = nn.LayerNorm(hidden_size)
        self.ffn_norm = nn.LayerNorm(hidden_size)
        self.gru = GRU(hidden_size, hidden_size)
        self.query = Linear(hidden_size, hidden_size)
        self.context = Linear(hidden_size, hidden_size)
        self.ffn = build_feed_forward(hidden_size, config.decoder_ffn_embed_dim)
        self.dropout = Dropout(config.dropout)

    def forward(
        self, hidden_states: Tensor, source: tuple[Tensor, ...], gru_state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the new `hidden_states` [R, T, D], the attention weights and the GRU's state."""
        gru_states = self.gru(self.gru_norm(hidden_states), gru_state)
        hidden_states = hidden_states + self.dropout(gru_states)
        queries = self.query(self.query_norm(hidden_states))
        contexts, attention = compute_attention(queries, *source)
        hidden_states = hidden_states + self.dropout(self.context(contexts))
        hidden_states = hidden_states + self.dropout(self.ffn(self.ffn_norm(hidden_states)))
        return hidden_states, attention, gru_states[:, -1]
