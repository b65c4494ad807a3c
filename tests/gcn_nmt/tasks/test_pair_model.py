"""The relation head that encodes a sentence once for all its pairs."""

from itertools import combinations

import pytest
import torch
from torch.testing import assert_close

from gcn_nmt import ROOT, Arc, Entity, InputError, Sentence
from gcn_nmt.data.collation import move_to_device
from gcn_nmt.data.schema import Schema
from gcn_nmt.graphs.entity_pairs import ENTITY_TYPE, list_instances, tag_entity_types
from gcn_nmt.graphs.instance import EntitySentence, Relation
from gcn_nmt.tasks.relations.config import RelationModelConfig
from gcn_nmt.tasks.relations.encoding import TASK, RelationEncoder
from gcn_nmt.tasks.relations.pair_encoding import TYPE_PAIR, cover_range, format_type_pair
from gcn_nmt.tasks.relations.pair_model import PairModel, pool_ranges

TAGS = {
    "entity": ["e1", "e2"],
    "relation": ["no_relation", "r"],
    ENTITY_TYPE: ["O", "T"],
    TYPE_PAIR: [format_type_pair("TT")],
}
SCHEMA = Schema(TASK, b"", {"syn": ["dep"]}, TAGS, words=list("abcde"))
OPTIONS = {"shared_encoding": True, "entity_tags": False}


def build_instances(text, *spans):
    words = tuple(text.split())
    tree = (Arc(ROOT, 0, "dep"), *(Arc(word // 2, word, "dep") for word in range(1, len(words))))
    entities = tuple(Entity(*span, "T") for span in spans)
    sentence = tag_entity_types(Sentence(words, {"syn": tree}), entities)
    return list_instances(EntitySentence(sentence, entities, (Relation(0, 1, "r"),)))


@pytest.mark.parametrize("node_count", [1, 2, 7, 8, 9])
def test_pool_ranges_equals_a_loop_in_values_and_gradients(node_count):
    states = torch.randn(node_count, 3, requires_grad=True)
    ranges = list(combinations(range(node_count + 1), 2))
    windows = torch.tensor([cover_range(start, end) for start, end in ranges]).T
    actual = pool_ranges(states, windows[:2], windows[2], node_count)
    expected = torch.stack([states[start:end].amax(0) for start, end in ranges])
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(x.square().sum(), states) for x in (actual, expected)))


def test_pair_logits_do_not_depend_on_the_batch_and_every_parameter_has_gradient(
    allow_autocast_on_meta,
):
    config = RelationModelConfig(
        **OPTIONS, encoder_embed_dim=8, encoder_hidden_size=16, graph_layers="syn"
    )
    model = PairModel(config, SCHEMA).eval()
    encoder = RelationEncoder(config, SCHEMA)
    instances = build_instances("a b c", (0, 1), (1, 3))
    instances += build_instances("e d c b a a b c d", (0, 3), (8, 9), (1, 2))

    def build_batch(records):
        return encoder.collate([item.example for item in encoder.encode_records(records, False)])

    batch = build_batch(instances)
    assert batch["lengths"].shape == (2,)
    outputs = model(batch)
    expected = torch.cat([model(build_batch([instance])).logits for instance in instances])
    assert_close(outputs.logits, expected)
    assert len(expected.unique(dim=0)) == 8
    model.compute_losses(outputs, batch, 0.0)["loss"].backward()
    assert [name for name, weight in model.named_parameters() if not weight.grad.any()] == []
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(model(batch).logits, expected, atol=0.03, rtol=0)

    batch = move_to_device(batch, torch.device("meta"))  # whose tensors have no values to read
    model.compute_losses(model.to("meta").train()(batch), batch, 0.0)["loss"].backward()


@pytest.mark.parametrize("option", [{"entity_markers": True}, {"entity_tags": True}, {"prune": 0}])
def test_shared_encoding_refuses_options_that_depend_on_the_pair(option):
    with pytest.raises(InputError, match="needs one encoding for each pair"):
        RelationModelConfig(**OPTIONS | option)
