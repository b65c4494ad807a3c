"""A pre-norm Transformer decoder (Vaswani et al. 2017). C is the capacity of its cache."""

from itertools import batched

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.schema import Schema
from gcn_nmt.layers.attention import compute_attention, split_heads
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.feed_forward import build_feed_forward
from gcn_nmt.layers.linear import Linear
from gcn_nmt.layers.positions import add_positions
from gcn_nmt.models.decoders.base import DecoderOutput, DecoderState, TranslationModel
from gcn_nmt.models.decoders.config import TranslationModelConfig

_TENSORS_PER_BLOCK = 4  # the keys and values of the source, then those of the target
_CACHE_GROWTH = 16  # slots


class TransformerTranslationModel(TranslationModel):
    """Each sentence has one key-value cache for all of its hypotheses.

    The state of a hypothesis is only a mask over that cache, so beam search reorders no keys or
    values. New tokens reuse the slots of hypotheses that have left the beam.
    """

    def __init__(self, config: TranslationModelConfig, schema: Schema) -> None:
        super().__init__(config, schema)
        hidden_size = config.encoder_embed_dim
        self.num_heads = config.decoder_attention_heads
        self.source_norm = nn.LayerNorm(config.output_size)
        self.keys_values = Linear(config.output_size, config.decoder_layers * 2 * hidden_size)
        self.blocks = nn.ModuleList(_Block(config) for _ in range(config.decoder_layers))
        self.output_norm = nn.LayerNorm(hidden_size)

    def encode(self, batch: Batch) -> DecoderState:
        source_mask = batch["token_mask"].clone()  # beam search modifies the state
        projected = self.keys_values(self.source_norm(self.encoder(batch).token_states))
        sentence_state = [source_mask]
        for keys, values in batched(projected.chunk(2 * len(self.blocks), -1), 2):
            keys = split_heads(keys, self.num_heads)
            values = split_heads(values, self.num_heads)
            empty_cache = keys[:, :, :0]
            sentence_state += [keys, values, empty_cache, empty_cache]
        return DecoderState(tuple(sentence_state), source_mask[:, :0])

    def decode(self, prev_output_tokens: Tensor, state: DecoderState) -> DecoderOutput:
        source_mask, *block_states = state.sentences
        cache_mask = state.hypotheses
        embeddings = self.embed_target(prev_output_tokens)
        hidden_states = self.dropout(add_positions(embeddings, first_position=cache_mask[0].sum()))
        step_count = prev_output_tokens.shape[1]
        slots, attention_mask = allocate_slots(cache_mask, len(source_mask), step_count)
        sentence_state = [source_mask]
        for index, block in enumerate(self.blocks):
            start = index * _TENSORS_PER_BLOCK
            keys, values, *kv_cache = block_states[start : start + _TENSORS_PER_BLOCK]
            source = keys, values, source_mask
            hidden_states, attention, kv_cache = block(
                hidden_states, source, kv_cache, slots, attention_mask
            )
            sentence_state += [keys, values, *kv_cache]
        next_cache_mask = attention_mask.view(*prev_output_tokens.shape, -1)[:, -1]
        next_state = DecoderState(tuple(sentence_state), next_cache_mask)
        return DecoderOutput(self.output_norm(hidden_states), attention, next_state)


class _Block(nn.Module):
    def __init__(self, config: TranslationModelConfig) -> None:
        super().__init__()
        hidden_size = config.encoder_embed_dim
        self.self_norm = nn.LayerNorm(hidden_size)
        self.query_norm = nn.LayerNorm(hidden_size)
        self.ffn_norm = nn.LayerNorm(hidden_size)
        self.query_key_value = Linear(hidden_size, 3 * hidden_size)
        self.self_context = Linear(hidden_size, hidden_size)
        self.query = Linear(hidden_size, hidden_size)
        self.context = Linear(hidden_size, hidden_size)
        self.ffn = build_feed_forward(hidden_size, config.decoder_ffn_embed_dim)
        self.dropout = Dropout(config.dropout)

    def forward(
        self,
        hidden_states: Tensor,
        source: tuple[Tensor, ...],
        kv_cache: list[Tensor],
        slots: Tensor,
        attention_mask: Tensor,
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Return the new `hidden_states` [R, T, D], the source attention and the new cache."""
        queries, keys, values = self.query_key_value(self.self_norm(hidden_states)).chunk(3, -1)
        capacity = attention_mask.shape[-1]
        keys = write_cache(kv_cache[0], keys, slots, capacity)
        values = write_cache(kv_cache[1], values, slots, capacity)
        contexts, _ = compute_attention(queries, keys, values, attention_mask)
        hidden_states = hidden_states + self.dropout(self.self_context(contexts))
        queries = self.query(self.query_norm(hidden_states))
        contexts, attention = compute_attention(queries, *source)
        hidden_states = hidden_states + self.dropout(self.context(contexts))
        hidden_states = hidden_states + self.dropout(self.ffn(self.ffn_norm(hidden_states)))
        return hidden_states, attention, [keys, values]


def allocate_slots(cache_mask: Tensor, batch_size: int, step_count: int) -> tuple[Tensor, Tensor]:
    """Find free slots for the next `step_count` tokens of each hypothesis, growing the cache.

    Args:
        cache_mask: [R, C], the slots of each hypothesis's earlier tokens.
        batch_size: B.
        step_count: T.

    Returns:
        The slots [B, R / B * T], and the attention mask [B, R / B * T, new C] of each new token:
        the earlier tokens of its hypothesis, and itself.
    """
    beam_size = len(cache_mask) // batch_size
    new_count = beam_size * step_count
    capacity = cache_mask.shape[1]
    cache_mask = cache_mask.unflatten(0, (batch_size, beam_size))
    if capacity == 0:  # as in training, where no shape may depend on the data
        cache_mask = F.pad(cache_mask, (0, new_count))
    else:
        required = int(cache_mask.any(1).sum(1).max()) + new_count
        if required > capacity:
            cache_mask = F.pad(cache_mask, (0, required + -required % _CACHE_GROWTH - capacity))
    slots = cache_mask.any(1).argsort(dim=1, stable=True)[:, :new_count]
    new_tokens = torch.arange(new_count, device=cache_mask.device)
    hypothesis_ids = new_tokens // step_count
    causal_mask = (new_tokens <= new_tokens[:, None]) & (hypothesis_ids == hypothesis_ids[:, None])
    scatter_index, causal_mask = torch.broadcast_tensors(slots[:, None], causal_mask)
    attention_mask = cache_mask.repeat_interleave(step_count, 1)
    return slots, attention_mask.scatter_(2, scatter_index, causal_mask)


def write_cache(cache: Tensor, entries: Tensor, slots: Tensor, capacity: int) -> Tensor:
    """Write `entries` [R, T, D] to `slots` of `cache` [B, H, C, D / H], grown to `capacity`."""
    batch_size, num_heads, old_capacity, head_dim = cache.shape
    entries = entries.reshape(batch_size, -1, num_heads * head_dim)
    if old_capacity == 0:
        return split_heads(entries, num_heads)
    if capacity > old_capacity:
        cache = F.pad(cache, (0, 0, 0, capacity - old_capacity))
    head_indices = torch.arange(batch_size * num_heads, device=slots.device)
    rows = (head_indices.view(batch_size, 1, num_heads) * capacity + slots[..., None]).flatten()
    cache.view(-1, head_dim).index_copy_(0, rows, entries.reshape(-1, head_dim).to(cache.dtype))
    return cache
