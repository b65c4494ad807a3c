"""Conversion between a packed list of nodes and a padded tensor.

Shapes: B sentences, N nodes in the batch, M nodes in the largest sentence.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from gcn_nmt.data.collation import Batch


class DenseBatchIndex(NamedTuple):
    """The index of each packed node in a padded tensor [B, M]."""

    mask: Tensor  # [B, M]
    batch_index: Tensor  # [N] each node's sentence
    positions: Tensor  # [N] each node's index within its sentence

    @classmethod
    def from_batch(cls, batch: Batch) -> Self:
        """Return the index that collation computed for the nodes of `batch`."""
        return cls(batch["node_mask"], batch["node_batch_index"], batch["node_positions"])

    @classmethod
    def from_lengths(cls, lengths: Tensor) -> Self:
        """Compute the index for sentences of `lengths` [B]. This synchronizes with the device."""
        columns = torch.arange(max(int(lengths.max()), 1), device=lengths.device)
        mask = columns < lengths[:, None]
        batch_index, positions = mask.nonzero().unbind(1)
        return cls(mask, batch_index, positions)

    def to_dense_batch(self, packed: Tensor) -> Tensor:
        """Convert [N, ...] to [B, M, ...], with zeros after each sentence."""
        return scatter_rows(packed, self.flat_index, self.mask)

    def to_packed(self, dense: Tensor) -> Tensor:
        """Convert [B, M, ...] to [N, ...]."""
        return gather_rows(dense, self.flat_index)

    def build_adjacency(self, edge_index: Tensor) -> Tensor:
        """Return [B, M heads, M dependents], with 1 for each edge of `edge_index` [2, E]."""
        batch_size, max_nodes = self.mask.shape
        heads, dependents = edge_index
        cells = self.flat_index[heads] * max_nodes + self.positions[dependents]
        adjacency = torch.zeros(batch_size * max_nodes * max_nodes, device=cells.device)
        return adjacency.index_fill_(0, cells, 1).view(batch_size, max_nodes, max_nodes)

    @property
    def flat_index(self) -> Tensor:
        """The index [N] of each node in B * M."""
        return self.batch_index * self.mask.shape[1] + self.positions


type NodeBatch = DenseBatchIndex | Tensor | None
"""Each node's sentence: an index, a sorted vector [N], or None if there is one sentence."""


def to_dense_batch_index(batch: NodeBatch, node_states: Tensor) -> DenseBatchIndex:
    """Return `batch` as an index of `node_states` [N, D]."""
    if isinstance(batch, DenseBatchIndex):
        return batch
    if batch is None:
        lengths = torch.tensor([len(node_states)], device=node_states.device)
    else:
        if (batch.diff() < 0).any():
            raise ValueError("batch is not sorted; expected the nodes of each sentence in turn")
        lengths = batch.bincount(minlength=1)
    return DenseBatchIndex.from_lengths(lengths)


def scatter_rows(packed: Tensor, flat_index: Tensor, mask: Tensor) -> Tensor:
    """Copy the rows of `packed` to `flat_index` in a zero tensor that starts with `mask.shape`."""
    rows = packed.new_zeros(mask.numel(), *packed.shape[1:])
    return rows.index_copy_(0, flat_index, packed).unflatten(0, mask.shape)


def gather_rows(dense: Tensor, flat_index: Tensor) -> Tensor:
    """Return the rows at `flat_index` in the first two dimensions of `dense`."""
    return dense.flatten(0, 1).index_select(0, flat_index)
