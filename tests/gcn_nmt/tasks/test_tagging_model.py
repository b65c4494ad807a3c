"""The tagging head, with random weights."""

import pytest
import torch
from torch.testing import assert_close

from gcn_nmt import ROOT, Arc, Entity, InputError, Sentence
from gcn_nmt.data.collation import move_to_device
from gcn_nmt.data.schema import Schema
from gcn_nmt.graphs.tagged import TaggedSentence
from gcn_nmt.layers.crf import FORBIDDEN
from gcn_nmt.tasks.tagging.config import TaggingModelConfig
from gcn_nmt.tasks.tagging.encoding import SPAN_TYPE, TARGET, TASK, TaggingEncoder, decode_spans
from gcn_nmt.tasks.tagging.model import TaggingModel, build_bio_constraints
from gcn_nmt.tasks.tagging.spelling import (
    SPELLING_TAGS,
    collect_spelling_labels,
    compute_spelling_features,
)

TYPES = ["LOC", "PER"]
LABELS = {SPAN_TYPE: TYPES, **dict.fromkeys(SPELLING_TAGS, ("x", "a"))}
SCHEMA = Schema(TASK, b"", {"syn": ["dep"]}, LABELS | {"ner": ["O", "B-X"]}, words=["a", "b", "c"])
TREE = (Arc(ROOT, 0, "dep"), Arc(0, 1, "dep"))
RECORDS = [
    TaggedSentence(
        Sentence(("a", "b", "c", "d"), {"syn": TREE}, {"ner": ("O", "B-X", "O", "B-X")}),
        (Entity(0, 2, "PER"), Entity(2, 3, "PER"), Entity(3, 4, "NEW")),
    ),
    TaggedSentence(Sentence(("b", "a"), {"syn": TREE}, {"ner": ("O", "O")})),
]
VARIANTS = [{}, {"crf": False}, {"entity_pooling": True}]


def build_model(schema=SCHEMA, **options):
    sizes = {"encoder_embed_dim": 8, "encoder_hidden_size": 8, "encoder_layers": 1}
    config = TaggingModelConfig(graph_layers="syn", **sizes, **options)
    return TaggingModel(config, schema).eval()


def build_batch(records):
    encoder = TaggingEncoder(None, SCHEMA)
    return encoder.collate([item.example for item in encoder.encode_records(records, True)])


def test_targets_decode_to_the_spans_of_known_types():
    label_ids = build_batch(RECORDS[:1])["tags"][TARGET].tolist()
    assert decode_spans(label_ids, TYPES) == RECORDS[0].spans[:2]


def test_inside_label_may_follow_only_its_own_type():
    names = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]
    constraints = build_bio_constraints(len(names)).tolist()
    for previous, row in zip(names, constraints, strict=True):
        for name, value in zip(names, row, strict=True):
            is_valid = not name.startswith("I-") or previous[2:] == name[2:]
            assert value == (0 if is_valid else FORBIDDEN)


@pytest.mark.parametrize("options", VARIANTS)
def test_decoding_opens_a_span_although_inside_labels_score_highest(options):
    model = build_model(**options)
    model.classifier.bias.data[4] = 100
    batch = build_batch(RECORDS)
    spans = model.predict_spans([model(batch)], batch)
    assert spans == [(Entity(0, 4, "PER"),), (Entity(0, 2, "PER"),)]


def test_outside_penalty_adds_spans():
    batch = build_batch(RECORDS)
    for penalty, has_spans in ((0.0, False), (50.0, True)):
        model = build_model(outside_penalty=penalty)
        assert any(model.predict_spans([model(batch)], batch)) == has_spans


@pytest.mark.parametrize("options", VARIANTS)
def test_batch_loss_is_the_sum_of_sentence_losses_and_trains_every_weight(options):
    model = build_model(**options)
    losses = []
    for records in (RECORDS[:1], RECORDS[1:], RECORDS):
        batch = build_batch(records)
        losses.append(model.compute_losses(model(batch), batch, 0.1)["loss"])
    assert_close(losses[0] + losses[1], losses[2])
    losses[2].backward()
    for name, parameter in model.named_parameters():
        assert parameter.grad.isfinite().all() and parameter.grad.any(), name


def test_entity_pooling_takes_the_maximum_with_the_mention_words():
    model = build_model(entity_pooling=True)
    batch = build_batch(RECORDS)
    states = model.encoder(batch).node_states
    pooled = [torch.stack([state, states[1], states[3]]).amax(0) for state in states[:4]]
    expected = model.classifier(torch.stack([*pooled, *states[4:]]))
    assert_close(model(batch).logits, expected)


@pytest.mark.parametrize("options", VARIANTS)
def test_training_step_reads_no_tensor_value(options, allow_autocast_on_meta):
    device = torch.device("meta")
    model = build_model(**options).to(device).train()
    batch = move_to_device(build_batch(RECORDS), device)
    loss = model.compute_losses(model(batch), batch, 0.1)["loss"]
    loss.backward()
    assert loss.is_meta


@pytest.mark.parametrize("options", VARIANTS)
def test_loss_under_bf16_is_close_to_fp32(options):
    model = build_model(**options)
    batch = build_batch(RECORDS)
    expected = model.compute_losses(model(batch), batch, 0.0)["loss"]
    with torch.autocast("cpu", torch.bfloat16):
        actual = model.compute_losses(model(batch), batch, 0.0)["loss"]
    assert_close(actual, expected, rtol=0.02, atol=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"entity_pooling": True}, "--entity-column"), ({"source_factors": "upos"}, "names 'upos'")],
)
def test_model_refuses_data_without_its_tags(options, message):
    schema = Schema(TASK, b"", SCHEMA.graphs, LABELS, words=["a"])
    with pytest.raises(InputError, match=message):
        build_model(schema, **options)


def test_spelling_labels_need_several_distinct_words():
    assert compute_spelling_features("McDonald-2000") == ("XxXxx-dd", "mcd", "000")
    labels = collect_spelling_labels([f"{letter}ing" for letter in "abcde"] + ["Rome"] * 9)
    assert labels == {"<shape>": ["xx"], "<prefix>": [], "<suffix>": ["ing"]}
