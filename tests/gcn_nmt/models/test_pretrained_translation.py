"""T5, Marian, M2M-100 and NLLB in our layers, against `transformers`."""

import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import TEXT, save_translation_model
from torch.testing import assert_close

from gcn_nmt import InputError
from gcn_nmt.checkpoints.metadata import CheckpointMetadata
from gcn_nmt.data.collation import move_to_device
from gcn_nmt.data.schema import Schema
from gcn_nmt.formats.raw_text import split_words
from gcn_nmt.graphs.sentence import TOKEN, Arc, Sentence
from gcn_nmt.models.decoders.config import TranslationModelConfig
from gcn_nmt.models.generation import BeamSearchConfig, run_beam_search
from gcn_nmt.pipelines.decoding import get_chunk_limit, search_lines
from gcn_nmt.tasks.translation.conversion import load_translation_model
from gcn_nmt.tasks.translation.encoding import TARGET, TranslationEncoder
from gcn_nmt.tasks.translation.model import build_translation_model

SOURCES = [TEXT[0], "the owl sees a pig.", "the fox didn't run, the cat (today) sees the dog."]
TARGETS = [TEXT[2], "der Hund läuft.", "die Katze"]
PREFIXES = {"t5": "translate English to German: ", "marian": ">>de<<"}
LANGUAGE_TOKENS = {"m2m_100": ["__de__"], "nllb": ["deu_Latn"]}


def convert_model(kind, directory):
    reference, reference_tokenizer = save_translation_model(kind, directory)
    codes = ["eng_Latn", "deu_Latn"] if kind == "nllb" else ["en", "de"]
    tokenizer, weights = load_translation_model(str(directory), codes)
    schema = Schema("translation", tokenizer.model, {"syn": ["dep"]}, languages=["en", "de"])
    graph_options = {"graph_layers": "syn", "graph_gain": 0.0, "graph_position": "middle"}
    config = TranslationModelConfig(decoder="pretrained", **graph_options, **weights.options)
    model = build_translation_model(config, schema).eval()
    weights.load_into_model(model)
    return SimpleNamespace(
        kind=kind,
        directory=str(directory),
        model=model,
        tokenizer=tokenizer,
        encoder=TranslationEncoder(config, schema),
        reference=reference,
        reference_tokenizer=reference_tokenizer,
    )


