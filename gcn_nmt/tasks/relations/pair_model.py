"""The relation head of `--shared-encoding`: it classifies all pairs from one pass over a sentence.

Shapes: N nodes, M nodes in the largest sentence, P pairs, R ranges, D hidden size.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.linear import Linear
from gcn_nmt.layers.loss import sum_cross_entropy
from gcn_nmt.models.encoder import GraphEncoder
from gcn_nmt.tasks.records import Prediction, RecordModel
from gcn_nmt.tasks.relations.config import RelationModelConfig
from gcn_nmt.tasks.relations.encoding import ENTITY, RELATION, list_word_tags
from gcn_nmt.tasks.relations.model import (
    RelationModel,
    RelationOutput,
    average_probabilities,
    build_classifier,
)
from gcn_nmt.tasks.relations.pair_encoding import (
    DISTANCE,
    DISTANCE_BUCKET_COUNT,
    HAS_CONTEXT,
    PAIR_COUNT,
    POOL_WINDOWS,
    TYPE_PAIR,
)


class PairModel(RecordModel):
    """logits = Linear(FFN(ReLU(W [h; t; h * t; c] + E_types + E_distance))).

    h, t and c are the maxima over the words of the head, of the tail and between them, as in Eberts
    and Ulges (2020), "Span-based joint entity and relation extraction with transformer
    pre-training". The product and the two embeddings are additions. The encoder reads no marker of
    a pair, so its cost does not depend on the number of pairs.
    """

    def __init__(self, config: RelationModelConfig, schema: Schema) -> None:
        super().__init__()
        if len(schema.tags[ENTITY]) != 2:
            raise InputError(
                f"--shared-encoding relates 2 entities, and the data has "
                f"{len(schema.tags[ENTITY])} in an example; specify another --arch"
            )
        self.config = config
        self.relations = schema.tags[RELATION]
        word_tags = list_word_tags(schema)
        self.requires = [*config.graphs, *word_tags]
        self.encoder = GraphEncoder(config, schema, word_tags)
        hidden_size = config.output_size
        self.dropout = Dropout(config.dropout)
        self.pair_projection = Linear(4 * hidden_size, hidden_size)
        type_pair_count = 1 + len(schema.tags.get(TYPE_PAIR, ()))
        self.type_embeddings = nn.Parameter(torch.zeros(type_pair_count, hidden_size))
        self.distance_embeddings = nn.Parameter(torch.zeros(DISTANCE_BUCKET_COUNT, hidden_size))
        self.classifier = build_classifier(config, hidden_size, len(self.relations))

    def forward(self, batch: Batch) -> RelationOutput:
        features = batch["targets"]
        maxima = pool_ranges(
            self.dropout(self.encoder(batch).node_states).float(),
            batch["edge_index"][POOL_WINDOWS],
            batch["edge_type"][POOL_WINDOWS],
            max_range_size=batch["node_mask"].shape[1],
        )
        heads, tails, contexts = maxima.unflatten(0, (-1, 3)).unbind(1)
        contexts = contexts * features[HAS_CONTEXT][:, None]
        pair_states = self.pair_projection(torch.cat([heads, tails, heads * tails, contexts], 1))
        pair_states = pair_states + F.embedding(features[TYPE_PAIR], self.type_embeddings)
        pair_states = pair_states + F.embedding(features[DISTANCE], self.distance_embeddings)
        return RelationOutput(self.classifier(pair_states.relu()).float(), contexts)

    def compute_losses(
        self, outputs: RelationOutput, batch: Batch, label_smoothing: float
    ) -> dict[str, Tensor]:
        targets = batch["targets"][RELATION]
        return {"loss": sum_cross_entropy(outputs.logits, targets, label_smoothing)}

    def decode_predictions(
        self,
        ensemble_outputs: Sequence[RelationOutput],
        batch: Batch,
        contexts: Sequence[Sequence[bool]],
    ) -> list[list[Prediction]]:
        """Return one answer for each sentence: the most probable label of each of its pairs.

        A pair whose context is true has an empty entity, and its label is None.
        """
        probabilities, label_ids = average_probabilities(ensemble_outputs).cpu().max(1)
        pair_counts = batch["targets"][PAIR_COUNT].tolist()
        rows = zip(
            label_ids.split(pair_counts), probabilities.split(pair_counts), contexts, strict=True
        )
        predictions = []
        for row_ids, row_probabilities, has_empty_entities in rows:
            labels = tuple(
                None if has_empty_entity else self.relations[label_id]
                for label_id, has_empty_entity in zip(
                    row_ids.tolist(), has_empty_entities, strict=True
                )
            )
            predictions.append([Prediction(labels, row_probabilities.log().sum().item())])
        return predictions


def build_relation_model(config: RelationModelConfig, schema: Schema) -> RelationModel | PairModel:
    """Return the model that `config.shared_encoding` selects."""
    return PairModel(config, schema) if config.shared_encoding else RelationModel(config, schema)


def pool_ranges(
    node_states: Tensor, window_starts: Tensor, levels: Tensor, max_range_size: int
) -> Tensor:
    """Return the maximum [R, D] over each range of nodes, from a sparse table.

    The table has the maximum over every window of 1, 2, 4... nodes, and two windows cover a range.
    So time and memory are O(N log M + R), however long the ranges are.

    Args:
        node_states: [N, D].
        window_starts: [2, R], the first node of each of the two windows.
        levels: [R], the base-2 logarithm of the windows' size.
        max_range_size: An upper bound of the number of nodes in a range.
    """
    tables = [node_states]
    for level in range(max_range_size.bit_length() - 1):
        tables.append(torch.maximum(tables[-1], tables[-1].roll(-(2**level), 0)))
    first_maxima, second_maxima = F.embedding(
        window_starts + levels * len(node_states), torch.cat(tables)
    )
    return torch.maximum(first_maxima, second_maxima)
