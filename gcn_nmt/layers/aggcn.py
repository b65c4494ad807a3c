"""Graph convolutions that ignore labels and directions, and normalize by degree.

    convolve(A, g) = ReLU((W A g + W g + 2 b) / (rowsum(A) + 1))

This follows the authors' code for both models. Their papers have one bias, and AGGCN's has no
division. Shapes: B sentences, N nodes in the batch, M nodes in the largest sentence, E edges,
H heads, D hidden size, L sublayers.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.layers.attention import split_heads
from gcn_nmt.layers.dense_batch import DenseBatchIndex, NodeBatch, to_dense_batch_index
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.linear import Linear, matmul_fp32

_ATTENTION_DROPOUT = 0.1
_MASKED_SCORE = -1e30  # finite, so that a sentence without nodes yields no NaN


class PlainGCN(nn.Module):
    """h' = convolve(A, dropout(h)): the layer of Zhang, Qi and Manning (2018), "Graph convolution
    over pruned dependency trees improves relation extraction".

    Args:
        hidden_size: D, of the input and the output.
        dropout: The dropout rate of the input.
    """

    def __init__(self, hidden_size: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.linear = Linear(hidden_size, hidden_size, bias=False)
        self.bias = nn.Parameter(torch.zeros(hidden_size))

    def forward(
        self,
        node_states: Tensor,
        edge_index: Tensor,
        edge_type: Tensor | None = None,
        batch: NodeBatch = None,
        attention_mask: Tensor | None = None,
    ) -> Tensor:
        """Return the new node states [N, D]. The arguments are those of `AGGCN.forward`."""
        index = to_dense_batch_index(batch, node_states)
        graph = _NormalizedGraph.from_edges(edge_index, index)
        projected = index.to_dense_batch(self.linear(self.dropout(node_states)))
        return index.to_packed(graph.convolve(projected[:, None], self.bias)[:, 0])


class AGGCN(nn.Module):
    """Guo, Zhang and Lu (2019), "Attention guided graph convolutional networks for relation
    extraction", as their code implements it.

    Each block has a densely connected unit for each entry of `sublayers`. The first block reads
    the input graph. Each later unit reads H complete graphs, which one shared attention computes
    from the unit's input. The output is a linear map of the outputs of all units.

        A_h = softmax(Q_h x (K_h x)^T / sqrt(D / H))

    Args:
        hidden_size: D, a multiple of `num_heads` and of each entry of `sublayers`.
        num_blocks: The number of blocks.
        sublayers: L for each unit of a block.
        num_heads: H.
        dropout: The dropout rate inside each unit.
        attention: If false, every block reads the input graph.
        dense: If false, a sublayer reads only the one before it.
        attention_norm: Whether to normalize x before Q and K. The paper does not, and with small
            states its attention stays uniform.
    """

    def __init__(
        self,
        hidden_size: int,
        num_blocks: int = 2,
        sublayers: Sequence[int] = (2, 4),
        num_heads: int = 4,
        dropout: float = 0.0,
        attention: bool = True,
        dense: bool = True,
        attention_norm: bool = False,
    ) -> None:
        super().__init__()
        if any(hidden_size % divisor for divisor in (num_heads, *sublayers)):
            raise ValueError(
                f"hidden_size is {hidden_size}; expected a multiple of num_heads={num_heads} "
                f"and of each of sublayers={tuple(sublayers)}"
            )
        self.num_heads = num_heads
        self.attention_norm = attention_norm
        self.input_graph_unit_count = len(sublayers) * (1 if attention else num_blocks)
        self.units = nn.ModuleList()
        for unit_index, num_sublayers in enumerate([*sublayers] * num_blocks):
            num_graphs = 1 if unit_index < self.input_graph_unit_count else num_heads
            self.units.append(_DenseUnit(hidden_size, num_sublayers, num_graphs, dropout, dense))
        if self.input_graph_unit_count < len(self.units):
            self.query_key = Linear(hidden_size, 2 * hidden_size)
        self.attention_dropout = Dropout(_ATTENTION_DROPOUT if dropout else 0)
        self.output = Linear(len(self.units) * hidden_size, hidden_size)

    def forward(
        self,
        node_states: Tensor,
        edge_index: Tensor,
        edge_type: Tensor | None = None,
        batch: NodeBatch = None,
        attention_mask: Tensor | None = None,
    ) -> Tensor:
        """Return the new node states [N, D].

        Args:
            node_states: [N, D].
            edge_index: [2, E]. Direction is ignored.
            edge_type: Unused, since this layer ignores labels.
            batch: [N], the sorted index of each node's sentence, or None for one sentence.
            attention_mask: [N], true at the nodes to attend to. By default, all.
        """
        index = to_dense_batch_index(batch, node_states)
        key_mask = index.mask if attention_mask is None else index.to_dense_batch(attention_mask)
        additive_mask = torch.where(key_mask, 0.0, _MASKED_SCORE)[:, None, None]
        graph = _NormalizedGraph.from_edges(edge_index, index)
        states = index.to_dense_batch(node_states)
        unit_outputs = []
        for unit_index, unit in enumerate(self.units):
            if unit_index >= self.input_graph_unit_count:
                graph = _NormalizedGraph(self._compute_attention(states, additive_mask))
            states = unit(states, graph)
            unit_outputs.append(states)
        return self.output(index.to_packed(torch.cat(unit_outputs, -1)))

    def _compute_attention(self, states: Tensor, additive_mask: Tensor) -> Tensor:
        """Map `states` [B, M, D] to attention weights [B, H, M, M]."""
        if self.attention_norm:
            states = F.layer_norm(states, states.shape[-1:])
        queries, keys = self.query_key(states).chunk(2, -1)
        queries = split_heads(queries, self.num_heads)
        keys = split_heads(keys, self.num_heads)
        scale = keys.shape[-1] ** -0.5
        scores = torch.add(additive_mask, matmul_fp32(queries, keys.mT), alpha=scale)
        return self.attention_dropout(scores.softmax(-1))


class _NormalizedGraph:
    """Adjacency matrices [B, H, M, M] with self-loops, divided by each node's degree."""

    def __init__(self, adjacency: Tensor) -> None:
        self_loops = torch.eye(adjacency.shape[-1], device=adjacency.device)
        self._inverse_degrees = (adjacency.sum(-1, keepdim=True) + 1).reciprocal()
        self._weights = (adjacency + self_loops) * self._inverse_degrees

    @classmethod
    def from_edges(cls, edge_index: Tensor, index: DenseBatchIndex) -> "_NormalizedGraph":
        """Return the undirected graph of `edge_index` [2, E], with H = 1."""
        directed = index.build_adjacency(edge_index)
        undirected = torch.maximum(directed, directed.mT)
        undirected.diagonal(dim1=1, dim2=2).zero_()
        return cls(undirected[:, None])

    def convolve(self, projected: Tensor, bias: Tensor) -> Tensor:
        """Convolve W g [B, H, M, *]. W is applied first, since it reduces the size of g."""
        neighbor_means = matmul_fp32(self._weights, projected)
        outputs = torch.addcmul(neighbor_means, self._inverse_degrees, bias, value=2)
        return outputs.to(projected.dtype).relu()


