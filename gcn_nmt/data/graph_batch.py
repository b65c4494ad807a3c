"""Sentences as the tensors that the graph layers take, for use in other models."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gcn_nmt.data.collation import collate_edges, move_to_device
from gcn_nmt.data.examples import encode_arcs
from gcn_nmt.data.labels import LabelVocabulary
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import Sentence


class GraphBatch(NamedTuple):
    """The disjoint union of the graphs of several sentences. Each word and extra node is a node."""

    words: list[str]
    """The N nodes of all sentences: the words of each, then the labels of its extra nodes."""
    edge_index: dict[str, Tensor]
    """For each graph, [2, E]: the heads, then the dependents. A root is not an edge."""
    edge_type: dict[str, Tensor]
    """For each graph, [E]: 1 + the index of the edge's label, or 0 for an unknown label."""
    batch: Tensor
    """[N]: the index of each word's sentence."""


def batch_sentences(
    sentences: Sequence[Sentence],
    labels: Mapping[str, Sequence[str]],
    device: torch.device | str = "cpu",
) -> GraphBatch:
    """Convert `sentences` to tensors in the layout of PyTorch Geometric.

    Args:
        sentences: At least one sentence. Each must have every graph in `labels`.
        labels: The known labels of each graph to convert. A layer over graph `name` needs
            `num_labels=len(labels[name]) + 1`.
        device: The device of the tensors.
    """
    if not sentences:
        raise InputError("sentences is empty; expected at least one sentence")
    word_counts = np.array([len(sentence.node_names) for sentence in sentences])
    word_offsets = word_counts.cumsum() - word_counts
    edge_index = {}
    edge_type = {}
    for name, graph_labels in labels.items():
        vocabulary = LabelVocabulary(graph_labels)
        arcs = []
        for index, sentence in enumerate(sentences):
            if name not in sentence.graphs:
                raise InputError(f"sentences[{index}] has no graph {name!r}; annotate it first")
            arcs.append(encode_arcs(sentence.graphs[name], vocabulary))
        edge_index[name], edge_type[name] = collate_edges(arcs, word_offsets)
    device = torch.device(device)
    return GraphBatch(
        words=[word for sentence in sentences for word in sentence.node_names],
        edge_index=move_to_device(edge_index, device),
        edge_type=move_to_device(edge_type, device),
        batch=torch.repeat_interleave(torch.from_numpy(word_counts)).to(device),
    )
