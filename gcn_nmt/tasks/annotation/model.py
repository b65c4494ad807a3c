"""The annotation head: tags, lemmas, a tree, predicates and roles from one encoder pass.

Shapes: B sentences, N words in the batch, M words in the longest sentence, P pairs of words,
D hidden size.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.labels import IGNORE_INDEX, NO_ROLE, UNKNOWN_LABEL
from gcn_nmt.data.schema import Schema
from gcn_nmt.graphs.mst import decode_best_tree
from gcn_nmt.graphs.sentence import ROLES, ROOT, SYNTAX
from gcn_nmt.layers.biaffine import Biaffine, PairClassifier
from gcn_nmt.layers.dense_batch import DenseBatchIndex, gather_rows
from gcn_nmt.layers.dropout import Dropout, IdDropout
from gcn_nmt.layers.linear import Linear, matmul_fp32
from gcn_nmt.layers.loss import sum_cross_entropy
from gcn_nmt.models.backbones.birnn import BiRNN
from gcn_nmt.models.backbones.context import BackboneContext
from gcn_nmt.models.encoder import GraphEncoder
from gcn_nmt.models.head import HeadModel
from gcn_nmt.tasks.annotation.config import AnnotationModelConfig
from gcn_nmt.tasks.annotation.encoding import FIXED_PREDICATES, list_role_candidates
from gcn_nmt.tokenizers.pretrained import PretrainedTokenizer

_TAGS = ("upos", "lemma", "predicate")
_LEMMA_CANDIDATES = 4
_PATH_FEATURES = 6


class ParserFeatures(NamedTuple):
    """The result of a forward pass."""

    word_states: Tensor  # [N, D]
    head_scores: Tensor  # [B, M dependents, M heads]; a word that heads itself is the root
    word_index: DenseBatchIndex


class AnnotationPrediction(NamedTuple):
    """Label ids, with the words numbered through the batch."""

    upos: Tensor  # [N]
    lemma_rules: Tensor  # [N, candidates], the most probable first
    is_predicate: Tensor  # [N]
    arcs: dict[str, Tensor]  # [*, 3] head, dependent, label; the tree has a row for each word


class AnnotationModel(HeadModel):
    """A BiGRU over the encoder's words, a classifier for each tag, a biaffine parser, and a role
    classifier over each pair of a predicate and a word.

    Most role arcs follow a short path in the tree, so the role classifier also reads the parser's
    probability of each such path.
    """

    pretrained_prefix = "encoder."

    def __init__(self, config: AnnotationModelConfig, schema: Schema) -> None:
        super().__init__()
        labels = schema.labels
        hidden_size = config.output_size
        scorer_size = config.scorer_dim
        dropout = config.scorer_dropout
        assert isinstance(schema.tokenizer, PretrainedTokenizer)
        self.requires = []
        self.root_label_id = labels[SYNTAX]["root"]
        self.predicate_label_id = labels["predicate"]["yes"]
        self.token_dropout = IdDropout(config.piece_dropout, schema.tokenizer.mask_id)
        self.encoder = GraphEncoder(config, schema, tags=["shape"])
        self.context = BiRNN(hidden_size, hidden_size, 1, dropout)
        self.dropout = Dropout(dropout)
        self.taggers = nn.ModuleDict({tag: Linear(hidden_size, len(labels[tag])) for tag in _TAGS})
        self.parser = Biaffine(hidden_size, scorer_size, dropout)
        self.relations = PairClassifier(hidden_size, scorer_size, len(labels[SYNTAX]), dropout)
        self.roles = PairClassifier(
            hidden_size, scorer_size, len(labels[ROLES]), dropout, _PATH_FEATURES
        )

    def forward(self, batch: Batch) -> ParserFeatures:
        if self.training:
            batch = {**batch, "token_ids": self._mask_word_tokens(batch)}
        word_index = DenseBatchIndex.from_batch(batch)
        states = word_index.to_dense_batch(self.encoder(batch).node_states)
        context = BackboneContext(word_index.mask, word_index.flat_index)
        states = self.dropout(states + self.context(states, context))
        head_scores = self.parser(states).masked_fill(~word_index.mask[:, None], -torch.inf)
        return ParserFeatures(word_index.to_packed(states), head_scores, word_index)

    def compute_losses(
        self, outputs: ParserFeatures, batch: Batch, label_smoothing: float
    ) -> dict[str, Tensor]:
        """Sum the cross-entropy of every annotated decision.

        Only tags and dependency labels are smoothed: heads and roles have too many wrong classes.
        """
        word_states, head_scores, word_index = outputs
        targets = batch["targets"]
        losses = []
        for tag, tagger in self.taggers.items():
            logits = tagger(word_states)
            losses.append(sum_cross_entropy(logits, batch["tags"][tag], label_smoothing))

        heads, dependents, label_ids = targets["tree"].unbind(1)
        head_logits = word_index.to_packed(head_scores).index_select(0, dependents)
        losses.append(sum_cross_entropy(head_logits, word_index.positions[heads]))
        label_logits = self.relations(word_states, heads, dependents)
        losses.append(sum_cross_entropy(label_logits, label_ids, label_smoothing))

        role_logits = self._score_roles(outputs, targets["predicates"], targets["arguments"])
        losses.append(sum_cross_entropy(role_logits, targets["roles"]))
        return {"loss": torch.stack(losses).sum()}

    def decode_predictions(self, features: ParserFeatures, batch: Batch) -> AnnotationPrediction:
        """Return the best tags, tree, predicates and roles."""
        logits = {}
        for tag, tagger in self.taggers.items():
            logits[tag] = _exclude_unknown_label(tagger(features.word_states))
        is_predicate = logits["predicate"].argmax(1) == self.predicate_label_id
        fixed = batch["tags"].get(FIXED_PREDICATES)
        if fixed is not None:
            is_predicate = torch.where(fixed == IGNORE_INDEX, is_predicate, fixed.bool())
        predicates, arguments = list_role_candidates(batch, is_predicate)
        role_ids = self._score_roles(features, predicates, arguments).argmax(1)
        role_arcs = torch.column_stack([predicates, arguments, role_ids])[role_ids != NO_ROLE]
        lemma_count = min(_LEMMA_CANDIDATES, logits["lemma"].shape[1] - 1)
        return AnnotationPrediction(
            upos=logits["upos"].argmax(1),
            lemma_rules=logits["lemma"].topk(lemma_count).indices,
            is_predicate=is_predicate,
            arcs={SYNTAX: self._decode_trees(features), ROLES: role_arcs},
        )

    def _mask_word_tokens(self, batch: Batch) -> Tensor:
        """Return the token ids after dropout, which spares the special tokens."""
        token_ids = batch["token_ids"]
        word_tokens = batch["alignment"][0]
        masked_ids = gather_rows(self.token_dropout(token_ids), word_tokens)
        return token_ids.flatten().index_copy(0, word_tokens, masked_ids).view_as(token_ids)

    def _decode_trees(self, features: ParserFeatures) -> Tensor:
        word_states, head_scores, word_index = features
        head_positions = []
        word_counts = word_index.mask.sum(1).tolist()
        for scores, word_count in zip(head_scores.cpu().numpy(), word_counts, strict=True):
            head_positions.extend(decode_best_tree(scores[:word_count, :word_count]))
        positions = word_index.positions.new_tensor(head_positions)
        is_root = positions == ROOT
        dependents = torch.arange(len(positions), device=positions.device)
        heads = torch.where(is_root, dependents, dependents - word_index.positions + positions)
        logits = _exclude_unknown_label(self.relations(word_states, heads, dependents))
        logits[:, self.root_label_id] = torch.where(is_root, torch.inf, -torch.inf)
        return torch.column_stack([heads.masked_fill(is_root, ROOT), dependents, logits.argmax(1)])

    def _score_roles(
        self, features: ParserFeatures, predicates: Tensor, arguments: Tensor
    ) -> Tensor:
        """Return the role logits [P, roles] of the pairs of `predicates` and `arguments` [P]."""
        _, batch_index, positions = features.word_index
        cells = batch_index[predicates], positions[predicates], positions[arguments]
        path_features = _compute_path_features(features)[cells]
        return self.roles(features.word_states, predicates, arguments, path_features)


def _compute_path_features(features: ParserFeatures) -> Tensor:
    """Return [B, M, M, 6]: the probability that the second word is the first one's parent, child,
    sibling, grandparent, grandchild or uncle.
    """
    parent = features.head_scores.detach().softmax(2) * features.word_index.mask[..., None]
    parent.diagonal(dim1=1, dim2=2).zero_()
    sibling = matmul_fp32(parent, parent.mT)
    grandparent = matmul_fp32(parent, parent)
    uncle = matmul_fp32(grandparent, parent.mT)
    return torch.stack([parent, parent.mT, sibling, grandparent, grandparent.mT, uncle], -1)


def _exclude_unknown_label(logits: Tensor) -> Tensor:
    logits[:, UNKNOWN_LABEL] = -torch.inf
    return logits
