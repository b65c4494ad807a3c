import pytest
import torch
from torch.testing import assert_close

from gcn_nmt import ROOT, Arc, Entity, InputError, Instance, Sentence
from gcn_nmt.data.schema import Schema
from gcn_nmt.tasks.relations.config import RelationModelConfig
from gcn_nmt.tasks.relations.encoding import TASK, RelationEncoder
from gcn_nmt.tasks.relations.model import RelationModel


def build_instance(text, heads, *spans, label="x"):
    tree = tuple(Arc(head, word, "dep") for word, head in enumerate(heads) if head is not None)
    sentence = Sentence(tuple(text.split()), {"syn": tree, "sem": (Arc(1, 0, "A0"),)})
    return Instance(sentence, tuple(Entity(*span, "T") for span in spans), label)


INSTANCES = [
    build_instance("a b c", [1, ROOT, 1], (0, 1), (1, 2), (2, 3)),
    build_instance(
        "a b c d e a b c", [1, 0, None, ROOT, 3, ROOT, 5, 6], (5, 7), (0, 1), (2, 3), label="y"
    ),
]
TAGS = {"entity": ["e1", "e2", "e3"], "relation": ["x", "y"]}
WORDS = [*RelationEncoder.list_special_words(INSTANCES), *"abcde"]
SCHEMA = Schema(TASK, b"", {"syn": ["dep"], "sem": ["A0"]}, TAGS, words=WORDS)


def build_model(**options):
    sizes = {"encoder_embed_dim": 8, "encoder_hidden_size": 16, "graph_hidden_size": 48}
    defaults = {"rnn_cell": "lstm", "graph_layers": "aggcn", "aggcn_heads": 3, **sizes}
    return RelationModel(RelationModelConfig(**defaults | options), SCHEMA).eval()


def build_batch(model, instances):
    encoder = RelationEncoder(model.config, SCHEMA)
    return encoder.collate([item.example for item in encoder.encode_records(instances, False)])


def compute_logits(model, instances):
    return model(build_batch(model, instances)).logits


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"base_encoder": "none", "aggcn_attention": False, "classifier_layers": 0},
        {"graph_layers": "gcn,gcn", "prune": 0, "pool_entities": False},
        {"graph_layers": "syn,sem,aggcn:syn+sem", "entity_markers": True, "entity_masks": True},
        {"graph_control": "random", "aggcn_dense": False, "static_vectors": True},
        {"graph_layers": "none", "entity_tags": False, "source_factors": "deprel"},
        {"prune": 1},
    ],
    ids=str,
)
def test_logits_do_not_depend_on_batch_and_every_parameter_has_gradient(options):
    model = build_model(**options)
    if model.config.static_vectors:
        model.encoder.backbone.vectors.normal_()
    alone = torch.cat([compute_logits(model, [instance]) for instance in INSTANCES])
    assert_close(compute_logits(model, INSTANCES), alone, atol=1e-5, rtol=0)

    batch = build_batch(model, INSTANCES)
    with torch.autocast("cpu"):
        losses = model.compute_losses(model(batch), batch, 0.1)
    losses["loss"].backward()
    for name, parameter in model.named_parameters():
        assert parameter.grad.isfinite().all(), name
        assert parameter.grad.any(), name


def test_head_pools_sentence_and_each_entity():
    model = build_model()
    word_states = model.encoder(build_batch(model, INSTANCES[1:])).node_states
    pools = [word_states, *(word_states[start:end] for start, end, _ in INSTANCES[1].entities)]
    expected = model.classifier(torch.cat([states.amax(0) for states in pools])[None])
    assert_close(compute_logits(model, INSTANCES[1:]), expected)


@pytest.mark.parametrize(
    ("option", "text", "word_ids"),
    [
        ("entity_masks", "e1 T e1 T e3 T e2 T", [0, 1, 2, 3]),
        (
            "entity_markers",
            "start e1 a b end e1 start e3 c end e3 start e2 d end e2",
            [0, 0, 1, 1, 2, 2, 2, 3, 3, 3],
        ),
    ],
)
def test_encoder_masks_or_marks_entities(option, text, word_ids):
    encoder = RelationEncoder(RelationModelConfig(**{option: True}), SCHEMA)
    encoding = encoder.encode_example(
        build_instance("A b c d", [], (0, 2), (3, 4), (2, 3))
    ).encoding
    assert SCHEMA.tokenizer.decode(encoding.token_ids) == text
    assert encoding.word_ids.tolist() == word_ids


def test_example_with_empty_entity_gets_no_answer():
    model = build_model(entity_markers=True, prune=1)
    instances = [build_instance("a b c", [1, ROOT, 1], (0, 1), (3, 3), (2, 3)), INSTANCES[0]]
    items = RelationEncoder(model.config, SCHEMA).encode_records(instances, training=False)
    batch = build_batch(model, instances)
    contexts = [item.context for item in items]
    unanswered, answered = model.decode_predictions([model(batch)], batch, contexts)
    assert items[0].reference == "x"
    assert [prediction.answer for prediction in unanswered] == [None]
    assert {prediction.answer for prediction in answered} == {"x", "y"}


def test_pruned_word_has_no_effect():
    spans = (0, 1), (1, 2), (2, 3)
    instances = [build_instance(f"a b c {word}", [1, ROOT, 1, 2], *spans) for word in "de"]
    assert_close(*compute_logits(build_model(base_encoder="none", prune=0), instances))
    assert not torch.allclose(*compute_logits(build_model(base_encoder="none"), instances))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"aggcn_sublayers": "2;4"}, "--aggcn-sublayers"),
        ({"aggcn_heads": 5}, "multiple of 20"),
        ({"prune": 1, "graph_control": "chain"}, "--prune -1"),
        ({"train_share": 20.0}, "--train-share"),
    ],
)
def test_invalid_option_names_its_flag(options, message):
    with pytest.raises(InputError, match=message):
        build_model(**options)
