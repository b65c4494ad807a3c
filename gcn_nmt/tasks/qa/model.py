"""Entity-GCN.

Shapes: B questions, N mentions, M mentions in the largest question, W words, C candidates,
D hidden size.
"""

from collections.abc import Sequence
from dataclasses import fields
from itertools import pairwise
from typing import Self, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.controls import apply_graph_control
from gcn_nmt.data.labels import IGNORE_INDEX
from gcn_nmt.data.schema import Schema
from gcn_nmt.layers.dense_batch import DenseBatchIndex
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.linear import Linear, matmul_fp32
from gcn_nmt.layers.loss import sum_cross_entropy
from gcn_nmt.layers.recurrent import LSTM
from gcn_nmt.layers.relational_gcn import GatedRelationalGCN
from gcn_nmt.models.alignment import average_rows
from gcn_nmt.models.backbones.birnn import BiRNN
from gcn_nmt.models.backbones.context import BackboneContext
from gcn_nmt.models.config import WordEncoderConfig
from gcn_nmt.models.encoder import GraphEncoder
from gcn_nmt.runtime.precision import get_compute_dtype
from gcn_nmt.tasks.qa.config import EDGE_TYPES, MENTIONS, EntityGCNConfig
from gcn_nmt.tasks.qa.encoding import ANSWER, CANDIDATE, IS_SUBJECT, QuestionBatch
from gcn_nmt.tasks.records import Prediction, RecordModel

_UNMENTIONED_LOGIT = -1e4  # finite, so that a question without any mention has a uniform answer


