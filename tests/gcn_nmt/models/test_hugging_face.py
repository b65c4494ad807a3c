"""Encoders that run through `transformers`."""

import json
import sys

import pytest
import torch
from tiny_models import save_encoder
from torch.testing import assert_close

from gcn_nmt import InputError
from gcn_nmt.data.collation import collate, move_to_device
from gcn_nmt.data.examples import Example
from gcn_nmt.data.schema import Schema
from gcn_nmt.models.backbones.context import BackboneContext
from gcn_nmt.models.backbones.hugging_face import HuggingFaceEncoder
from gcn_nmt.models.backbones.pretrained import PretrainedWeights, load_hugging_face_encoder
from gcn_nmt.models.config import EncoderConfig
from gcn_nmt.models.encoder import GraphEncoder

TEXTS = ["the dog sees the cats the fox sees the owls", "the pig"]


def load_encoder(directory, **options):
    """Return our encoder of the model in `directory`, by way of a data directory's weight file."""
    tokenizer, weights = load_hugging_face_encoder(str(directory))
    weights.write(directory / "converted")
    weights = PretrainedWeights.read(directory / "converted")
    config = EncoderConfig(**weights.options, **options)
    schema = Schema("", tokenizer.model, {})
    encoder = GraphEncoder(config, schema).eval()
    weights.load_into(encoder.backbone)
    examples = [Example(schema.tokenizer.encode_words(text.split()), {}, {}) for text in TEXTS]
    return encoder, collate(examples, tokenizer.pad_id)


@pytest.mark.parametrize(
    ("model_type", "options", "uses_transformers"),
    [
        ("bert", {}, False),
        ("bert", {"is_decoder": True}, True),
        ("bert", {"hidden_act": "relu"}, True),
        ("xlm-roberta", {"max_position_embeddings": 514}, False),
        ("xlm-roberta", {"max_position_embeddings": 66}, True),
        ("distilbert", {}, True),
        ("electra", {"embedding_size": 8}, True),
        ("modernbert", {}, True),
        ("t5", {}, True),
    ],
    ids=str,
)
def test_ids_and_states_equal_transformers(
    tmp_path, model_type, options, uses_transformers, allow_autocast_on_meta
):
    reference, reference_tokenizer = save_encoder(model_type, tmp_path, **options)
    encoder, batch = load_encoder(tmp_path)
    assert bool(encoder.config.transformers_config) == uses_transformers
    states = encoder(batch).token_states
    for row, text in enumerate(TEXTS):
        token_ids = reference_tokenizer(text, return_tensors="pt").input_ids
        length = token_ids.shape[1]
        assert batch["token_ids"][row, :length].tolist() == token_ids[0].tolist()
        expected = reference(token_ids).last_hidden_state[0]
        assert_close(states[row, :length], expected, atol=1e-4, rtol=0)

    with torch.autocast("cpu", torch.bfloat16):
        assert_close(encoder(batch).token_states.float(), states, atol=0.3, rtol=0)
    meta_batch = move_to_device(batch, torch.device("meta"))
    encoder.to("meta").train()(meta_batch).node_states.sum().backward()
    assert all(parameter.grad is not None for parameter in encoder.parameters())


@pytest.mark.parametrize("middle_hook", [None, torch.tanh])
def test_windows_do_not_depend_on_batch(tmp_path, middle_hook):
    save_encoder("xlm-roberta", tmp_path, max_position_embeddings=18)
    base = load_encoder(tmp_path)[0].backbone.base
    assert base.max_positions == 16

    def encode(inputs, lengths, hook=middle_hook):
        mask = torch.arange(inputs.shape[1]) < torch.tensor(lengths)[:, None]
        return base(inputs, BackboneContext(mask, mask.flatten().nonzero()[:, 0], middle_hook=hook))

    inputs = torch.randn(5, 45, 16)
    lengths = [45, 21, 20, 17, 15]
    states = encode(inputs, lengths)
    for row, length in enumerate(lengths):
        expected = encode(inputs[row : row + 1, :length], [length])[0]
        assert_close(states[row, :length], expected, atol=1e-5, rtol=0)
    if middle_hook:
        assert not torch.allclose(states, encode(inputs, lengths, hook=None), atol=1e-3)
    else:
        second_window = encode(inputs[:1, 8:24], [16])[0]
        assert_close(states[0, 12:20], second_window[4:12], atol=1e-5, rtol=0)


def test_stored_configuration_names_no_code(tmp_path):
    save_encoder("distilbert", tmp_path)
    path = tmp_path / "config.json"
    config = json.loads(path.read_bytes()) | {"auto_map": {"AutoModel": "custom.Model"}}
    path.write_text(json.dumps(config))
    encoder, _ = load_encoder(tmp_path)
    assert "custom.Model" not in encoder.config.transformers_config
    assert str(tmp_path) not in encoder.config.transformers_config


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "gpt2"}, "expected a text encoder"),
        ({"model_type": "no-such-model"}, "cannot load --pretrained"),
        ({"n_layers": 3}, "lacks the weight"),
        ({"vocab_size": 1000}, "add the tokenizer's files"),
    ],
)
def test_unusable_model_is_rejected(tmp_path, changes, message):
    save_encoder("distilbert", tmp_path)
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))
    with pytest.raises(InputError, match=message):
        load_hugging_face_encoder(str(tmp_path))


def test_attention_bias_and_missing_extra_are_reported(tmp_path, monkeypatch):
    save_encoder("distilbert", tmp_path)
    with pytest.raises(InputError, match="takes no attention bias"):
        load_encoder(tmp_path, local_attention_bias=True)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"extra \[transformers\]"):
        load_hugging_face_encoder(str(tmp_path))


@pytest.mark.parametrize("model_type", ["detr", "modernvbert", "yoso", "no-such-model"])
def test_stored_model_type_is_checked_before_its_configuration_is_built(model_type, monkeypatch):
    monkeypatch.delattr("transformers.AutoConfig.for_model")
    description = json.dumps({"config": {"model_type": model_type}, "max_positions": 8})
    with pytest.raises(InputError, match="expected a text encoder"):
        HuggingFaceEncoder(description)


def test_stored_configuration_cannot_select_attention_through_an_alias():
    sizes = {"vocab_size": 8, "dim": 4, "hidden_dim": 4, "n_heads": 1, "n_layers": 1}
    alias = {"attribute_map": {"alias": "_attn_implementation"}, "alias": "eager"}
    config = {"model_type": "distilbert", **sizes, **alias}
    encoder = HuggingFaceEncoder(json.dumps({"config": config, "max_positions": 8}))
    assert encoder.model.config._attn_implementation == "gcn_nmt"
