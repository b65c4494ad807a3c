"""The input-feeding decoder of the papers."""

import torch
from torch import Tensor

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.schema import Schema
from gcn_nmt.layers.linear import Linear, matmul_fp32
from gcn_nmt.layers.recurrent import GRU
from gcn_nmt.models.decoders.base import (
    DecoderOutput,
    DecoderState,
    TranslationModel,
    compute_masked_mean,
)
from gcn_nmt.models.decoders.config import TranslationModelConfig


class InputFeedingTranslationModel(TranslationModel):
    """As in the code of Bastings et al. (2017), "Graph convolutional encoders for syntax-aware
    neural machine translation", except that the mean excludes padding. No weights are shared.

        s_0 = Linear(mean of z),  c_0 = 0                       z: the encoder's states
        s_t = GRU(Linear([embedding(y_(t-1)); c_(t-1)]), s_(t-1))
        c_t = sum over j of softmax_j(v . tanh(U z_j + W s_t + b)) z_j
        logits = Linear(Linear([s_t; c_t]))

    The state of a sentence is z, U z and the mask, and that of a hypothesis is [s; c].
    """

    def __init__(self, config: TranslationModelConfig, schema: Schema) -> None:
        super().__init__(config, schema, share_embeddings=False)
        embed_dim = config.encoder_embed_dim
        source_size = config.output_size
        hidden_size = config.decoder_hidden_size
        self.state_sizes = [hidden_size, source_size]
        self.bridge = Linear(source_size, hidden_size)
        self.input = Linear(embed_dim + source_size, embed_dim)
        self.gru = GRU(embed_dim, hidden_size)
        self.key = Linear(source_size, source_size, bias=False)
        self.query = Linear(hidden_size, source_size)
        self.energy = Linear(source_size, 1, bias=False)
        self.combine = Linear(hidden_size + source_size, hidden_size)
        self.output = Linear(hidden_size, len(self.target_tokenizer))

    @property
    def output_layer(self) -> tuple[Tensor, Tensor]:
        return self.output.weight, self.output.bias

    def encode(self, batch: Batch) -> DecoderState:
        mask = batch["token_mask"].clone()  # beam search modifies the state
        source_states = self.encoder(batch).token_states
        source_mean = self.dropout(compute_masked_mean(source_states, mask))
        hidden = self.dropout(self.bridge(source_mean))
        source_states = self.dropout(source_states)
        context = hidden.new_zeros(len(hidden), source_states.shape[-1])
        source = source_states.float(), self.key(source_states), mask
        return DecoderState(source, torch.cat([hidden, context], 1))

    def decode(self, prev_output_tokens: Tensor, state: DecoderState) -> DecoderOutput:
        source_states, keys, mask = state.sentences
        step_state = state.hypotheses
        step_states = []
        step_weights = []
        for embedding in self.dropout(self.embed_target(prev_output_tokens)).unbind(1):
            hidden, context = step_state.split(self.state_sizes, 1)
            gru_input = self.input(torch.cat([embedding, context], 1))
            hidden = self.gru(gru_input[:, None], hidden)[:, 0]
            queries = self.query(hidden).unflatten(0, (len(mask), -1, 1))
            scores = self.energy((keys[:, None] + queries).tanh())[..., 0].float()
            weights = scores.masked_fill(~mask[:, None], -torch.inf).softmax(-1)
            context = matmul_fp32(weights, source_states).flatten(0, 1).to(hidden.dtype)
            step_state = torch.cat([hidden, context], 1)
            step_states.append(step_state)
            step_weights.append(weights)
        outputs = self.dropout(self.combine(torch.stack(step_states, 1)))
        attention = torch.stack(step_weights, 2).flatten(1, 2)[:, None]
        return DecoderOutput(outputs, attention, DecoderState(state.sentences, step_state))
