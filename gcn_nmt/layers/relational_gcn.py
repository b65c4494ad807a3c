"""The gated relational graph convolution, for dense undirected graphs.

Shapes: B graphs, N nodes, M nodes in the largest graph, E edges, R edge types, D hidden size.
"""

from typing import Literal

import torch
from torch import Tensor, nn

from gcn_nmt.layers.dense_batch import DenseBatchIndex, NodeBatch, to_dense_batch_index
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.linear import Linear, matmul_fp32

EdgeNormalization = Literal["neighbors", "type"]


class GatedRelationalGCN(nn.Module):
    """The layer of De Cao, Aziz and Titov (2019), "Question answering by reasoning across documents
    with graph convolutional networks". The affine maps f are shared by all steps:

        u_i  = f_s(h_i) + sum over types r and their neighbors j of f_r(h_j) / c_ir
        a_i  = sigmoid(f_a([u_i; h_i]))
        h'_i = tanh(u_i) * a_i + h_i * (1 - a_i)

    Edges are undirected, and two nodes may have edges of several types.

    Args:
        hidden_size: D, of the input and the output.
        num_labels: R.
        num_steps: The number of times that the layer is applied.
        normalization: With `neighbors`, c_ir counts all neighbors of i, as in the paper. With
            `type`, it counts those of type r, as in Schlichtkrull et al. (2018).
        gated: If false, every a_i is 1.
        dropout: The dropout rate of the states from which u is computed.
    """

    def __init__(
        self,
        hidden_size: int,
        num_labels: int,
        num_steps: int = 1,
        normalization: EdgeNormalization = "neighbors",
        gated: bool = True,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.num_labels = num_labels
        self.num_steps = num_steps
        self.normalization = normalization
        self.self_loop = Linear(hidden_size, hidden_size)
        self.relations = Linear(num_labels * hidden_size, hidden_size, bias=False)
        self.label_biases = nn.Parameter(torch.zeros(num_labels, hidden_size))
        self.gate = Linear(2 * hidden_size, hidden_size) if gated else None
        self.dropout = Dropout(dropout)
        for weight in (self.self_loop.weight, *self.relations.weight.chunk(num_labels, 1)):
            nn.init.xavier_uniform_(weight.detach())

    def forward(
        self,
        node_states: Tensor,
        edge_index: Tensor,
        edge_type: Tensor,
        batch: NodeBatch = None,
        attention_mask: Tensor | None = None,
    ) -> Tensor:
        """Return the new node states [N, D].

        Args:
            node_states: [N, D].
            edge_index: [2, E]. Each edge is listed once, in either direction.
            edge_type: [E], each less than `num_labels`.
            batch: [N], the sorted index of each node's graph, or None for one graph.
            attention_mask: Unused, since this layer has no attention.
        """
        index = to_dense_batch_index(batch, node_states)
        batch_size, max_nodes = index.mask.shape
        rows = index.flat_index[edge_index] * self.num_labels + edge_type
        cells = rows * max_nodes + index.positions[edge_index.flip(0)]
        adjacency = torch.zeros(
            batch_size, max_nodes, self.num_labels, max_nodes, device=cells.device
        )
        adjacency.view(-1).index_fill_(0, cells.flatten(), 1)
        neighbor_mask = adjacency if self.normalization == "type" else adjacency.amax(2, True)
        neighbor_counts = neighbor_mask.sum(3, keepdim=True).clamp(min=1)
        return self.propagate(node_states, adjacency.div_(neighbor_counts), index)

    def propagate(self, node_states: Tensor, weights: Tensor, index: DenseBatchIndex) -> Tensor:
        """Apply every step to `node_states` [N, D], with `weights` [B, M, R, M] for 1 / c_ir."""
        node_states = node_states.float()
        biases = matmul_fp32(index.to_packed(weights.sum(3)), self.label_biases)
        for _ in range(self.num_steps):
            inputs = self.dropout(node_states)
            sums = matmul_fp32(weights.flatten(1, 2), index.to_dense_batch(inputs))
            sums_by_type = index.to_packed(sums.unflatten(1, weights.shape[1:3]))  # [N, R, D]
            updates = biases + self.self_loop(inputs) + self.relations(sums_by_type.flatten(1))
            if self.gate is None:
                node_states = updates.tanh()
            else:
                gates = self.gate(torch.cat([updates, node_states], 1)).float().sigmoid()
                node_states = node_states.lerp(updates.tanh(), gates)
        return node_states
