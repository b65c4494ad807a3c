"""The interface that every decoder offers to training and to beam search.

Shapes: B sentences, R hypotheses (equally many for each sentence, in turn), S source tokens,
T target tokens, H heads, D hidden size, V vocabulary size.
"""

import math
from abc import abstractmethod
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.schema import Schema
from gcn_nmt.layers.dense_batch import gather_rows
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.linear import linear
from gcn_nmt.layers.loss import compute_output_loss
from gcn_nmt.models.backbones.backbone import build_embedding
from gcn_nmt.models.decoders.config import TranslationModelConfig
from gcn_nmt.models.encoder import GraphEncoder
from gcn_nmt.models.head import HeadModel
from gcn_nmt.runtime.precision import get_compute_dtype


class DecoderState(NamedTuple):
    """The state of a decoder. Large tensors are per sentence, so beam search never copies them."""

    sentences: tuple[Tensor, ...]  # each [B, ...]
    hypotheses: Tensor  # [R, ...]


class DecoderOutput(NamedTuple):
    """The result of decoding T steps."""

    outputs: Tensor  # [R, T, D]
    attention: Tensor  # [B, H, R / B * T, S] of the last block
    state: DecoderState  # after the last step


class TranslationModel(HeadModel):
    """An encoder and a decoder.

    With `share_embeddings` and a joint vocabulary, source, target and output have one table.
    """

    prefers_int8: ClassVar[bool] = True
    """Whether `--precision auto` selects int8 for the search, on a processor that has it."""

    def __init__(
        self, config: TranslationModelConfig, schema: Schema, share_embeddings: bool = True
    ) -> None:
        super().__init__()
        # `GraphEncoder` refuses a factor that is not among `tags`, and lists those.
        has_factors = schema.tags.keys() >= set(config.factor_tags)
        tags = config.factor_tags if has_factors else list(schema.tags)
        self.encoder = GraphEncoder(config, schema, tags)
        self.requires = [*config.graphs, *tags]
        self.target_tokenizer = schema.target_tokenizer
        self.target_embedding = None
        if schema.words is not None or not share_embeddings:
            vocab_size = len(self.target_tokenizer)
            self.target_embedding = build_embedding(vocab_size, config.encoder_embed_dim)
        self.dropout = Dropout(config.dropout)

    @abstractmethod
    def encode(self, batch: Batch) -> DecoderState:
        """Return the state before the first target token, with one hypothesis per sentence."""

    @abstractmethod
    def decode(self, prev_output_tokens: Tensor, state: DecoderState) -> DecoderOutput:
        """Advance `state` by `prev_output_tokens` [R, T]."""

    def forward(self, batch: Batch) -> Tensor:
        """Return the decoder's outputs [B, T, D] for the targets of `batch`."""
        return self.decode(batch["targets"]["prev_output_tokens"], self.encode(batch)).outputs

    def compute_losses(
        self, outputs: Tensor, batch: Batch, label_smoothing: float
    ) -> dict[str, Tensor]:
        token_index = batch["targets"]["token_index"]
        states = gather_rows(outputs, token_index)
        targets = gather_rows(batch["targets"]["token_ids"], token_index)
        weight, bias = self.output_layer
        if bias is not None:  # a constant feature, and zeros that keep the size a multiple of 8
            states = F.pad(F.pad(states, (0, 1), value=1), (0, 7))
            weight = F.pad(torch.column_stack([weight, bias]), (0, 7))
        mask = batch["targets"].get("loss_mask")
        if mask is None:
            loss, nll_loss = compute_output_loss(states, weight, targets, label_smoothing)
            return {"loss": loss, "nll_loss": nll_loss}
        # A zero state gives the weights no gradient, and has the loss of a uniform prediction.
        states = states * mask[:, None]
        loss, nll_loss = compute_output_loss(states, weight, targets, label_smoothing)
        padding_loss = (~mask).sum() * math.log(len(weight))
        return {"loss": loss - padding_loss, "nll_loss": nll_loss - padding_loss}

    @property
    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        """The weight [V, D] and the bias of the output layer."""
        return self._target_table.weight, None

    def embed_target(self, token_ids: Tensor) -> Tensor:
        """Return the scaled embeddings of target `token_ids`."""
        embeddings = self._target_table(token_ids) * self._target_table.embedding_dim**0.5
        return embeddings.to(get_compute_dtype(embeddings))

    def compute_logits(self, outputs: Tensor) -> Tensor:
        """Map `outputs` [..., D] to logits [..., V]."""
        return linear(outputs, *self.output_layer)

    @property
    def _target_table(self) -> nn.Embedding:
        return self.target_embedding or self.encoder.backbone.embedding


def shift_right(target: Tensor, eos_id: int) -> Tensor:
    """Return the decoder's input for `target` [B, T]. As in fairseq, it starts with `eos_id`."""
    return F.pad(target[:, :-1], (1, 0), value=eos_id)


def compute_masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Average `states` [B, S, D] over the true positions of `mask` [B, S]."""
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
