"""A pretrained translation model, with graph layers in its encoder.

Shapes: as in `base.py`, and C is the capacity of the cache.
"""

from itertools import batched
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.layers.attention import compute_attention, split_heads
from gcn_nmt.models.backbones.seq2seq import (
    FeedForward,
    Seq2SeqArchitecture,
    Seq2SeqStack,
    Sublayer,
)
from gcn_nmt.models.decoders.base import DecoderOutput, DecoderState, TranslationModel
from gcn_nmt.models.decoders.config import TranslationModelConfig
from gcn_nmt.models.decoders.transformer import allocate_slots, write_cache

_TENSORS_PER_LAYER = 4  # the keys and values of the source, then those of the target


class PretrainedTranslationModel(TranslationModel):
    """T5, Marian or M2M-100. Its cache is that of `TransformerTranslationModel`."""

    pretrained_prefix = ("encoder.backbone.base.", "decoder.")
    prefers_int8 = False  # it changes a third of T5's translations
    start_ids: Tensor

    def __init__(self, config: TranslationModelConfig, schema: Schema) -> None:
        if not config.seq2seq_architecture:
            raise InputError(
                "--arch gcn_pretrained needs data from gcn-nmt prepare translation --pretrained"
            )
        super().__init__(config, schema)
        self.architecture = Seq2SeqArchitecture.parse(config.seq2seq_architecture)
        self.decoder = _Decoder(self.architecture, len(self.target_tokenizer), config.dropout)
        if config.freeze_backbone:
            self.decoder.requires_grad_(False)
        start_ids = torch.tensor(self.architecture.start_ids)
        self.register_buffer("start_ids", start_ids, persistent=False)

    def encode(self, batch: Batch) -> DecoderState:
        source_mask = batch["token_mask"].clone()  # beam search modifies the state
        projected = self.decoder.keys_values(self.dropout(self.encoder(batch).token_states))
        sentence_state = [source_mask, source_mask[:, :0].long()]
        for keys, values in batched(projected.chunk(2 * len(self.decoder.layers), -1), 2):
            keys = split_heads(keys, self.decoder.num_heads)
            values = split_heads(values, self.decoder.num_heads)
            empty_cache = keys[:, :, :0]
            sentence_state += [keys, values, empty_cache, empty_cache]
        return DecoderState(tuple(sentence_state), source_mask[:, :0])

    def decode(self, prev_output_tokens: Tensor, state: DecoderState) -> DecoderOutput:
        """The first token of a hypothesis stands for the model's own `start_ids`."""
        row_count, step_count = prev_output_tokens.shape
        token_ids = prev_output_tokens
        if state.hypotheses.shape[1] == 0:
            token_ids = torch.cat([self.start_ids.expand(row_count, -1), token_ids[:, 1:]], 1)
        embeddings = self.encoder.backbone.embedding(token_ids) * self.architecture.embedding_scale
        outputs, attention, next_state = self.decoder(embeddings, state)
        attention = attention.unflatten(2, (-1, token_ids.shape[1]))[:, :, :, -step_count:]
        outputs = self.dropout(outputs[:, -step_count:]) * self.architecture.output_scale
        return DecoderOutput(outputs, attention.flatten(2, 3), next_state)

    @property
    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        weight: Tensor | None = self.decoder.output_weight
        if weight is None:
            weight = self.encoder.backbone.embedding.weight
        return weight, self.decoder.output_bias


class _Decoder(Seq2SeqStack):
    """Its state for each sentence is the source mask, each slot's position, and the caches."""

    output_bias: Tensor

    def __init__(self, architecture: Seq2SeqArchitecture, vocab_size: int, dropout: float) -> None:
        super().__init__(architecture, architecture.decoder_heads, dropout, is_causal=True)
        hidden_size = architecture.hidden_size
        attention_size = architecture.attention_size
        layer_count = architecture.decoder_layers
        self.keys_values = architecture.build_linear(hidden_size, layer_count * 2 * attention_size)
        self.layers: Any = nn.ModuleList()
        for _ in range(layer_count):
            sublayers = {
                "self_attention": Sublayer(architecture, attention_size, 3, dropout),
                "source_attention": Sublayer(architecture, attention_size, 1, dropout),
                "ffn": FeedForward(architecture, architecture.decoder_ffn_size, dropout),
            }
            self.layers.append(nn.ModuleDict(sublayers))
        self.output_weight = None
        if not architecture.has_tied_output:  # frozen, as the embeddings are
            weight = torch.zeros(vocab_size, hidden_size)
            self.output_weight = nn.Parameter(weight, requires_grad=False)
        self.register_buffer("output_bias", torch.zeros(vocab_size))

    def forward(self, embeddings: Tensor, state: DecoderState) -> DecoderOutput:
        """Advance `state` by the scaled `embeddings` [R, T, D]."""
        source_mask, slot_positions, *layer_states = state.sentences
        row_count, step_count, _ = embeddings.shape
        first_position = state.hypotheses[0].sum()
        states = self.add_positions(embeddings, first_position)
        slots, attention_mask = allocate_slots(state.hypotheses, len(source_mask), step_count)
        capacity = attention_mask.shape[-1]
        bias = None
        if self.position_bias:
            steps = torch.arange(slots.shape[1], device=slots.device) % step_count
            positions = (steps + first_position).expand_as(slots)
            slot_positions = F.pad(slot_positions, (0, capacity - slot_positions.shape[1]))
            slot_positions = slot_positions.scatter(1, slots, positions)
            bias = self.position_bias(slot_positions[:, None] - positions[..., None])

        sentence_state = [source_mask, slot_positions]
        layer_tensors = batched(layer_states, _TENSORS_PER_LAYER)
        for layer, tensors in zip(self.layers, layer_tensors, strict=True):
            source_keys, source_values, key_cache, value_cache = tensors
            queries, keys, values = layer.self_attention.project(states).chunk(3, -1)
            keys = write_cache(key_cache, keys, slots, capacity)
            values = write_cache(value_cache, values, slots, capacity)
            contexts, _ = compute_attention(
                queries, keys, values, attention_mask, bias, needs_weights=False
            )
            states = layer.self_attention.add_output(states, contexts)
            queries = layer.source_attention.project(states)
            contexts, weights = compute_attention(queries, source_keys, source_values, source_mask)
            states = layer.ffn(layer.source_attention.add_output(states, contexts))
            sentence_state += [source_keys, source_values, keys, values]
        cache_mask = attention_mask.view(row_count, step_count, capacity)[:, -1]
        next_state = DecoderState(tuple(sentence_state), cache_mask)
        return DecoderOutput(self.norm(states), weights, next_state)
