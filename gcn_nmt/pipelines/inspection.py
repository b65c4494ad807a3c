"""A model's gate values and attention weights for one sentence."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.formats.raw_text import Line, split_words
from gcn_nmt.graphs.instance import Entity
from gcn_nmt.graphs.sentence import ROOT, Arc, Sentence
from gcn_nmt.layers import AGGCN, GatedGCN
from gcn_nmt.models.encoder import GraphEncoder

_MAX_WORDS = 500  # an attention matrix is quadratic in the word count
_UNKNOWN_LABEL_NAME = ""


class Gate(NamedTuple):
    """The gates, from 0 to 1, that scale the two messages of an arc in one graph layer."""

    layer: int
    """The index of the layer in the graph stack."""
    graph: str
    arc: Arc
    along: float
    """The gate of the message from the head to the dependent."""
    against: float
    """The gate of the message from the dependent to the head."""


class Attention(NamedTuple):
    """An attention matrix. `weights[i][j]` is the attention of `rows[i]` to `columns[j]`."""

    name: str
    rows: Sequence[str]
    columns: Sequence[str]
    weights: list[list[float]]


class Inspection(NamedTuple):
    """An annotated sentence, with a model's output, gates and attention."""

    sentence: Sentence
    output: str = ""
    gates: Sequence[Gate] = ()
    attention: Sequence[Attention] = ()
    spans: Sequence[Entity] = ()
    """The entities of a relation, or a tagger's spans."""
    probabilities: Mapping[str, float] = {}
    """The probability of each label or candidate, if the output is a choice among them."""


def require_inspectable_length(line: Line) -> None:
    """Raise `InputError` if `line` has too many words to inspect."""
    sentence = split_words(line) if isinstance(line, str) else line
    word_count = len(sentence.node_names)
    if word_count > _MAX_WORDS:
        raise InputError(
            f"the input has {word_count:,} words, and the limit for gates and attention is "
            f"{_MAX_WORDS}; specify a shorter input"
        )


def shift_arc(arc: Arc, offset: int) -> Arc:
    """Return `arc` with `offset` added to its word indices."""
    head = ROOT if arc.head == ROOT else arc.head + offset
    return Arc(head, arc.dependent + offset, arc.label)


def join_inspections(inspections: Sequence[Inspection]) -> Inspection:
    """Concatenate the inspections of a line's sentences. Each keeps its root and its attention."""
    if len(inspections) == 1:
        return inspections[0]
    words: tuple[str, ...] = ()
    graphs = dict.fromkeys(inspections[0].sentence.graphs, tuple[Arc, ...]())
    tags = dict.fromkeys(inspections[0].sentence.tags, tuple[str, ...]())
    gates: list[Gate] = []
    attention: list[Attention] = []
    for inspection in inspections:
        sentence = inspection.sentence
        offset = len(words)
        words += sentence.words
        for name in graphs:
            graphs[name] += tuple(shift_arc(arc, offset) for arc in sentence.graphs.get(name, ()))
        for name in tags:
            tags[name] += sentence.tags.get(name, ("",) * len(sentence.words))
        gates += [gate._replace(arc=shift_arc(gate.arc, offset)) for gate in inspection.gates]
        attention += inspection.attention
    output = " ".join(inspection.output for inspection in inspections)
    texts = [inspection.sentence.text or "" for inspection in inspections]
    text = " ".join(texts) if all(texts) else None
    return Inspection(Sentence(words, graphs, tags, text), output, gates, attention)


@torch.no_grad()
def inspect_encoder(
    encoder: GraphEncoder,
    schema: Schema,
    sentence: Sentence,
    batch: Batch,
    attention_mask: Tensor | None = None,
) -> Inspection:
    """Run `encoder`, and record the gates of its gated layers and the attention of its AGGCNs.

    Args:
        encoder: A model's encoder.
        schema: The model's label sets.
        sentence: The sentence in `batch`.
        batch: A batch of one example.
        attention_mask: As for `GraphEncoder.forward`.
    """
    gates: list[Gate] = []
    unit_weights: list[Tensor] = []  # for each attention unit, [heads, words, words]

    def record_gates(layer_index: int, layer: GatedGCN, inputs: tuple[Tensor, ...]) -> None:
        node_states, edge_index, edge_type, *_ = inputs
        _, edge_gates = layer.compute_gates(node_states, edge_index, edge_type)
        gates.extend(_decode_gates(encoder, schema, batch, layer_index, edge_gates))

    def record_attention(_module: nn.Module, _inputs: object, weights: Tensor) -> None:
        unit_weights.append(weights[0])

    with ExitStack() as hooks:
        for layer_index, layer in enumerate(encoder.graph_stack.layers):
            if isinstance(layer, GatedGCN):
                hook = partial(record_gates, layer_index)
                hooks.enter_context(layer.register_forward_pre_hook(hook))
            elif isinstance(layer, AGGCN):
                hooks.enter_context(layer.attention_dropout.register_forward_hook(record_attention))
        encoder(batch, attention_mask)

    attention = []
    for unit_number, head_weights in enumerate(unit_weights, 1):
        for head_number, weights in enumerate(head_weights.tolist(), 1):
            name = f"AGGCN unit {unit_number}, head {head_number}"
            attention.append(Attention(name, sentence.node_names, sentence.node_names, weights))
    return Inspection(sentence, gates=gates, attention=attention)


def _decode_gates(
    encoder: GraphEncoder, schema: Schema, batch: Batch, layer_index: int, edge_gates: Tensor
) -> list[Gate]:
    """Pair `edge_gates` [edges, 2] with the labeled arcs that the layer `layer_index` reads."""
    stack = encoder.graph_stack
    edge_index, edge_type = stack.merge_graphs(layer_index, *encoder.select_graphs(batch))
    type_names = []
    for graph in stack.specs[layer_index].graphs:
        type_names += [(graph, label) for label in (_UNKNOWN_LABEL_NAME, *schema.graphs[graph])]
    gates = []
    edges = zip(edge_index.T.tolist(), edge_type.tolist(), edge_gates.tolist(), strict=True)
    for (head, dependent), type_id, (forward_gate, reverse_gate) in edges:
        graph, label = type_names[type_id]
        arc = Arc(head, dependent, label)
        gates.append(Gate(layer_index, graph, arc, forward_gate, reverse_gate))
    return gates
