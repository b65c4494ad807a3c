"""Controls: graphs that give a model the same parameters, but no linguistic knowledge.

| Control           | Edges                                                                   |
|-------------------|-------------------------------------------------------------------------|
| `self-loops`      | none, which leaves each node its self-loop                              |
| `chain`           | from each word to the next, all with one label                          |
| `random`          | the true ones, with their labels, after a random permutation of nodes   |
| `shuffled-labels` | the true ones, with their labels permuted within the sentence           |

The permutations are hashes of the sentence and the seed, so they are the same in any batch, on any
device, in training and in inference. Extra nodes keep their labels and their words, and form a
chain or are permuted among themselves. Shapes: B sentences, E edges.
"""

from typing import Literal

import torch
from torch import Tensor

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.labels import UNKNOWN_LABEL

Control = Literal["none", "self-loops", "chain", "random", "shuffled-labels"]

_HASH_BITS = 32


def apply_graph_control(
    batch: Batch, name: str, control: Control, seed: int
) -> tuple[Tensor, Tensor]:
    """Return the `edge_index` [2, E] and `edge_type` [E] that replace the graph `name`."""
    edge_index = batch["edge_index"][name]
    edge_type = batch["edge_type"][name]
    batch_index = batch["node_batch_index"]
    heads = batch["chain_heads"]
    if "extra_nodes" in batch:  # those of each sentence act as a further sentence
        extra_batch_index = len(batch["lengths"]) + batch["extra_nodes"]["batch_index"]
        batch_index = torch.cat([batch_index, extra_batch_index])
        heads = torch.cat([heads, batch["extra_nodes"]["chain_heads"]])
    match control:
        case "none":
            return edge_index, edge_type
        case "self-loops":
            return edge_index[:, :0], edge_type[:0]
        case "chain":
            return torch.stack([heads, heads + 1]), torch.full_like(heads, UNKNOWN_LABEL)
        case "random":
            permutation = _permute_within_sentences(batch_index, _hash_sentences(batch, seed))
            return permutation[edge_index], edge_type
        case "shuffled-labels":
            edge_index, edge_type = _sort_edges(edge_index, edge_type)
            sentence_hashes = _hash_sentences(batch, seed)
            permutation = _permute_within_sentences(batch_index[edge_index[1]], sentence_hashes)
            return edge_index, edge_type[permutation]


def _sort_edges(edge_index: Tensor, edge_type: Tensor) -> tuple[Tensor, Tensor]:
    """Sort by dependent, head and label, so that the order of arcs in a file has no effect."""
    order = edge_type.argsort(stable=True)
    for endpoints in edge_index:
        order = order[endpoints[order].argsort(stable=True)]
    return edge_index[:, order], edge_type[order]


def _hash_sentences(batch: Batch, seed: int) -> Tensor:
    """Return a hash [B] of each sentence's tokens and `seed`, twice if it has extra nodes."""
    token_ids = batch["token_ids"]
    positions = torch.arange(token_ids.shape[1], device=token_ids.device)
    position_hashes = _hash_integers(positions + _hash_integers(positions.new_full((), seed)))
    token_hashes = _hash_integers(token_ids + position_hashes)
    sentence_hashes = (token_hashes * batch["token_mask"]).sum(1)
    return sentence_hashes.repeat(2) if "extra_nodes" in batch else sentence_hashes


def _permute_within_sentences(batch_index: Tensor, sentence_hashes: Tensor) -> Tensor:
    """Return a permutation that keeps each item in its sentence. `batch_index` is sorted."""
    indices = torch.arange(len(batch_index), device=batch_index.device)
    positions = indices - torch.searchsorted(batch_index, batch_index)
    item_hashes = _hash_integers(sentence_hashes[batch_index] + _hash_integers(positions))
    return ((batch_index << _HASH_BITS) + item_hashes).argsort(stable=True)


def _hash_integers(values: Tensor) -> Tensor:
    """Hash to 32 bits by shifts and odd multipliers, without overflowing 64 bits."""
    for multiplier in (0x2C1B3C6D, 0x297A2D39, 0x45D9F3B):
        values = values % 2**_HASH_BITS
        values = (values ^ (values >> 15)) * multiplier + 1
    return values % 2**_HASH_BITS