class EntityGCN(RecordModel):
    """De Cao, Aziz and Titov (2019), "Question answering by reasoning across documents with graph
    convolutional networks". With x_i the mean state of the words of mention i, and q the query's:

        h_i(0) = FFN([Linear(x_i) + marker(i is the subject); q])
        h(L)   = GatedRelationalGCN(h(0)), in L steps
        P(c)   proportional to exp(max over the mentions i of c of FFN([q; h_i(L)]))

    The marker is our addition: without it, a name outside the vocabulary cannot be recognized as
    the subject. A pretrained backbone is frozen, as ELMo is in the paper.
    """

    def __init__(self, config: EntityGCNConfig, schema: Schema) -> None:
        super().__init__()
        hidden_size = config.graph_hidden_size
        query_size = hidden_size // 2
        self.config = config
        self.requires = []
        self.encoder = GraphEncoder(_build_word_encoder_config(config), schema)
        self.is_encoder_frozen = schema.has_pretrained_tokenizer
        self.encoder.requires_grad_(not self.is_encoder_frozen)
        self.dropout = Dropout(config.dropout)
        self.query_layers = nn.ModuleList(
            BiRNN(input_size, output_size, 1, config.dropout, LSTM)
            for input_size, output_size in (
                (config.backbone_size, hidden_size),
                (hidden_size, query_size),
            )
        )
        self.mention_projection = Linear(config.backbone_size, query_size)
        self.subject_marker = nn.Embedding(2, query_size) if config.subject_marker else None
        self.mention_layers = _build_feed_forward(hidden_size, 2 * hidden_size, hidden_size)
        self.graph_layer = _build_graph_layer(config) if config.graphs else None
        self.edge_scorer = None
        if config.edge_weights == "induced":
            self.edge_scorer = Linear(hidden_size, hidden_size, bias=False)
        self.scorer = _build_feed_forward(query_size + hidden_size, query_size, query_size // 2, 1)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.encoder.train(mode and not self.is_encoder_frozen)
        return self

    def forward(self, batch: Batch) -> Tensor:
        """Return the logits [B, C]. Those of padding are those of a candidate without a mention."""
        question_batch = cast(QuestionBatch, batch)
        mention_scores = self.score_mentions(question_batch)
        batch_size, max_candidates = question_batch["mentioned_mask"].shape
        cells = batch["node_batch_index"] * (1 + max_candidates) + batch["tags"][CANDIDATE]
        logits = mention_scores.new_full((batch_size * (1 + max_candidates),), _UNMENTIONED_LOGIT)
        return logits.scatter_reduce(0, cells, mention_scores, "amax").view(batch_size, -1)[:, 1:]

    def score_mentions(self, batch: QuestionBatch) -> Tensor:
        """Return the logit [N] that each mention proposes for its candidate."""
        word_states = self.encoder(batch["passages"]).node_states.float()
        queries = self._encode_queries(word_states, batch)[batch["node_batch_index"]]
        mention_states = self._encode_mentions(word_states, queries, batch)
        mention_states = self._run_graph_layer(mention_states, batch)
        return self.scorer(self.dropout(torch.cat([queries, mention_states], 1))).float()[:, 0]

    def compute_losses(
        self, outputs: Tensor, batch: Batch, label_smoothing: float
    ) -> dict[str, Tensor]:
        """Smooth only over the candidates that have a mention."""
        answers = batch["targets"][ANSWER]
        smoothing_mask = cast(QuestionBatch, batch)["mentioned_mask"]
        smoothing_mask = smoothing_mask & (answers != IGNORE_INDEX)[:, None]
        uniform_targets = smoothing_mask / smoothing_mask.sum(1, keepdim=True).clamp(min=1)
        uniform_loss = -(uniform_targets * outputs.log_softmax(1)).sum()
        return {"loss": sum_cross_entropy(outputs, answers).lerp(uniform_loss, label_smoothing)}

    def decode_predictions(
        self, ensemble_outputs: Sequence[Tensor], batch: Batch, contexts: Sequence[Sequence[str]]
    ) -> list[list[Prediction]]:
        """Rank the candidates in `contexts` by the geometric mean of the models' probabilities."""
        mean_logits = torch.stack(list(ensemble_outputs)).mean(0).cpu()
        rankings = []
        for logits, candidates in zip(mean_logits, contexts, strict=True):
            scores = logits[: len(candidates)].log_softmax(0).tolist()
            predictions = map(Prediction, candidates, scores)
            rankings.append(sorted(predictions, key=lambda item: -item.log_probability))
        return rankings

    def _encode_queries(self, word_states: Tensor, batch: QuestionBatch) -> Tensor:
        """Return the last state of each direction [B, D / 2]."""
        context = BackboneContext(batch["query_mask"], batch["query_index"])
        states = word_states[batch["query_words"]].to(get_compute_dtype(word_states))
        for layer in self.query_layers:
            states = layer(states, context)
        forward_states, backward_states = states.float().chunk(2, -1)
        rows = torch.arange(len(states), device=states.device)
        last_positions = batch["query_mask"].sum(1) - 1
        last_states = torch.cat([forward_states[rows, last_positions], backward_states[:, 0]], 1)
        return F.layer_norm(last_states, last_states.shape[1:])

    def _encode_mentions(
        self, word_states: Tensor, queries: Tensor, batch: QuestionBatch
    ) -> Tensor:
        """Return h(0) [N, D], from `word_states` [W, *] and each mention's query [N, D / 2]."""
        mentions, words = batch["mention_words"]
        rows = word_states.index_select(0, words)
        means = average_rows(rows, mentions, batch["words_per_mention"])
        states = self.mention_projection(self.dropout(means)).float()
        states = F.layer_norm(states, states.shape[1:])
        if self.subject_marker:
            states = states + self.subject_marker(batch["tags"][IS_SUBJECT])
        return self.mention_layers(torch.cat([states, queries], 1)).float().tanh()

    def _run_graph_layer(self, states: Tensor, batch: Batch) -> Tensor:
        config = self.config
        if self.graph_layer is None:
            return states
        index = DenseBatchIndex.from_batch(batch)
        if self.edge_scorer:
            weights = _induce_edge_weights(self.edge_scorer(states), states, index)
            return self.graph_layer.propagate(states, weights, index)
        edge_index, label_ids = apply_graph_control(
            batch, MENTIONS, config.graph_control, config.graph_control_seed
        )
        # The unknown label, which a chain has, becomes the first type.
        edge_type = (label_ids - 1).clamp(0, self.graph_layer.num_labels - 1)
        return self.graph_layer(states, edge_index, edge_type, index)


def _build_word_encoder_config(config: EntityGCNConfig) -> WordEncoderConfig:
    """Return the options of the backbone, without the graph options, which apply to mentions."""
    options = {option.name: getattr(config, option.name) for option in fields(WordEncoderConfig)}
    options.update(graph_layers="none", graph_control="none", graph_hidden_size=0)
    return WordEncoderConfig(**options)


def _build_graph_layer(config: EntityGCNConfig) -> GatedRelationalGCN:
    has_edge_types = config.graph_labels and config.edge_weights == "fixed"
    return GatedRelationalGCN(
        config.graph_hidden_size,
        num_labels=len(EDGE_TYPES) if has_edge_types else 1,
        num_steps=len(config.graph_layer_specs),
        normalization=config.edge_normalization,
        gated=config.graph_gates,
        dropout=config.graph_dropout,
    )


def _build_feed_forward(*sizes: int) -> nn.Sequential:
    """Return linear layers with a ReLU after each but the last."""
    layers = nn.Sequential()
    for input_size, output_size in pairwise(sizes):
        linear = Linear(input_size, output_size)
        nn.init.xavier_uniform_(linear.weight)
        layers.extend([linear, nn.ReLU()])
    del layers[-1]
    return layers


def _induce_edge_weights(projected: Tensor, states: Tensor, index: DenseBatchIndex) -> Tensor:
    """Return sigmoid(`projected`_i . `states`_j) [B, M, 1, M], averaged over the other mentions."""
    scores = matmul_fp32(index.to_dense_batch(projected), index.to_dense_batch(states).mT)
    is_self_loop = torch.eye(scores.shape[1], dtype=torch.bool, device=scores.device)
    neighbor_mask = index.mask[:, None] & ~is_self_loop
    neighbor_counts = neighbor_mask.sum(2, keepdim=True).clamp(min=1)
    return (scores.sigmoid() * neighbor_mask / neighbor_counts)[:, :, None]
