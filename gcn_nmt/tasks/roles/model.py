"""The role labeling head.

Shapes: B windows, N words in the batch, D hidden size, R roles, S senses.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.labels import NO_ROLE, UNKNOWN_LABEL
from gcn_nmt.data.schema import Schema
from gcn_nmt.graphs.sentence import ROLES, Frame
from gcn_nmt.layers.dense_batch import DenseBatchIndex
from gcn_nmt.layers.dropout import Dropout, IdDropout
from gcn_nmt.layers.linear import Linear, matmul_fp32
from gcn_nmt.layers.loss import sum_cross_entropy
from gcn_nmt.models.encoder import GraphEncoder
from gcn_nmt.tasks.records import Prediction, RecordModel
from gcn_nmt.tasks.roles.config import RoleModelConfig
from gcn_nmt.tasks.roles.encoding import (
    IS_PREDICATE,
    ROLE,
    PredicateWindow,
    SentenceFrame,
    list_pos_tags,
)
from gcn_nmt.tasks.roles.senses import (
    CURRENT_PREDICATE,
    LEMMA,
    MARK,
    NO_LEMMAS,
    SENSE,
    find_default_suffix,
    parse_sense,
)

_SENSE_SIZE = 64


class RoleOutput(NamedTuple):
    """The logits of each decision."""

    roles: Tensor  # [N, R]
    senses: Tensor  # [B, S]
    is_predicate: Tensor  # [N, 2]


class RoleModel(RecordModel):
    """Marcheggiani and Titov (2017), "Encoding sentences with graph convolutional networks for
    semantic role labeling". For word i, predicate p with lemma l, and role r:

        score(r | i, p, l) = ReLU(U [q_l; q_r] + b) . [t_i; t_p]

    The softmax is over all roles, whereas the authors' code restricts it using the gold roles. We
    add two classifiers. One chooses among the senses that training saw with the lemma, and the
    other detects predicates, in a window that marks none.
    """

    sense_lemma_ids: Tensor  # [S]

    def __init__(self, config: RoleModelConfig, schema: Schema) -> None:
        super().__init__()
        labels = schema.labels
        hidden_size = config.output_size
        embed_dim = config.role_embed_dim
        pos_tags = list_pos_tags(schema)
        self.schema = schema
        self.requires = [*config.graphs, *pos_tags]
        if NO_LEMMAS not in schema.tags:
            self.requires.append(LEMMA)
        self.default_suffix = find_default_suffix(schema.tags[SENSE])
        self.encoder = GraphEncoder(config, schema, [*pos_tags, LEMMA, MARK])
        self.dropout = Dropout(config.dropout)
        self.lemma_dropout = IdDropout(config.lemma_dropout, UNKNOWN_LABEL)
        self.lemmas = nn.Parameter(torch.zeros(len(labels[LEMMA]), embed_dim))
        self.roles = nn.Parameter(torch.randn(len(labels[ROLES]), embed_dim))
        self.from_lemma = Linear(embed_dim, 2 * hidden_size, bias=False)
        self.from_role = Linear(embed_dim, 2 * hidden_size)
        self.senses = nn.Sequential(
            Linear(hidden_size, _SENSE_SIZE), Linear(_SENSE_SIZE, len(labels[SENSE]))
        )
        self.finder = Linear(hidden_size, 2)  # detects predicates
        lemma_ids = [labels[LEMMA][parse_sense(sense)[0]] for sense in schema.tags[SENSE]]
        sense_lemma_ids = torch.tensor([UNKNOWN_LABEL, *lemma_ids])
        self.register_buffer("sense_lemma_ids", sense_lemma_ids, persistent=False)

    def forward(self, batch: Batch) -> RoleOutput:
        predicates = _locate_predicates(batch)
        sense_mask = self.sense_lemma_ids == batch["tags"][LEMMA][predicates, None]
        lemma_ids = self.lemma_dropout(batch["tags"][LEMMA])
        encoder_input: Batch = {**batch, "tags": {**batch["tags"], LEMMA: lemma_ids}}
        word_states = self.dropout(self.encoder(encoder_input).node_states)
        predicate_states = word_states.index_select(0, predicates)

        lemma_terms = self.from_lemma(self.lemmas.index_select(0, lemma_ids[predicates]))
        role_weights = (lemma_terms[:, None] + self.from_role(self.roles)).relu_()  # [B, R, 2D]
        word_weights, predicate_weights = role_weights.chunk(2, -1)
        index = DenseBatchIndex.from_batch(batch)
        word_scores = matmul_fp32(index.to_dense_batch(word_states), word_weights.mT)
        products = predicate_weights * predicate_states[:, None]
        predicate_scores = products.sum(-1, dtype=torch.float32)[:, None]
        role_logits = index.to_packed(word_scores + predicate_scores) * word_states.shape[1] ** -0.5

        sense_logits = self.senses(predicate_states).float().masked_fill(~sense_mask, -torch.inf)
        return RoleOutput(role_logits, sense_logits, self.finder(word_states).float())

    def compute_losses(
        self, outputs: RoleOutput, batch: Batch, label_smoothing: float
    ) -> dict[str, Tensor]:
        tags = batch["tags"]
        role_loss = sum_cross_entropy(outputs.roles, tags[ROLE], label_smoothing)
        sense_loss = sum_cross_entropy(outputs.senses, tags[SENSE][_locate_predicates(batch)])
        detection_loss = sum_cross_entropy(outputs.is_predicate, tags[IS_PREDICATE])
        return {"loss": role_loss + sense_loss + detection_loss}

    def decode_predictions(
        self,
        ensemble_outputs: Sequence[RoleOutput],
        batch: Batch,
        contexts: Sequence[PredicateWindow],
    ) -> list[list[Prediction]]:
        """Return the `SentenceFrame` of each window's predicate."""
        role_ids = _compute_ensemble_argmax([output.roles for output in ensemble_outputs])
        sense_ids = _compute_ensemble_argmax([output.senses for output in ensemble_outputs])
        role_rows = role_ids.split(batch["nodes_per_sentence"].tolist())
        predictions = []
        for window, row, sense_id in zip(contexts, role_rows, sense_ids.tolist(), strict=True):
            frame = self._build_frame(window, row.tolist(), sense_id)
            predictions.append([Prediction(SentenceFrame(window.sentence_index, frame))])
        return predictions

    def _build_frame(self, window: PredicateWindow, role_ids: list[int], sense_id: int) -> Frame:
        assert window.predicate is not None
        if sense_id == UNKNOWN_LABEL:
            roleset = window.lemma + self.default_suffix
        else:
            _, roleset = parse_sense(self.schema.tags[SENSE][sense_id - 1])
        arguments = []
        for word, role_id in enumerate(role_ids, window.start):
            if role_id != NO_ROLE:
                arguments.append((word, self.schema.graphs[ROLES][role_id - 1]))
        return Frame(window.predicate, roleset, tuple(arguments))


def decode_predicates(
    ensemble_outputs: Sequence[RoleOutput], batch: Batch, windows: Sequence[PredicateWindow]
) -> list[list[int]]:
    """Return the predicates in each detection window, as indices in its sentence."""
    is_predicate = _compute_ensemble_argmax([output.is_predicate for output in ensemble_outputs])
    rows = is_predicate.split(batch["nodes_per_sentence"].tolist())
    return [
        (row.nonzero()[:, 0] + window.start).tolist()
        for window, row in zip(windows, rows, strict=True)
    ]


def _compute_ensemble_argmax(logits: Sequence[Tensor]) -> Tensor:
    """Choose by the product of the models' probabilities, as the paper does."""
    return torch.stack(list(logits)).sum(0).argmax(1).cpu()


def _locate_predicates(batch: Batch) -> Tensor:
    """Return the node [B] of each window's predicate, or of a detection window's first word."""
    is_current = (batch["tags"][MARK] == CURRENT_PREDICATE).int()
    positions = DenseBatchIndex.from_batch(batch).to_dense_batch(is_current).argmax(1)
    word_counts = batch["nodes_per_sentence"]
    return word_counts.cumsum(0) - word_counts + positions