@pytest.fixture(scope="module", params=["t5", "flan-t5", "marian", "m2m_100", "nllb"])
def converted(request, tmp_path_factory):
    return convert_model(request.param, tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    return convert_model("t5", tmp_path_factory.mktemp("t5"))


def encode_source(converted, text):
    sentence = split_words(text)
    arcs = tuple(Arc(index - 1, index, "dep") for index in range(len(sentence.words)))
    return converted.encoder.encode_example(replace(sentence, graphs={"syn": arcs}))


def build_batch(converted, sources, target_ids):
    examples = [
        replace(encode_source(converted, source), targets={TARGET: np.array(token_ids)})
        for source, token_ids in zip(sources, target_ids, strict=True)
    ]
    return converted.encoder.collate(examples)


def test_tokens_and_logits_equal_transformers(converted):
    tokenizer = converted.tokenizer
    original = converted.reference_tokenizer
    vocabulary = original.get_vocab() | getattr(original, "lang_token_to_id", {})
    symbols = [name for name in tokenizer.symbols if name in vocabulary]
    our_columns = list(map(tokenizer.symbols.index, symbols))
    target_ids = list(map(tokenizer.encode, TARGETS))
    batch = build_batch(converted, SOURCES, target_ids)
    logits = converted.model.compute_logits(converted.model(batch))
    prefix = PREFIXES.get(converted.kind.removeprefix("flan-"), "")
    start_ids = [converted.reference.config.decoder_start_token_id]
    start_ids += map(vocabulary.get, LANGUAGE_TOKENS.get(converted.kind, []))
    original.tgt_lang = "deu_Latn" if converted.kind == "nllb" else "de"
    for row, (source, target) in enumerate(zip(SOURCES, TARGETS, strict=True)):
        source_ids = original(prefix + source).input_ids
        our_source_ids = batch["token_ids"][row, : batch["lengths"][row]]
        assert [vocabulary[tokenizer.symbols[index]] for index in our_source_ids] == source_ids
        labels = original(text_target=target).input_ids[len(start_ids) - 1 :]
        assert [vocabulary[tokenizer.symbols[index]] for index in target_ids[row]] == labels
        expected = converted.reference(
            torch.tensor([source_ids]), decoder_input_ids=torch.tensor([start_ids + labels[:-1]])
        ).logits[0, -len(labels) :, list(map(vocabulary.get, symbols))]
        assert_close(logits[row, : len(labels), our_columns], expected, atol=1e-4, rtol=0)
    assert logits.softmax(-1)[..., our_columns].sum(-1).min() > 1 - 1e-5


def test_beam_search_scores_equal_teacher_forcing(converted):
    batch = converted.encoder.collate([encode_source(converted, text) for text in SOURCES])
    config = BeamSearchConfig(beam=3, max_len_a=0.5, max_len_b=8)
    results = run_beam_search([converted.model], batch, config)
    for source, hypotheses in zip(SOURCES, results, strict=True):
        assert len(hypotheses) == 3
        for token_ids, log_probabilities, _ in hypotheses:
            outputs = converted.model(build_batch(converted, [source], [token_ids]))
            scores = converted.model.compute_logits(outputs)[0].log_softmax(-1)
            expected = scores[range(len(token_ids)), token_ids]
            assert_close(torch.tensor(log_probabilities), expected, atol=1e-3, rtol=0)


def test_training_step_runs_in_bf16_and_without_values(converted, allow_autocast_on_meta):
    batch = build_batch(converted, SOURCES, list(map(converted.tokenizer.encode, TARGETS)))

    def compute_loss(model, batch):
        return model.compute_losses(model(batch), batch, 0.1)["loss"]

    with torch.autocast("cpu", torch.bfloat16):
        bf16_loss = compute_loss(converted.model, batch)
    assert_close(bf16_loss, compute_loss(converted.model, batch), rtol=0.05, atol=0)
    model = build_translation_model(converted.encoder.config, converted.encoder.schema).to("meta")
    compute_loss(model, move_to_device(batch, torch.device("meta"))).backward()
    assert all(weight.grad is not None for weight in model.parameters() if weight.requires_grad)


@given(
    text=st.text(st.characters(codec="utf-8", exclude_characters="\n\0") | st.sampled_from(" a"))
)
def test_reference_round_trips_and_last_word_has_token(t5, text):
    assert t5.tokenizer.decode(t5.tokenizer.encode_reference(text)) == text
    sentence = split_words(text)
    token_ids, word_ids = t5.tokenizer.encode_sentence(sentence)
    assert len(token_ids) == len(word_ids)
    assert word_ids.max() == len(sentence.words) - 1
    assert word_ids[word_ids >= 0].tolist() == sorted(word_ids[word_ids >= 0])


def test_subwords_are_aligned_to_words(t5):
    tokenizer = pickle.loads(pickle.dumps(t5.tokenizer))
    assert len(tokenizer.encode("cannot")) == 2

    def decode_words(sentence):
        return tokenizer.decode_words(tokenizer.encode_sentence(sentence))

    assert decode_words(split_words("the dog, a pig.")) == ["the", "dog", ",", "a", "pig", "."]
    assert decode_words(Sentence(("can", "not", "see"), text="cannot see")) == [
        "_",
        "cannot",
        "see",
    ]
    multiword = Sentence(("can", "not"), tags={TOKEN: ("cannot", "")})
    assert decode_words(multiword) == ["_", "cannot"]
    assert tokenizer.eos_id not in tokenizer.encode_words(["</s>"]).token_ids[:-1]


@pytest.mark.parametrize(
    "text", ["cannot " * 300, "the cannot " * 200, "dog" * 900, "cannot(" * 200]
)
def test_chunks_keep_every_token_and_the_prefix(t5, text):
    metadata = CheckpointMetadata(t5.encoder.schema, vars(t5.encoder.config))
    example = encode_source(t5, text)
    prefix_ids = t5.tokenizer.prefix_ids
    token_ids = []

    def search(chunks):
        for chunk in chunks:
            assert chunk.encoding.token_ids[: len(prefix_ids)].tolist() == prefix_ids
            assert chunk.token_count <= get_chunk_limit(metadata) + len(prefix_ids)
            token_ids.extend(chunk.encoding.token_ids[len(prefix_ids) : -1])
        config = BeamSearchConfig(beam=1, max_len_a=0, max_len_b=1)
        return run_beam_search([t5.model], t5.encoder.collate(chunks), config)

    search_lines(search, [[example]], metadata)
    assert token_ids == example.encoding.token_ids[len(prefix_ids) : -1].tolist()


def test_unknown_language_is_rejected(converted):
    with pytest.raises(InputError, match=r"--source-prefix|--language-codes"):
        load_translation_model(converted.directory, ["en", "xx"])
