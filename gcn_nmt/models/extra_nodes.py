"""How the encoder reads the nodes that are not words.

Shapes: B sentences, T tokens, N words, X extra nodes, D hidden size.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.labels import UNKNOWN_LABEL
from gcn_nmt.layers.dense_batch import DenseBatchIndex
from gcn_nmt.layers.dropout import Dropout, IdDropout
from gcn_nmt.layers.linear import Linear, matmul_fp32
from gcn_nmt.models.alignment import average_rows, build_membership_matrix

_LABEL_DROPOUT = 0.05  # trains the embedding of the unknown label
_MASKED_SCORE = -1e9  # finite, since a sentence may have no extra node


class ExtraNodeFeatures(nn.Module):
    """The initial states of extra nodes, and the path from their final states to the words.

        h_v  = embedding(label of v) + mean of h_w over the words w of v
        h'_w = h_w + gain * W [mean of h_v over the nodes v of w; attention(h_w, all nodes v)]

    The attention lets a head read a graph that has no alignment and no arc to a word.

    Args:
        hidden_size: D.
        num_labels: The number of node labels, including the unknown one.
        initial_gain: The initial value of the gain of each feature.
        dropout: The dropout rate of the embeddings, and of the change to a word.
    """

    def __init__(
        self, hidden_size: int, num_labels: int, initial_gain: float, dropout: float
    ) -> None:
        super().__init__()
        self.label_dropout = IdDropout(_LABEL_DROPOUT, UNKNOWN_LABEL)
        self.dropout = Dropout(dropout)
        self.embedding = nn.Embedding(num_labels, hidden_size)
        self.query = Linear(hidden_size, hidden_size)
        self.output = Linear(2 * hidden_size, hidden_size, bias=False)
        self.gain = nn.Parameter(torch.full((hidden_size,), float(initial_gain)))

    def embed_nodes(self, word_states: Tensor, batch: Batch) -> Tensor:
        """Return the initial states [X, D], given `word_states` [N, D]."""
        nodes = batch["extra_nodes"]
        node_indices, word_indices = nodes["alignment"]
        means = average_rows(word_states[word_indices], node_indices, nodes["words_per_node"])
        embeddings = self.dropout(self.embedding(self.label_dropout(nodes["label_ids"])))
        return means + embeddings.to(means.dtype)

    def update_words(self, word_states: Tensor, node_states: Tensor, batch: Batch) -> Tensor:
        """Return `word_states` [N, D] after they have read `node_states` [X, D]."""
        nodes = batch["extra_nodes"]
        node_indices, word_indices = nodes["alignment"]
        means = average_rows(node_states[node_indices], word_indices, nodes["nodes_per_word"])

        word_index = DenseBatchIndex.from_batch(batch)
        node_index = DenseBatchIndex(nodes["mask"], nodes["batch_index"], nodes["positions"])
        queries = word_index.to_dense_batch(self.query(word_states))
        keys = node_index.to_dense_batch(node_states)  # zero at the padding
        scores = matmul_fp32(queries, keys.mT) * keys.shape[2] ** -0.5
        weights = scores.masked_fill(~nodes["mask"][:, None], _MASKED_SCORE).softmax(2)
        contexts = word_index.to_packed(matmul_fp32(weights, keys))

        changes = self.dropout(self.output(torch.cat([means.float(), contexts], 1))) * self.gain
        return word_states + changes.to(word_states.dtype)


def build_joint_index(batch: Batch) -> DenseBatchIndex:
    """Return the index of all N + X nodes. In each row, the extra nodes follow the words."""
    if "extra_nodes" not in batch:
        return DenseBatchIndex.from_batch(batch)
    nodes = batch["extra_nodes"]
    positions = batch["nodes_per_sentence"][nodes["batch_index"]] + nodes["positions"]
    return DenseBatchIndex(
        nodes["joint_mask"],
        torch.cat([batch["node_batch_index"], nodes["batch_index"]]),
        torch.cat([batch["node_positions"], positions]),
    )


def build_joint_membership_matrix(batch: Batch) -> Tensor:
    """Return [B, T, *], with 1 where a token belongs to a node of `build_joint_index`."""
    membership = build_membership_matrix(batch)
    if "extra_nodes" not in batch:
        return membership
    index = build_joint_index(batch)
    node_indices, word_indices = batch["extra_nodes"]["alignment"]
    word_count = len(batch["node_positions"])
    alignment = index.build_adjacency(torch.stack([word_indices, word_count + node_indices]))
    membership = F.pad(membership, (0, index.mask.shape[1] - membership.shape[2]))
    return membership + matmul_fp32(membership, alignment)
