"""Mentions, their edges, and the model that reads them."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from gcn_nmt import InputError, Question
from gcn_nmt.data.collation import move_to_device
from gcn_nmt.data.schema import Schema
from gcn_nmt.graphs.mentions import MAX_MENTIONS, find_mentions
from gcn_nmt.tasks.qa.config import EDGE_TYPES, MENTIONS, EntityGCNConfig
from gcn_nmt.tasks.qa.encoding import QuestionEncoder
from gcn_nmt.tasks.qa.model import EntityGCN

WORDS = "ada york new england is in was born she lived".split()
SCHEMA = Schema("question_answering", b"", {MENTIONS: list(EDGE_TYPES)}, words=WORDS)
QUESTION = Question(
    "country_of_birth ada",
    ["england", "new york", "york", "france"],
    ["Ada was born in York. She left.", "No names.", "York is in England, unlike New  York."],
    answer="england",
    coreference=[[(0, 0, 3), (0, 22, 25)], [(2, 0, 4), (2, 11, 18), (1, 0, 2)]],
)
QUESTIONS = [
    QUESTION,
    Question("unmentioned", ["x", "y"], [], answer="x"),
    Question("r ada", ["new york", "ada"], ["is " * 127 + "New York", "Ada"], answer="ada"),
]
VARIANTS = {
    "default": {},
    "no graph": {"graph_layers": "none", "subject_marker": False},
    "untyped": {"graph_labels": False, "graph_gates": False, "base_encoder": "none"},
    "induced": {"edge_weights": "induced"},
    **{name: {"graph_control": name} for name in ("random", "chain", "shuffled-labels")},
}


def build_model(**options):
    sizes = {"encoder_embed_dim": 8, "encoder_hidden_size": 8, "graph_hidden_size": 16}
    config = EntityGCNConfig(**sizes | {"graph_layers": "mentions,mentions"} | options)
    torch.manual_seed(0)
    return EntityGCN(config, SCHEMA).eval()


def build_batch(model, *questions):
    encoder = QuestionEncoder(model.config, SCHEMA)
    return encoder.collate(list(map(encoder.encode_example, questions)))


def list_edges(**options):
    batch = build_batch(build_model(**options), QUESTION)
    edges = {edge_type: [] for edge_type in EDGE_TYPES}
    pairs = batch["edge_index"][MENTIONS].T.tolist()
    for pair, label_id in zip(pairs, batch["edge_type"][MENTIONS].tolist(), strict=True):
        edges[EDGE_TYPES[label_id - 1]].append(tuple(pair))
    return edges


def test_mentions_are_exact_matches_and_unambiguous_coreferents():
    documents, mentions, _ = find_mentions(QUESTION)
    texts = [" ".join(documents[document][start:end]) for document, start, end, *_ in mentions]
    assert texts == ["Ada", "York", "She", "York", "England", "New York", "York"]
    assert mentions[2].name == ("ada",)


def test_names_match_whole_words_in_any_case_and_normal_form():
    question = Question("r", ["café", "u.s."], ["CAFE\u0301 cafés in the U.S."])
    assert [mention[1:3] for mention in find_mentions(question).mentions] == [(0, 1), (4, 8)]


def test_mention_limit_drops_most_frequent_name():
    question = Question("r", ["a", "b"], ["a " * (MAX_MENTIONS + 5) + "b"])
    _, mentions, dropped_count = find_mentions(question)
    assert (len(mentions), dropped_count, mentions[-1].name) == (MAX_MENTIONS, 6, ("b",))


def test_edges_have_the_types_of_the_paper():
    edges = list_edges()
    assert edges["document"][:4] == [(0, 1), (0, 2), (1, 2), (3, 4)]
    assert len(edges["document"]) == 3 + 6
    assert edges["match"] == [(1, 3), (1, 6), (3, 6)]
    assert edges["coreference"] == [(0, 2)]
    other_pairs = {*edges["document"], *edges["match"]}
    assert other_pairs.isdisjoint(edges["complement"])
    assert len(other_pairs) + len(edges["complement"]) == 7 * 6 / 2


@pytest.mark.parametrize("edge_type", EDGE_TYPES)
def test_disabled_edge_type_is_absent(edge_type):
    edges = list_edges(**{f"{edge_type}_edges": False})
    assert [name for name, pairs in edges.items() if not pairs] == [edge_type]
    if edge_type == "match":  # the complement must not reveal it
        assert (1, 3) in edges["complement"]


def test_mention_words_span_passages():
    batch = build_batch(build_model(), *QUESTIONS[1:])
    passages = batch["passages"]
    token_ids = passages["token_ids"][passages["token_mask"]][batch["mention_words"][1]]
    assert SCHEMA.tokenizer.decode(token_ids.tolist()) == "new york ada"
    assert passages["lengths"].tolist() == [1, 2, 128, 1, 1]


@pytest.mark.parametrize("name", VARIANTS)
def test_logits_are_independent_of_batch(name):
    model = build_model(**VARIANTS[name])
    logits = model(build_batch(model, *QUESTIONS))
    for row, question in zip(logits, QUESTIONS, strict=True):
        [expected] = model(build_batch(model, question))
        assert_close(row[: len(expected)], expected)
    assert logits[0].softmax(0)[3] == 0  # "france" has no mention


@pytest.mark.parametrize("name", ["random", "induced"])
def test_training_step_runs_on_tensors_without_values(name, allow_autocast_on_meta):
    model = build_model(**VARIANTS[name]).train().to("meta")
    question = Question("r", ["a", "b"], ["a b"], answer="a")
    batch = move_to_device(build_batch(model, question), "meta")
    model.compute_losses(model(batch), batch, 0.1)["loss"].backward()
    assert all(parameter.grad is not None for parameter in model.parameters())


def test_loss_in_bf16_ignores_candidates_and_answers_without_mention():
    model = build_model()
    batch = build_batch(model, *QUESTIONS[:2])
    with torch.autocast("cpu", torch.bfloat16):
        logits = model(batch)
        loss = model.compute_losses(logits, batch, 0.1)["loss"]
    expected = torch.nn.CrossEntropyLoss(label_smoothing=0.1)(logits[0, :3], torch.tensor(0))
    assert_close(loss, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph_layers": "aggcn"}, "expected none, or mentions"),
        ({"graph_position": "input"}, "--graph-position has no effect"),
        ({"edge_weights": "induced", "graph_control": "random"}, "remove --graph-control"),
    ],
)
def test_unsupported_option_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        build_model(**options)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"answer": "spain"}, "not a candidate"),
        ({"candidates": []}, "0 candidates"),
        ({"query": " "}, "has 0 characters"),
        ({"supports": ["a" * 10**6, "b"]}, "the limit is 1,000,000"),
        ({"coreference": [[(1, 0, 99)]]}, "outside the 3 documents"),
    ],
)
def test_invalid_question_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        replace(QUESTION, **fields)


def test_name_does_not_match_before_a_vowel_sign():
    [mention] = find_mentions(Question("r a", ["राम"], ["रामायण राम"])).mentions
    assert (mention.start, mention.end) == (1, 2)
