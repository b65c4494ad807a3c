"""Collation of examples into a batch of tensors.

Tokens are padded on the right. Nodes are not padded: the nodes of all sentences form one list, as
in PyTorch Geometric. Every index is computed here, on the host, so that no tensor in a forward pass
has a shape that depends on the values of another. A mask is true where an element exists.

The nodes that a head sees are the words. Only the encoder sees the extra nodes, which are not
words. In `edge_index`, they have the indices from N on.

Shapes: B sentences, T tokens in the longest, N words in the batch, M words in the largest
sentence, E edges, K pairs of a token and a word, X extra nodes.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict, cast

import numpy as np
import torch
from torch import Tensor

from gcn_nmt.data.examples import Example
from gcn_nmt.graphs.sentence import EXTRA_NODES, ROOT
from gcn_nmt.tokenizers.base import NO_WORD, IntArray


class ExtraNodes(TypedDict):
    """The nodes of a batch that are not words."""

    label_ids: Tensor  # [X]
    mask: Tensor  # [B, extra nodes of the sentence with the most]
    batch_index: Tensor  # [X] each node's sentence
    positions: Tensor  # [X] each node's index among the extra nodes of its sentence
    joint_mask: Tensor  # [B, words and extra nodes of the sentence with the most]
    alignment: Tensor  # [2, pairs] a node's index in X, and the index in N of one of its words
    words_per_node: Tensor  # [X]
    nodes_per_word: Tensor  # [N]
    chain_heads: Tensor  # the indices in N + X of the extra nodes that another one follows


class Batch(TypedDict):
    """A dict, because fairseq moves no other container to a device."""

    token_ids: Tensor  # [B, T]
    token_mask: Tensor  # [B, T]
    lengths: Tensor  # [B] the number of tokens in each sentence
    token_index: Tensor  # the indices in B * T of the tokens that are not padding
    alignment: Tensor  # [2, K] a token's index in B * T, and a node that it belongs to
    tokens_per_node: Tensor  # [N]
    nodes_per_sentence: Tensor  # [B]
    node_mask: Tensor  # [B, M]
    node_batch_index: Tensor  # [N] each node's sentence
    node_positions: Tensor  # [N] each node's index within its sentence
    chain_heads: Tensor  # the words that another word follows
    edge_index: dict[str, Tensor]  # [2, E] for each graph: heads, then dependents
    edge_type: dict[str, Tensor]  # [E] for each graph: label ids
    tags: dict[str, Tensor]  # [N] for each tag: label ids
    targets: dict[str, Tensor]  # the inputs of the loss, which each task defines
    extra_nodes: NotRequired[ExtraNodes]  # if the schema has any


def collate(examples: Sequence[Example], pad_id: int) -> Batch:
    """Join `examples` into a batch, and pad their tokens with `pad_id`."""
    lengths = np.array([example.token_count for example in examples])
    token_mask = _build_length_mask(lengths)
    token_ids = _pad_rows([example.encoding.token_ids for example in examples], token_mask, pad_id)
    word_ids = _pad_rows([example.encoding.word_ids for example in examples], token_mask, NO_WORD)

    nodes_per_sentence = word_ids.max(1) + 1
    node_offsets = nodes_per_sentence.cumsum() - nodes_per_sentence
    node_mask = _build_length_mask(nodes_per_sentence)
    node_batch_index, node_positions = node_mask.nonzero()
    has_next_word = node_positions + 1 < nodes_per_sentence[node_batch_index]
    is_in_word = word_ids != NO_WORD
    node_indices = (word_ids + node_offsets[:, None])[is_in_word]
    alignment = np.stack([np.flatnonzero(is_in_word), node_indices])

    extra_nodes = None
    if EXTRA_NODES in examples[0].arcs:
        extra_nodes, graphs = _collate_extra_nodes(examples, nodes_per_sentence)
    else:
        graphs = {name: [example.arcs[name] for example in examples] for name in examples[0].arcs}
    edge_index = {}
    edge_type = {}
    for name, arcs in graphs.items():
        edge_index[name], edge_type[name] = collate_edges(arcs, node_offsets)

    batch = Batch(
        token_ids=torch.from_numpy(token_ids),
        token_mask=torch.from_numpy(token_mask),
        lengths=torch.from_numpy(lengths),
        token_index=torch.from_numpy(np.flatnonzero(token_mask)),
        alignment=torch.from_numpy(alignment),
        tokens_per_node=torch.from_numpy(np.bincount(alignment[1], minlength=len(node_positions))),
        nodes_per_sentence=torch.from_numpy(nodes_per_sentence),
        node_mask=torch.from_numpy(node_mask),
        node_batch_index=torch.from_numpy(node_batch_index).contiguous(),
        node_positions=torch.from_numpy(node_positions).contiguous(),
        chain_heads=torch.from_numpy(np.flatnonzero(has_next_word)),
        edge_index=edge_index,
        edge_type=edge_type,
        tags=_concatenate_by_name([example.tags for example in examples]),
        targets=_concatenate_by_name([example.targets for example in examples]),
    )
    if extra_nodes:
        batch["extra_nodes"] = extra_nodes
    return batch


def collate_arcs(arcs: Sequence[IntArray], node_offsets: IntArray) -> IntArray:
    """Concatenate the rows of one graph, and number their nodes through the batch.

    Args:
        arcs: For each sentence, rows of head (or `ROOT`), dependent and label id.
        node_offsets: The index in the batch of each sentence's first node.
    """
    rows = _concatenate(arcs)
    row_offsets = np.repeat(node_offsets, [len(sentence_arcs) for sentence_arcs in arcs])
    rows[:, 0] += np.where(rows[:, 0] == ROOT, 0, row_offsets)
    rows[:, 1] += row_offsets
    return rows


def collate_edges(arcs: Sequence[IntArray], node_offsets: IntArray) -> tuple[Tensor, Tensor]:
    """Return `edge_index` [2, E] and `edge_type` [E] of `collate_arcs`. A root is not an edge."""
    rows = collate_arcs(arcs, node_offsets)
    columns = torch.from_numpy(rows[rows[:, 0] != ROOT].T.copy())
    return columns[:2], columns[2]


def pad_sequences(rows: Sequence[IntArray], pad_id: int) -> Tensor:
    """Stack `rows` into [B, T], padded on the right with `pad_id`."""
    mask = _build_length_mask(np.array([len(row) for row in rows]))
    return torch.from_numpy(_pad_rows(rows, mask, pad_id))


def move_to_device(batch: Any, device: torch.device) -> Any:
    """Return a tensor, or a nested dict of tensors, on `device`."""
    if isinstance(batch, dict):
        return {name: move_to_device(value, device) for name, value in batch.items()}
    return batch.to(device)


def _collate_extra_nodes(
    examples: Sequence[Example], word_counts: IntArray
) -> tuple[ExtraNodes, dict[str, list[IntArray]]]:
    """Return `Batch.extra_nodes`, and each sentence's arcs with endpoints that `collate_arcs` turns
    into indices in the batch, where the extra nodes of all sentences follow all words.
    """
    node_rows = [example.arcs[EXTRA_NODES] for example in examples]
    node_counts = np.array([np.count_nonzero(rows[:, 0] == ROOT) for rows in node_rows])
    word_ends = word_counts.cumsum()
    shifts = word_ends[-1] - word_ends + node_counts.cumsum() - node_counts
    arcs: dict[str, list[IntArray]] = {name: [] for name in examples[0].arcs}
    for example, word_count, shift in zip(examples, word_counts, shifts, strict=True):
        for name, stored_rows in example.arcs.items():
            shifted_rows = stored_rows.astype(np.int64)
            shifted_rows[:, :2] += shift * (stored_rows[:, :2] >= word_count)
            arcs[name].append(shifted_rows)

    rows = collate_arcs(arcs.pop(EXTRA_NODES), word_ends - word_counts)
    is_root = rows[:, 0] == ROOT
    aligned_nodes = rows[~is_root, 0] - word_ends[-1]
    aligned_words = rows[~is_root, 1]
    mask = _build_length_mask(node_counts)
    batch_index, positions = mask.nonzero()
    arrays = {
        "label_ids": rows[is_root, 2],
        "mask": mask,
        "batch_index": batch_index,
        "positions": positions,
        "joint_mask": _build_length_mask(word_counts + node_counts),
        "alignment": np.stack([aligned_nodes, aligned_words]),
        "words_per_node": np.bincount(aligned_nodes, minlength=len(positions)),
        "nodes_per_word": np.bincount(aligned_words, minlength=word_ends[-1]),
        "chain_heads": word_ends[-1] + np.flatnonzero(positions + 1 < node_counts[batch_index]),
    }
    tensors = {name: torch.from_numpy(array).contiguous() for name, array in arrays.items()}
    return cast(ExtraNodes, tensors), arcs


def _build_length_mask(lengths: IntArray) -> np.ndarray:
    """Return a mask with at least one column, true at the first `lengths` columns of each row."""
    return np.arange(lengths.max(initial=1)) < lengths[:, None]


def _pad_rows(rows: Sequence[IntArray], mask: np.ndarray, padding: int) -> IntArray:
    padded = np.full(mask.shape, padding, dtype=np.int64)
    padded[mask] = _concatenate(rows)
    return padded


def _concatenate_by_name(arrays: Sequence[Mapping[str, IntArray]]) -> dict[str, Tensor]:
    tensors = {}
    for name in arrays[0]:
        tensors[name] = torch.from_numpy(_concatenate([by_name[name] for by_name in arrays]))
    return tensors


def _concatenate(rows: Sequence[IntArray]) -> IntArray:
    return np.concatenate(rows, dtype=np.int64)
