"""The tagging head: a linear classifier of each word, and a CRF over its BIO labels.

Shapes: B sentences, M words in the longest, N words in the batch, D hidden size, C labels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.instance import Entity
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.graphs.tagged import MENTIONS, TaggedSentence
from gcn_nmt.layers import crf
from gcn_nmt.layers.dense_batch import DenseBatchIndex
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.linear import Linear
from gcn_nmt.layers.loss import sum_cross_entropy
from gcn_nmt.models.encoder import GraphEncoder
from gcn_nmt.tasks.records import Prediction, RecordModel
from gcn_nmt.tasks.tagging.config import TaggingModelConfig
from gcn_nmt.tasks.tagging.encoding import (
    IN_MENTION,
    SPAN_TYPE,
    TARGET,
    decode_spans,
    list_word_tags,
)
from gcn_nmt.tasks.tagging.spelling import SPELLING_TAGS

_OUTSIDE_LABEL = 0
# Most words are outside every span. A model that starts so does not spend its warm-up on that.
_INITIAL_OUTSIDE_BIAS = 4.0


class TaggingOutput(NamedTuple):
    """The result of a forward pass."""

    logits: Tensor  # [N, C]
    transitions: Tensor  # [C previous, C next]


class TaggingModel(RecordModel):
    """emissions = Linear(GCN(backbone)), under a CRF, as in Cetoli et al. (2017).

    With `entity_pooling`, a word's state is first replaced by the elementwise maximum over itself
    and the words of all entity mentions, as in Nguyen and Grishman (2018). Unlike Cetoli et al.,
    the graph layer is gated and labeled, and the CRF forbids an I label that continues no span.
    """

    transition_constraints: Tensor

    def __init__(self, config: TaggingModelConfig, schema: Schema) -> None:
        super().__init__()
        self.config = config
        self.types = schema.tags[SPAN_TYPE]
        word_tags = _select_word_tags(config, schema)
        self.requires = [*config.graphs, *word_tags]
        spelling_tags = SPELLING_TAGS if config.spelling_features else ()
        self.encoder = GraphEncoder(config, schema, [*word_tags, *spelling_tags])
        self.dropout = Dropout(config.dropout)
        num_labels = 1 + 2 * len(self.types)
        self.classifier = Linear(config.output_size, num_labels)
        with torch.no_grad():
            self.classifier.bias[_OUTSIDE_LABEL] = _INITIAL_OUTSIDE_BIAS
        self.transitions = nn.Parameter(torch.zeros(num_labels, num_labels)) if config.crf else None
        self.register_buffer("transition_constraints", build_bio_constraints(num_labels))

    def forward(self, batch: Batch) -> TaggingOutput:
        node_states = self.encoder(batch).node_states
        if self.config.entity_pooling:
            node_states = _pool_with_mentions(node_states.float(), batch)
        logits = self.classifier(self.dropout(node_states)).float()
        if self.transitions is None:
            return TaggingOutput(logits, self.transition_constraints)
        return TaggingOutput(logits, self.transitions + self.transition_constraints)

    def compute_losses(
        self, outputs: TaggingOutput, batch: Batch, label_smoothing: float
    ) -> dict[str, Tensor]:
        """Under a CRF, `label_smoothing` is the weight of each word's loss on uniform labels."""
        labels = batch["tags"][TARGET]
        if self.transitions is None:
            return {"loss": sum_cross_entropy(outputs.logits, labels, label_smoothing)}
        index = DenseBatchIndex.from_batch(batch)
        emissions = index.to_dense_batch(outputs.logits)
        dense_labels = index.to_dense_batch(labels)
        nll = -_compute_log_probabilities(emissions, outputs.transitions, dense_labels, index).sum()
        uniform_loss = -outputs.logits.log_softmax(1).mean(1).sum()
        return {"loss": (1 - label_smoothing) * nll + label_smoothing * uniform_loss}

    def decode_predictions(
        self, ensemble_outputs: Sequence[TaggingOutput], batch: Batch, contexts: Sequence[Sentence]
    ) -> list[list[Prediction]]:
        """Return the best spans of each sentence in `contexts`, with their log probability."""
        index = DenseBatchIndex.from_batch(batch)
        emissions, transitions = self._average_outputs(ensemble_outputs, index)
        labels = crf.find_best_paths(emissions, transitions, index.mask)
        scores = _compute_log_probabilities(emissions, transitions, labels, index)
        predictions = []
        for sentence, row, score in zip(contexts, labels.tolist(), scores.tolist(), strict=True):
            answer = TaggedSentence(sentence, decode_spans(row, self.types))
            predictions.append([Prediction(answer, score)])
        return predictions

    def predict_spans(
        self, ensemble_outputs: Sequence[TaggingOutput], batch: Batch
    ) -> list[tuple[Entity, ...]]:
        """Return the spans of `decode_predictions`, without computing their probabilities."""
        index = DenseBatchIndex.from_batch(batch)
        emissions, transitions = self._average_outputs(ensemble_outputs, index)
        labels = crf.find_best_paths(emissions, transitions, index.mask)
        return [decode_spans(row, self.types) for row in labels.tolist()]

    def _average_outputs(
        self, ensemble_outputs: Sequence[TaggingOutput], index: DenseBatchIndex
    ) -> tuple[Tensor, Tensor]:
        """Return the mean emissions [B, M, C] with the outside penalty, and mean transitions."""
        logits = torch.stack([output.logits for output in ensemble_outputs]).mean(0)
        logits[:, _OUTSIDE_LABEL] -= self.config.outside_penalty
        transitions = torch.stack([output.transitions for output in ensemble_outputs]).mean(0)
        return index.to_dense_batch(logits), transitions.float()


