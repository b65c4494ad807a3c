"""Nodes that are not words, from a sentence to the encoder's output."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from gcn_nmt import ROOT, Arc, InputError, Sentence, batch_sentences
from gcn_nmt.data.collation import collate, move_to_device
from gcn_nmt.data.controls import apply_graph_control
from gcn_nmt.data.examples import Example, decode_graphs, encode_graphs
from gcn_nmt.data.schema import Schema
from gcn_nmt.formats import jsonl
from gcn_nmt.graphs.sentence import EXTRA_NODES, MAX_EXTRA_NODES, Node
from gcn_nmt.models.config import EncoderConfig
from gcn_nmt.models.encoder import GraphEncoder

SCHEMA = Schema("task", b"", {"g": ["p", "q"], EXTRA_NODES: ["x", "y"]}, words=list("abc"))
LABEL_NAMES = {name: ["?", *labels] for name, labels in SCHEMA.graphs.items()}
SENTENCES = [
    Sentence(
        ("a", "b", "c"),
        {"g": (Arc(ROOT, 3, "p"), Arc(3, 4, "p"), Arc(4, 0, "q"), Arc(1, 2, "q"), Arc(3, 5, "q"))},
        extra_nodes=(Node("x", (1, 2)), Node("y"), Node("unseen", (2,))),
    ),
    Sentence(("b", "a"), {"g": (Arc(0, 1, "p"),)}),
    Sentence(("c",), {"g": (Arc(1, 0, "q"),)}, extra_nodes=(Node("y"),)),
]
TRANSFORMER = {"base_encoder": "transformer", "graph_attention_bias": "g"}
VARIANTS = {
    "gated": {},
    "aggcn": {"graph_layers": "gcn:g,aggcn:g", "aggcn_heads": 2},
    "input": {"graph_position": "input", "source_factors": "graph:g"},
    "featureless": {"node_features": False},
    "attention bias": {**TRANSFORMER, "graph_layers": "none"},
    **{name: {"graph_control": name} for name in ("random", "chain", "shuffled-labels")},
}


@st.composite
def draw_sentence(draw):
    words = draw(st.lists(st.sampled_from("abc"), min_size=1, max_size=4))
    aligned_words = st.lists(st.integers(0, len(words) - 1), unique=True).map(tuple)
    nodes = draw(st.lists(st.builds(Node, st.sampled_from("xy"), aligned_words), max_size=3))
    endpoint = st.integers(0, len(words) + len(nodes) - 1)
    arcs = draw(st.lists(st.builds(Arc, endpoint, endpoint, st.sampled_from("pq")), max_size=5))
    return Sentence(tuple(words), {"g": tuple(arcs)}, extra_nodes=tuple(nodes))


def encode_sentence(sentence, schema=SCHEMA):
    arcs = encode_graphs(sentence, ["g"], schema.labels)
    return Example(schema.tokenizer.encode_words(sentence.words), arcs, {})


def build_batch(*sentences):
    return collate(list(map(encode_sentence, sentences)), SCHEMA.tokenizer.pad_id)


def build_encoder(**options):
    sizes = {"encoder_embed_dim": 8, "encoder_hidden_size": 8}
    defaults = {**sizes, "base_encoder": "bow", "graph_layers": "g,g"}
    return GraphEncoder(EncoderConfig(**defaults | options), SCHEMA).eval()


@given(draw_sentence())
def test_sentence_round_trips_through_json_lines_and_ids(sentence):
    assert jsonl.parse_sentence(jsonl.format_sentence(sentence, 1)) == sentence
    assert decode_graphs(encode_sentence(sentence), sentence.words, LABEL_NAMES) == sentence


@given(st.lists(draw_sentence(), min_size=1, max_size=3))
def test_collate_equals_loop(sentences):
    batch = build_batch(*sentences)
    word_count = sum(len(sentence.words) for sentence in sentences)
    word_offset = 0
    edges = []
    label_ids = []
    alignment = []
    for sentence in sentences:
        indices = [word_offset + word for word in range(len(sentence.words))]
        for label, words in sentence.extra_nodes:
            alignment += [[len(label_ids), word_offset + word] for word in words]
            indices.append(word_count + len(label_ids))
            label_ids.append(SCHEMA.labels[EXTRA_NODES][label])
        edges += [[indices[arc.head], indices[arc.dependent]] for arc in sentence.graphs["g"]]
        word_offset += len(sentence.words)
    assert batch["edge_index"]["g"].T.tolist() == edges
    assert batch["extra_nodes"]["label_ids"].tolist() == label_ids
    assert batch["extra_nodes"]["alignment"].T.tolist() == alignment
    assert len(batch["node_positions"]) == word_count


def test_slice_words_keeps_every_extra_node():
    chunk = encode_sentence(SENTENCES[0]).slice_words(2, 99)
    arcs = (Arc(1, 2, "p"), Arc(1, 3, "q"))
    nodes = (Node("x", (0,)), Node("y"), Node("?", (0,)))
    expected = Sentence(("c",), {"g": arcs}, extra_nodes=nodes)
    assert decode_graphs(chunk, ["c"], LABEL_NAMES) == expected


@pytest.mark.parametrize("name", VARIANTS)
def test_encoder_output_is_independent_of_batch(name):
    encoder = build_encoder(**VARIANTS[name])
    expected = torch.cat([encoder(build_batch(sentence)).node_states for sentence in SENTENCES])
    assert len(expected) == 6  # the words
    assert_close(encoder(build_batch(*SENTENCES)).node_states, expected)


@pytest.mark.parametrize("name", ["aggcn", "input", "attention bias", "shuffled-labels"])
def test_training_step_runs_on_tensors_without_values(name, allow_autocast_on_meta):
    encoder = build_encoder(**VARIANTS[name]).train().to("meta")
    encoder(move_to_device(build_batch(*SENTENCES), "meta")).token_states.sum().backward()
    assert encoder.backbone.embedding.weight.grad.is_meta


@pytest.mark.parametrize("sentences", [SENTENCES, SENTENCES[1:2]], ids=["nodes", "no nodes"])
def test_every_parameter_has_a_finite_gradient_in_bf16(sentences):
    encoder = build_encoder().train()
    with torch.autocast("cpu", torch.bfloat16):
        encoder(build_batch(*sentences)).token_states.float().square().sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in encoder.parameters())


@pytest.mark.parametrize("node_features", [True, False])
def test_label_of_isolated_node_reaches_words_unless_disabled(node_features):
    encoder = build_encoder(node_features=node_features)
    first, second = (
        encoder(build_batch(Sentence(("a",), {"g": ()}, extra_nodes=(Node(label),)))).token_states
        for label in "xy"
    )
    assert first.allclose(second) != node_features


def test_random_control_permutes_words_and_extra_nodes_separately():
    batch = build_batch(*SENTENCES)
    true_edges = batch["edge_index"]["g"]
    controls = [apply_graph_control(batch, "g", "random", seed)[0] for seed in range(5)]
    assert all((edges >= 6).equal(true_edges >= 6) for edges in controls)
    assert any((edges != true_edges)[true_edges >= 6].any() for edges in controls)


def test_chain_control_links_extra_nodes_within_each_sentence():
    edge_index, _ = apply_graph_control(build_batch(*SENTENCES), "g", "chain", 0)
    assert edge_index.T.tolist() == [[0, 1], [1, 2], [3, 4], [6, 7], [7, 8]]


def test_arc_to_extra_node_is_refused_if_training_data_has_none():
    schema = replace(SCHEMA, graphs={"g": ["p"]})
    with pytest.raises(InputError, match="'g' has arcs to extra nodes"):
        encode_sentence(SENTENCES[2], schema)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"graphs": {"syn": (Arc(1, 0, "dep"),)}}, "outside the 1 words;"),
        ({"graphs": {"g": (Arc(2, 0, "p"),)}}, "outside the 2 words and extra nodes"),
        ({"graphs": {EXTRA_NODES: ()}}, "reserved"),
        ({"extra_nodes": (Node("x", (1,)),)}, r"aligned to the words \[1\]"),
        ({"extra_nodes": (Node(""),)}, "empty label"),
        ({"extra_nodes": (Node("x"),) * (MAX_EXTRA_NODES + 1)}, "the limit is 2,000"),
        ({"words": (), "graphs": {}}, "at least one word"),
    ],
)
def test_invalid_sentence_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        replace(SENTENCES[2], **fields)


@pytest.mark.parametrize("node", ['"x"', '{"label": "x", "word": [0]}', '{"words": [0]}'])
def test_malformed_json_node_is_refused(node):
    with pytest.raises(InputError, match='each of "extra_nodes" must be an object'):
        jsonl.parse_sentence(f'{{"words": ["a"], "extra_nodes": [{node}]}}')


def test_batch_sentences_includes_extra_nodes():
    batch = batch_sentences(SENTENCES[::-1][:2], {"g": ["p", "q"]})
    assert batch.words == ["c", "y", "b", "a"]
    assert batch.edge_index["g"].T.tolist() == [[1, 0], [2, 3]]


def test_svg_has_escaped_labels_and_dashed_alignments():
    sentence = replace(SENTENCES[2], extra_nodes=(Node("<script>", (0,)),))
    elements = list(ElementTree.fromstring(sentence.to_svg()).iter())
    assert [element.text for element in elements if element.text] == ["q", "c", "<script>"]
    assert sum("stroke-dasharray" in element.attrib for element in elements) == 1
