"""One sentence as integer arrays.

The nodes of an example are its words, followed by any extra nodes. Those are stored like a graph,
`EXTRA_NODES`, so that every store and task passes them on with the other graphs. It has a root arc
to each extra node, with the node's label, and an arc from the node to each of its words.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gcn_nmt.data.labels import LabelVocabulary
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import EXTRA_NODES, ROOT, Arc, Node, Sentence
from gcn_nmt.tokenizers.base import NO_WORD, Encoding, IntArray


@dataclass(frozen=True)
class Example:
    """The tokens, graphs and tags of one sentence."""

    encoding: Encoding
    arcs: Mapping[str, IntArray]
    """For each graph, rows of head (or `ROOT`), dependent and label id."""
    tags: Mapping[str, IntArray]
    """For each tag, one label id for each word."""
    targets: Mapping[str, IntArray] = field(default_factory=dict)
    """What the loss needs and is not per word. Collation concatenates each."""

    @property
    def token_count(self) -> int:
        """The number of tokens, special tokens included."""
        return len(self.encoding.token_ids)

    def slice_words(self, start: int, end: int) -> "Example":
        """Return the words in [`start`, `end`), the arcs between them and the special tokens.

        Every extra node is kept, with its arcs to those words and to other extra nodes.
        """
        token_ids, word_ids = self.encoding
        word_count = word_ids.max(initial=NO_WORD) + 1
        end = min(end, word_count)
        keep_mask = (word_ids == NO_WORD) | ((start <= word_ids) & (word_ids < end))
        shifted_word_ids = (word_ids[keep_mask] - start).clip(min=NO_WORD)
        arcs = {}
        for name, rows in self.arcs.items():
            endpoints = rows[:, :2]
            is_extra_node = endpoints >= word_count
            is_root = (endpoints == ROOT) & (name == EXTRA_NODES)
            is_kept = is_extra_node | is_root | ((start <= endpoints) & (endpoints < end))
            shifts = np.where(is_extra_node, word_count - end + start, start) * ~is_root
            arcs[name] = np.column_stack([endpoints - shifts, rows[:, 2]])[is_kept.all(1)]
        tags = {name: label_ids[start:end] for name, label_ids in self.tags.items()}
        return Example(Encoding(token_ids[keep_mask], shifted_word_ids), arcs, tags)


def encode_arcs(arcs: Sequence[Arc], labels: LabelVocabulary) -> IntArray:
    """Return the rows [len(`arcs`), 3] of head, dependent and label id."""
    rows = [(head, dependent, labels[label]) for head, dependent, label in arcs]
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


def encode_graphs(
    sentence: Sentence, names: Iterable[str], labels: Mapping[str, LabelVocabulary]
) -> dict[str, IntArray]:
    """Encode the graphs `names` of `sentence`. A graph that it lacks has no arcs.

    If `labels` has `EXTRA_NODES`, so has the result. Otherwise an arc to an extra node is refused.
    """
    graphs = {name: encode_arcs(sentence.graphs.get(name, ()), labels[name]) for name in names}
    if EXTRA_NODES in labels:
        graphs[EXTRA_NODES] = encode_arcs(_list_node_arcs(sentence), labels[EXTRA_NODES])
    elif sentence.extra_nodes:
        for name, rows in graphs.items():
            if rows[:, :2].max(initial=ROOT) >= len(sentence.words):
                raise InputError(
                    f"the graph {name!r} has arcs to extra nodes, and the training data has no "
                    "such nodes; remove those arcs, or train on data that has them"
                )
    return graphs


def decode_graphs(
    example: Example, words: Sequence[str], labels: Mapping[str, Sequence[str]]
) -> Sentence:
    """Return the sentence of `words` with the graphs and extra nodes of `example`.

    Args:
        example: Has the result of `encode_graphs`.
        words: The words of `example`.
        labels: For each graph, the name of each label id, including that of the unknown label.
    """
    graphs = {}
    for name, rows in example.arcs.items():
        graphs[name] = tuple(
            Arc(head, dependent, labels[name][label_id])
            for head, dependent, label_id in rows.tolist()
        )
    nodes: dict[int, Node] = {}
    for head, dependent, label in graphs.pop(EXTRA_NODES, ()):
        if head == ROOT:
            nodes[dependent] = Node(label)
        else:
            nodes[head] = Node(nodes[head].label, (*nodes[head].words, dependent))
    return Sentence(tuple(words), graphs, extra_nodes=tuple(nodes.values()))


def _list_node_arcs(sentence: Sentence) -> list[Arc]:
    arcs = []
    for index, (label, words) in enumerate(sentence.extra_nodes, len(sentence.words)):
        arcs.append(Arc(ROOT, index, label))
        arcs += [Arc(index, word, label) for word in dict.fromkeys(words)]
    return arcs


def encode_tags(
    sentence: Sentence, names: Iterable[str], labels: Mapping[str, LabelVocabulary]
) -> dict[str, IntArray]:
    """Encode the tags `names` of `sentence`. A tag that it lacks is the empty string."""
    empty_values = ("",) * len(sentence.words)
    tags: dict[str, IntArray] = {}
    for name in names:
        vocabulary = labels[name]
        values = sentence.tags.get(name, empty_values)
        tags[name] = np.array([vocabulary[value] for value in values], dtype=np.int64)
    return tags
