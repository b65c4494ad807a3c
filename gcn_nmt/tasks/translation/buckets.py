"""Padding of translation batches to a few shapes, so that a GPU can replay a training step.

A padded batch has at least one more sentence than the original. All padding nodes, edges and
alignments belong to its last sentence, whose target has no loss. So the loss and the gradients are
those of the original batch.

Shapes: B sentences and T tokens on each side after padding, N = B * T nodes.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from gcn_nmt.data.collation import Batch

_MIN_STEP = 4


def round_up_to_bucket(size: int) -> int:
    """Return the next of 4, 8, ..., 32, 40, 48, 56, 64, 80, ...: four sizes for each doubling."""
    step = max(2 ** (size.bit_length() - 3), _MIN_STEP)
    return _round_up(size, step)


def pad_to_bucket(batch: Batch, source_pad_id: int, target_pad_id: int) -> Batch:
    """Return `batch`, which has targets, with shapes that depend on little more than B and T."""
    sentence_count, source_length = batch["token_ids"].shape
    target_length = batch["targets"]["token_ids"].shape[1]
    row_count = round_up_to_bucket(sentence_count + 1)
    length = round_up_to_bucket(max(source_length, target_length, batch["node_mask"].shape[1]))
    shape = row_count, length
    capacity = row_count * length

    def pad_mask(mask: Tensor) -> Tensor:
        padded = _pad_matrix(mask, shape, False)
        padded[sentence_count:] = True
        return padded

    def pad_token_index(index: Tensor) -> Tensor:
        shifted = index + index // source_length * (length - source_length)
        return _pad_cyclically(shifted, capacity, range(capacity - length, capacity))

    padding_nodes = range(len(batch["tokens_per_node"]), capacity)
    token_mask = pad_mask(batch["token_mask"])
    node_mask = pad_mask(batch["node_mask"])
    token_indices, node_indices = batch["alignment"]
    alignment = [
        pad_token_index(token_indices),
        _pad_cyclically(node_indices, capacity, padding_nodes),
    ]
    return Batch(
        token_ids=_pad_matrix(batch["token_ids"], shape, source_pad_id),
        token_mask=token_mask,
        lengths=token_mask.sum(1),
        token_index=pad_token_index(batch["token_index"]),
        alignment=torch.stack(alignment),
        tokens_per_node=_pad_vector(batch["tokens_per_node"], capacity, 1),
        nodes_per_sentence=node_mask.sum(1),
        node_mask=node_mask,
        node_batch_index=_pad_vector(batch["node_batch_index"], capacity, row_count - 1),
        node_positions=_pad_cyclically(batch["node_positions"], capacity, range(length)),
        chain_heads=_pad_cyclically(batch["chain_heads"], capacity, padding_nodes[:-1]),
        edge_index={
            name: _pad_cyclically(edge_index, capacity, padding_nodes)
            for name, edge_index in batch["edge_index"].items()
        },
        edge_type={name: _pad_vector(ids, capacity, 0) for name, ids in batch["edge_type"].items()},
        tags={name: _pad_vector(ids, capacity, 0) for name, ids in batch["tags"].items()},
        targets=_pad_targets(batch["targets"], shape, target_pad_id),
    )


def _pad_targets(
    targets: dict[str, Tensor], shape: tuple[int, int], pad_id: int
) -> dict[str, Tensor]:
    """Pad the targets to `shape`. The loss then covers every position, under `loss_mask`."""
    token_ids = _pad_matrix(targets["token_ids"], shape, pad_id)
    return {
        "token_ids": token_ids,
        "prev_output_tokens": _pad_matrix(targets["prev_output_tokens"], shape, pad_id),
        "token_index": torch.arange(token_ids.numel()),
        "loss_mask": token_ids.flatten() != pad_id,
    }


def _pad_matrix(matrix: Tensor, shape: tuple[int, int], value: int) -> Tensor:
    row_padding = shape[0] - matrix.shape[0]
    column_padding = shape[1] - matrix.shape[1]
    return F.pad(matrix, (0, column_padding, 0, row_padding), value=value)


def _pad_vector(vector: Tensor, capacity: int, value: int) -> Tensor:
    return _pad_cyclically(vector, capacity, range(value, value + 1))


def _pad_cyclically(tensor: Tensor, capacity: int, values: range) -> Tensor:
    """Extend the last dimension to a multiple of `capacity`, with `values` in turn.

    One repeated index would make a GPU add many rows to the same address.
    """
    size = tensor.shape[-1]
    padding_count = _round_up(size, capacity) - size
    padding = values.start + torch.arange(padding_count) % len(values)
    return torch.cat([tensor, padding.expand(*tensor.shape[:-1], -1)], -1)


def _round_up(size: int, step: int) -> int:
    """Return the smallest positive multiple of `step` that is at least `size`."""
    return max(math.ceil(size / step), 1) * step
