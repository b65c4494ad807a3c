"""The relation head: a classifier over the max-pooled sentence and entities.

Shapes: B sentences, N nodes, D hidden size, C relations.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.schema import Schema
from gcn_nmt.layers.linear import Linear
from gcn_nmt.layers.loss import sum_cross_entropy
from gcn_nmt.models.encoder import GraphEncoder
from gcn_nmt.tasks.records import Prediction, RecordModel
from gcn_nmt.tasks.relations.config import RelationModelConfig
from gcn_nmt.tasks.relations.encoding import (
    ENTITY,
    ENTITY_WORDS,
    KEEP_MASK,
    RELATION,
    list_word_tags,
)


class RelationOutput(NamedTuple):
    """The result of a forward pass. With `--shared-encoding`, a row is a pair of entities."""

    logits: Tensor  # [B, C]
    sentence_vectors: Tensor  # [B, D]


class RelationModel(RecordModel):
    """logits = Linear(FFN([max over the sentence; max over each entity])), as in Zhang, Qi and
    Manning (2018) and Guo, Zhang and Lu (2019). Their code also pools padding into the entities.
    """

    def __init__(self, config: RelationModelConfig, schema: Schema) -> None:
        super().__init__()
        self.config = config
        self.relations = schema.tags[RELATION]
        self.pools_per_sentence = 1 + len(schema.tags[ENTITY])
        word_tags = list_word_tags(schema)
        self.requires = [*config.graphs, *word_tags]
        embedded_tags = [*word_tags, ENTITY] if config.entity_tags else word_tags
        self.encoder = GraphEncoder(config, schema, embedded_tags)
        input_size = self.pools_per_sentence * config.output_size
        self.classifier = build_classifier(config, input_size, len(self.relations))

    def forward(self, batch: Batch) -> RelationOutput:
        keep_mask = batch["tags"][KEEP_MASK].bool()
        node_states = self.encoder(batch, keep_mask).node_states.float()
        if not self.config.pool_entities:
            keep_mask = keep_mask & (batch["tags"][ENTITY] == 0)
        pooled = self._pool(node_states, keep_mask, batch)
        return RelationOutput(self.classifier(pooled.flatten(1)).float(), pooled[:, 0])

    def compute_losses(
        self, outputs: RelationOutput, batch: Batch, label_smoothing: float
    ) -> dict[str, Tensor]:
        loss = sum_cross_entropy(outputs.logits, batch["targets"][RELATION], label_smoothing)
        penalty = self.config.pooling_penalty * outputs.sentence_vectors.square().sum()
        return {"loss": loss + penalty}

    def decode_predictions(
        self, ensemble_outputs: Sequence[RelationOutput], batch: Batch, contexts: Sequence[bool]
    ) -> list[list[Prediction]]:
        """Rank every relation by its probability, averaged over the ensemble.

        An example whose context is true has an empty entity, and its answer is None.
        """
        probabilities = average_probabilities(ensemble_outputs)
        scores, label_ids = probabilities.log().sort(descending=True, stable=True)
        predictions = []
        for row_ids, row_scores in zip(label_ids.tolist(), scores.tolist(), strict=True):
            labels = [self.relations[label_id] for label_id in row_ids]
            predictions.append(list(map(Prediction, labels, row_scores)))
        for row, has_empty_entity in enumerate(contexts):
            if has_empty_entity:
                predictions[row] = [Prediction(None)]
        return predictions

    def _pool(self, node_states: Tensor, sentence_mask: Tensor, batch: Batch) -> Tensor:
        """Return the maxima [B, pools, D] over the nodes in `sentence_mask` [N] and each entity."""
        batch_size = len(batch["lengths"])
        pool_count = batch_size * self.pools_per_sentence
        first_pools = batch["node_batch_index"] * self.pools_per_sentence
        sentence_pools = torch.where(sentence_mask, first_pools, pool_count)  # else a spare pool
        entity_words = batch["edge_index"][ENTITY_WORDS][1]
        entity_pools = first_pools[entity_words] + batch["edge_type"][ENTITY_WORDS]
        values = torch.cat([node_states, node_states.index_select(0, entity_words)])
        scatter_index = torch.cat([sentence_pools, entity_pools])[:, None].expand_as(values)
        maxima = values.new_zeros(pool_count + 1, values.shape[1])
        maxima = maxima.scatter_reduce(0, scatter_index, values, "amax", include_self=False)
        return maxima[:pool_count].unflatten(0, (batch_size, self.pools_per_sentence))


def build_classifier(
    config: RelationModelConfig, input_size: int, num_labels: int
) -> nn.Sequential:
    """Return `config.classifier_layers` feed-forward layers, and an output layer."""
    classifier = nn.Sequential()
    for _ in range(config.classifier_layers):
        classifier.extend([Linear(input_size, config.output_size), nn.ReLU()])
        input_size = config.output_size
    return classifier.append(Linear(input_size, num_labels))


def average_probabilities(ensemble_outputs: Sequence[RelationOutput]) -> Tensor:
    """Return the mean [B, C] of the probabilities in `ensemble_outputs`."""
    return torch.stack([output.logits.softmax(1) for output in ensemble_outputs]).mean(0)