def build_bio_constraints(num_labels: int) -> Tensor:
    """Return [C previous, C next]: `crf.FORBIDDEN` where an I label continues no span, else 0."""
    labels = torch.arange(num_labels)
    type_ids = (labels + 1) // 2
    is_inside = (labels % 2 == 0) & (labels != _OUTSIDE_LABEL)
    is_forbidden = is_inside & (type_ids[:, None] != type_ids)
    return is_forbidden * crf.FORBIDDEN


def _select_word_tags(config: TaggingModelConfig, schema: Schema) -> list[str]:
    """Return the tags of the input that a model with `config` embeds."""
    available_tags = list_word_tags(schema)
    names = set(config.factor_tags)
    if config.entity_pooling:
        if MENTIONS not in available_tags:
            raise InputError(
                "--entity-pooling reads entity mentions, which the data lacks; "
                "specify --entity-column to gcn-nmt prepare tags"
            )
        names.add(MENTIONS)
    unknown_names = names.difference(available_tags)
    if unknown_names:
        choices = ", ".join([*available_tags, "deprel", "role", "graph:NAME"])
        raise InputError(
            f"--source-factors names {min(unknown_names)!r}; expected some of: {choices}"
        )
    return sorted(names)


def _pool_with_mentions(node_states: Tensor, batch: Batch) -> Tensor:
    """Return the maximum [N, D] of each word's state and those of its sentence's mention words."""
    batch_index = batch["node_batch_index"]
    is_mention = batch["tags"][IN_MENTION].bool()
    mention_states = node_states.masked_fill(~is_mention[:, None], -torch.inf)
    maxima = node_states.new_full((len(batch["lengths"]), node_states.shape[1]), -torch.inf)
    scatter_index = batch_index[:, None].expand_as(node_states)
    maxima = maxima.scatter_reduce(0, scatter_index, mention_states, "amax")
    return torch.maximum(node_states, maxima.index_select(0, batch_index))


def _compute_log_probabilities(
    emissions: Tensor, transitions: Tensor, labels: Tensor, index: DenseBatchIndex
) -> Tensor:
    """Return the log probabilities [B] of `labels` [B, M]."""
    scores = crf.score_paths(emissions, transitions, labels, index.mask)
    return scores - crf.compute_log_partitions(emissions, transitions, index.mask)
