"""Learned biases of self-attention, by the relation between two tokens.

Shapes: B sentences, T tokens, H heads, R relations.
"""

import torch
from torch import Tensor, nn

from gcn_nmt.layers.linear import matmul_fp32
from gcn_nmt.layers.positions import bucket_offsets

_INITIAL_BIAS = 3.0
_MAX_DISTANCE = 8  # larger offsets share a bias
_RELATIONS = ("head", "dependent", "sibling", "grandparent", "grandchild")


class GraphAttentionBias(nn.Module):
    """A scalar for each layer, head, graph and relation from the query's node to the key's.

    The relations are `_RELATIONS` in each graph, and being the same node. In each layer, one head
    starts with a bias toward the graph's heads, and one toward its dependents.
    """

    def __init__(self, num_layers: int, num_heads: int, num_graphs: int) -> None:
        super().__init__()
        weight = torch.zeros(num_layers, num_graphs * len(_RELATIONS) + 1, num_heads)
        for graph_index in range(num_graphs):
            for direction in range(2):
                attention_head = (2 * graph_index + direction) % num_heads
                weight[:, graph_index * len(_RELATIONS) + direction, attention_head] = _INITIAL_BIAS
        self.weight = nn.Parameter(weight)

    def forward(self, adjacencies: list[Tensor], membership: Tensor) -> Tensor:
        """Return the biases [num_layers, B, H, T, T].

        Args:
            adjacencies: For each graph, [B, M heads, M dependents].
            membership: [B, T, M], 1 where a token belongs to a node.
        """
        identity = torch.eye(membership.shape[2], device=membership.device)
        relations = []
        for dependent in adjacencies:
            head = dependent.mT
            sibling = matmul_fp32(head, dependent) * (1 - identity)
            grandparent = matmul_fp32(head, head)
            relations += [head, dependent, sibling, grandparent, grandparent.mT]
        relations.append(identity.expand_as(adjacencies[0]))
        node_relations = torch.stack(relations).clamp(max=1)  # [R, B, M, M]
        token_relations = matmul_fp32(matmul_fp32(membership, node_relations), membership.mT)
        biases = matmul_fp32(self.weight.mT, token_relations.flatten(1))
        return biases.unflatten(2, token_relations.shape[1:]).transpose(1, 2)


class LocalAttentionBias(nn.Module):
    """A scalar for each layer, head and offset from the query to the key. It needs no graph.

    Even heads start with a bias toward the preceding tokens, and odd heads toward the following
    ones. The bias halves with each token for the first two heads, and decays more slowly for
    later ones.
    """

    def __init__(self, num_layers: int, num_heads: int) -> None:
        super().__init__()
        offsets = torch.arange(-_MAX_DISTANCE, _MAX_DISTANCE + 1)
        weight = torch.zeros(num_layers, num_heads, len(offsets))
        for head in range(num_heads):
            distances = offsets if head % 2 else -offsets
            decay = 0.5 ** (1 / (1 + head // 2))
            weight[:, head] = torch.where(
                distances > 0, _INITIAL_BIAS * decay ** (distances - 1), 0
            )
        self.weight = nn.Parameter(weight)

    def forward(self, length: int) -> Tensor:
        """Return the biases [num_layers, 1, H, T, T] for T = `length`."""
        positions = torch.arange(length, device=self.weight.device)
        offset_ids = bucket_offsets(positions - positions[:, None], _MAX_DISTANCE)
        biases = self.weight.index_select(2, offset_ids.flatten())
        return biases.unflatten(2, (length, length))[:, None].float()