class _DenseUnit(nn.Module):
    """For each of H graphs, L sublayers of size D / L, and then a linear map of all results.

        h_l = convolve(A, [x; h_1; ...; h_(l-1)]),  or if not dense, convolve(A, h_(l-1))
        y   = Linear(for each graph: dropout([h_1; ...; h_L]) + x)

    The weights that multiply x are one matrix for all graphs and sublayers.
    """

    def __init__(
        self, hidden_size: int, num_sublayers: int, num_graphs: int, dropout: float, dense: bool
    ) -> None:
        super().__init__()
        self.dense = dense
        self.num_graphs = num_graphs
        self.sublayer_size = hidden_size // num_sublayers
        projection_size = hidden_size if dense else self.sublayer_size
        self.from_input = Linear(hidden_size, num_graphs * projection_size, bias=False)
        self.from_earlier: Any = nn.ModuleList()
        for sublayer_index in range(1, num_sublayers):
            input_size = self.sublayer_size * (sublayer_index if dense else 1)
            maps = [Linear(input_size, self.sublayer_size, bias=False) for _ in range(num_graphs)]
            self.from_earlier.append(nn.ModuleList(maps))
        self.biases = nn.Parameter(torch.zeros(num_sublayers, num_graphs, 1, self.sublayer_size))
        self.dropout = Dropout(dropout)
        self.mix = Linear(num_graphs * hidden_size, hidden_size)

    def forward(self, states: Tensor, graph: _NormalizedGraph) -> Tensor:
        """Map `states` [B, M, D] to the same shape."""
        input_terms = self.from_input(states).unflatten(
            2, (-1, self.num_graphs, self.sublayer_size)
        )
        input_terms = input_terms.unbind(2)  # for each sublayer, [B, M, H, D / L]
        outputs = [graph.convolve(input_terms[0].transpose(1, 2), self.biases[0])]
        for sublayer_index, maps in enumerate(self.from_earlier, 1):
            earlier = torch.cat(outputs, -1) if self.dense else outputs[-1]
            pairs = zip(maps, earlier.unbind(1), strict=True)
            projected = torch.stack([linear_map(inputs) for linear_map, inputs in pairs], 1)
            if self.dense:
                projected = projected + input_terms[sublayer_index].transpose(1, 2)
            outputs.append(graph.convolve(projected, self.biases[sublayer_index]))
        concatenated = torch.cat([output.transpose(1, 2) for output in outputs], -1)
        return self.mix((self.dropout(concatenated) + states[:, :, None]).flatten(2))
