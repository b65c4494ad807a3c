"""Conversion between the states of tokens and those of nodes.

Shapes: B sentences, T tokens, N nodes in the batch, M nodes in the largest sentence, D hidden size.
"""

import torch
from torch import Tensor

from gcn_nmt.data.collation import Batch
from gcn_nmt.layers.dense_batch import gather_rows


def pool_tokens_to_nodes(token_states: Tensor, batch: Batch) -> Tensor:
    """Average `token_states` [B, T, D] into [N, D]. A node without tokens is zero."""
    token_indices, node_indices = batch["alignment"]
    rows = gather_rows(token_states, token_indices)
    return average_rows(rows, node_indices, batch["tokens_per_node"])


def average_rows(rows: Tensor, group_indices: Tensor, group_sizes: Tensor) -> Tensor:
    """Return the mean of each group's `rows` [K, D], or zero for a group without any."""
    sums = rows.new_zeros(len(group_sizes), rows.shape[1]).index_add_(0, group_indices, rows)
    return sums / group_sizes.clamp(min=1)[:, None]


def broadcast_nodes_to_tokens(node_states: Tensor, batch: Batch) -> Tensor:
    """Sum `node_states` [N, D] into [B, T, D]. A token without nodes is zero."""
    token_indices, node_indices = batch["alignment"]
    mask = batch["token_mask"]
    sums = node_states.new_zeros(mask.numel(), node_states.shape[-1])
    sums.index_add_(0, token_indices, node_states.index_select(0, node_indices))
    return sums.unflatten(0, mask.shape)


def build_membership_matrix(batch: Batch) -> Tensor:
    """Return [B, T, M], with 1 where a token belongs to a node."""
    token_indices, node_indices = batch["alignment"]
    mask = batch["token_mask"]
    max_nodes = batch["node_mask"].shape[1]
    cells = token_indices * max_nodes + batch["node_positions"][node_indices]
    membership = torch.zeros(mask.numel() * max_nodes, device=mask.device)
    return membership.index_fill_(0, cells, 1).view(*mask.shape, max_nodes)
