"""The gated, labeled, directed graph convolution.

Shapes: N nodes, E edges, D hidden size.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.layers.dense_batch import NodeBatch
from gcn_nmt.layers.linear import linear
from gcn_nmt.runtime.precision import get_compute_dtype

FORWARD = 0
"""From a head to its dependent."""
REVERSE = 1
SELF_LOOP = 2


class GatedGCN(nn.Module):
    """The layer of Marcheggiani and Titov (2017), "Encoding sentences with graph convolutional
    networks for semantic role labeling".

    Each edge carries a forward and a reverse message, and each node has a self-loop:

        gate(u, v) = sigmoid(w_direction . h_u + c_direction,label)
        h'_v       = ReLU(sum over u of gate(u, v) * (W_direction h_u + b_direction,label))

    Args:
        hidden_size: D, of the input and the output.
        num_labels: The number of edge types.
        edge_dropout: The rate at which training drops each message on an edge. Self-loops are kept.
        gated: If false, every gate is 1.
    """

    def __init__(
        self, hidden_size: int, num_labels: int, edge_dropout: float = 0.0, gated: bool = True
    ) -> None:
        super().__init__()
        self.edge_dropout = edge_dropout
        self.gated = gated
        self.weights = nn.ParameterList(
            nn.init.xavier_uniform_(torch.empty(hidden_size, hidden_size))
            for _ in (FORWARD, REVERSE, SELF_LOOP)
        )
        # Stored optimizer states rely on the order of these parameters.
        if gated:
            self.gate_weights = nn.Parameter(nn.init.xavier_uniform_(torch.empty(3, hidden_size)))
        self.label_biases = nn.Parameter(torch.zeros(2, num_labels, hidden_size))
        if gated:
            self.label_gate_biases = nn.Parameter(torch.ones(2, num_labels))
        self.loop_bias = nn.Parameter(torch.zeros(hidden_size))
        if gated:
            self.loop_gate_bias = nn.Parameter(torch.ones(1))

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
            edge_index: [2, E]: the heads, then the dependents.
            edge_type: [E], each less than `num_labels`.
            batch: Unused, since messages follow edges only.
            attention_mask: Unused, since this layer has no attention.
        """
        dtype = get_compute_dtype(node_states)
        node_states = node_states.to(dtype)
        loop_gates, edge_gates = self.compute_gates(node_states, edge_index, edge_type)
        loop_messages = linear(node_states, self.weights[SELF_LOOP], self.loop_bias)
        message_sums = (loop_messages * loop_gates.to(dtype)).float()  # 16 bits would lose digits
        for direction in (FORWARD, REVERSE):
            senders = edge_index[direction]
            receivers = edge_index[1 - direction]
            gates = F.dropout(edge_gates[:, direction, None], self.edge_dropout, self.training)
            # Senders are gathered first, so the cost is per edge, and a role graph has few edges.
            messages = linear(node_states.index_select(0, senders), self.weights[direction])
            biases = self.label_biases[direction].to(dtype).index_select(0, edge_type)
            gated_messages = (messages + biases) * gates.to(dtype)
            message_sums.index_add_(0, receivers, gated_messages.float())
        return message_sums.relu_()

    def compute_gates(
        self, node_states: Tensor, edge_index: Tensor, edge_type: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the gates of the self-loops [N, 1], and the forward and reverse gates [E, 2]."""
        if not self.gated:
            loop_gates = node_states.new_ones(len(node_states), 1)
            return loop_gates, node_states.new_ones(len(edge_type), 2, dtype=torch.float32)
        scores = linear(node_states, self.gate_weights).float()  # [N, 3 directions]
        loop_scores = scores[:, SELF_LOOP:] + self.loop_gate_bias
        label_biases = self.label_gate_biases.T.index_select(0, edge_type)
        edge_scores = scores.gather(0, edge_index.T) + label_biases
        return loop_scores.sigmoid(), edge_scores.sigmoid()
