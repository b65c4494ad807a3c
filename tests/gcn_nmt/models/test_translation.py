from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

from gcn_nmt import ROOT, Arc, InputError, Sentence
from gcn_nmt.data.collation import move_to_device
from gcn_nmt.data.schema import Schema
from gcn_nmt.data.shortlist import NO_TOKEN, Shortlist
from gcn_nmt.layers.loss import get_logit_chunk_size
from gcn_nmt.models.candidates import select_top_candidates
from gcn_nmt.models.decoders.config import TranslationModelConfig
from gcn_nmt.models.generation import BeamSearchConfig, run_beam_search
from gcn_nmt.tasks.translation.buckets import pad_to_bucket
from gcn_nmt.tasks.translation.encoding import TARGET, TranslationEncoder
from gcn_nmt.tasks.translation.model import build_translation_model
from gcn_nmt.tokenizers.sentencepiece import SentencePieceTokenizer

TOKENIZER = SentencePieceTokenizer.train(["a cat sees a dog"] * 9, 300)
GRAPHS = {"syn": ["dep", "root"], "sem": ["A0"]}
SCHEMA = Schema("translation", TOKENIZER.model, GRAPHS, {"upos": ["X", "Y"]}, ["en", "de"])
ENCODER = TranslationEncoder(None, SCHEMA)
collate = ENCODER.collate


def build_example(source, syn=(), sem=(), target="", upos="X"):
    words = tuple(source.split())
    sentence = Sentence(words, {"syn": syn, "sem": sem}, {"upos": (upos,) * len(words)})
    return set_target(ENCODER.encode_example(sentence), TOKENIZER.encode(target))


def set_target(example, token_ids):
    return replace(example, targets={TARGET: np.array(token_ids)})


EXAMPLES = [
    build_example(
        "zebras sleep", [Arc(1, 0, "dep"), Arc(ROOT, 1, "root")], [Arc(1, 0, "A0")], "a dog"
    ),
    build_example(""),
    build_example(
        "a cat sees a big dog", [Arc(2, 1, "dep"), Arc(2, 5, "unseen")], (), "a cat sees"
    ),
]
TRANSFORMER = {
    "base_encoder": "transformer",
    "transformer_layout": "pre-norm",
    "decoder": "transformer",
}
BIASES = {
    "graph_attention_bias": "syn,sem",
    "local_attention_bias": True,
    "graph_position": "middle",
}
VARIANTS = {
    "birnn": {},
    "bow": {"base_encoder": "bow", "graph_layers": "syn+sem", "graph_gates": False},
    "cnn": {"base_encoder": "cnn", "graph_labels": False, "graph_residual": "none"},
    "bert": {"base_encoder": "transformer", "graph_control": "shuffled-labels", **BIASES},
    "transformer": TRANSFORMER,
    "biases": TRANSFORMER | BIASES,
    "papers": {"decoder": "input-feeding", "graph_residual": "plain"},
    "aggcn": {"graph_layers": "aggcn,gcn:sem", "rnn_cell": "lstm", "graph_hidden_size": 24},
    "factors": {
        "source_factors": "upos,deprel,role",
        "graph_position": "input",
        "graph_norm": True,
    },
    "random": {"graph_control": "random", "graph_position": "middle"},
    "chain": {"graph_control": "chain"},
    "self-loops": {"graph_control": "self-loops"},
}
ALL_VARIANTS = pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)


def build_model(**options):
    sizes = {"encoder_embed_dim": 16, "encoder_hidden_size": 16, "decoder_hidden_size": 24}
    config = TranslationModelConfig(**{"graph_layers": "syn,syn,sem", **sizes, **options})
    model = build_translation_model(config, SCHEMA).eval()
    for parameter in model.parameters():
        if not parameter.any():  # zeros would hide the effect of factors and label biases
            parameter.data.normal_(std=0.1)
    return model


def compute_log_probabilities(model, examples):
    return model.compute_logits(model(collate(examples))).float().log_softmax(-1)


def compute_loss(model, batch, label_smoothing=0.1):
    return model.compute_losses(model(batch), batch, label_smoothing)["loss"]


def encode_words(model, example):
    return model.encoder(collate([example])).node_states


@ALL_VARIANTS
@pytest.mark.parametrize(("bf16", "tolerance"), [(False, 1e-5), (True, 0.1)])
def test_scores_do_not_depend_on_batch(variant, bf16, tolerance):
    model = build_model(**variant)
    with torch.autocast("cpu", enabled=bf16):
        batched = compute_log_probabilities(model, EXAMPLES)
        for row, example in enumerate(EXAMPLES):
            [alone] = compute_log_probabilities(model, [example])
            assert_close(batched[row, : len(alone)], alone, atol=tolerance, rtol=0)


@ALL_VARIANTS
def test_decode_step_by_step_equals_one_call(variant):
    model = build_model(**variant)
    batch = collate(EXAMPLES)
    expected = model(batch)
    state = model.encode(batch)
    for step, token_ids in enumerate(batch["targets"]["prev_output_tokens"].unbind(1)):
        outputs, _, state = model.decode(token_ids[:, None], state)
        assert_close(outputs[:, 0], expected[:, step])


@torch.no_grad()
def test_transformer_reuses_cache_slots():
    beam_size = 4
    step_count = 60
    model = build_model(**TRANSFORMER)
    state = model.encode(collate(EXAMPLES))
    state = state._replace(hypotheses=state.hypotheses.repeat_interleave(beam_size, 0))
    beam_offsets = torch.arange(len(EXAMPLES)).repeat_interleave(beam_size) * beam_size
    token_ids = torch.randint(4, 50, (len(beam_offsets), step_count))
    for step in range(step_count):
        beam_indices = beam_offsets + torch.randint(beam_size, beam_offsets.shape)
        token_ids[:, :step] = token_ids[beam_indices, :step]
        state = state._replace(hypotheses=state.hypotheses[beam_indices])
        outputs, _, state = model.decode(token_ids[:, step, None], state)
    repeated = collate([example for example in EXAMPLES for _ in range(beam_size)])
    assert_close(outputs[:, 0], model.decode(token_ids, model.encode(repeated)).outputs[:, -1])
    assert state.hypotheses.shape[1] < beam_size * step_count / 2


@ALL_VARIANTS
def test_loss_equals_cross_entropy(variant):
    model = build_model(**variant)
    batch = collate(EXAMPLES)
    scores = compute_log_probabilities(model, EXAMPLES).mT
    target = batch["targets"][TARGET]
    expected = F.nll_loss(scores, target, ignore_index=TOKENIZER.pad_id, reduction="sum")
    assert_close(compute_loss(model, batch, label_smoothing=0.0), expected)


@ALL_VARIANTS
def test_forward_has_no_data_dependent_shape(variant, allow_autocast_on_meta):
    model = build_model(**variant).train().to("meta")  # whose tensors have no values to read
    loss = compute_loss(model, move_to_device(collate(EXAMPLES), torch.device("meta")))
    loss.backward()
    assert loss.is_meta


@ALL_VARIANTS
def test_bucket_padding_keeps_loss_and_gradients(variant):
    model = build_model(**variant)
    batch = collate(EXAMPLES)
    padded = pad_to_bucket(batch, TOKENIZER.pad_id, TOKENIZER.pad_id)
    assert padded.keys() == batch.keys()
    results = []
    for inputs in (batch, padded):
        loss = compute_loss(model, inputs)
        results.append([loss, *torch.autograd.grad(loss, model.parameters(), allow_unused=True)])
    assert_close(*results, atol=1e-3, rtol=1e-4)


def test_similar_batches_share_one_bucket():
    shapes = []
    for examples in (EXAMPLES, EXAMPLES[2:]):
        padded = pad_to_bucket(collate(examples), TOKENIZER.pad_id, TOKENIZER.pad_id)
        shapes.append([tensor.shape for tensor in tree_leaves(padded)])
    assert shapes[0] == shapes[1]


def test_tokens_receive_change_of_their_word():
    encoder = build_model().encoder
    batch = collate(EXAMPLES[:1])
    word_ids = torch.from_numpy(EXAMPLES[0].encoding.word_ids)
    after = encoder(batch)
    for gain in encoder.graph_stack.gains:
        gain.data.zero_()
    before = encoder(batch)
    assert (word_ids == 0).sum() > 1
    assert_close(before.node_states[0], before.token_states[0, word_ids == 0].mean(0))
    [token_changes] = after.token_states - before.token_states
    assert token_changes[:-1].any()
    assert_close(token_changes[:-1], (after.node_states - before.node_states)[word_ids[:-1]])
    assert not token_changes[-1].any()  # the end-of-sentence token belongs to no word


@pytest.mark.parametrize(
    "options",
    [
        {"graph_layers": "syn"},
        {"graph_layers": "syn", "graph_position": "input"},
        {"graph_layers": "syn", "graph_position": "middle", "base_encoder": "cnn"},
        {"graph_layers": "none", "source_factors": "deprel"},
        {"graph_layers": "none", "graph_attention_bias": "syn", **TRANSFORMER},
    ],
    ids=str,
)
@pytest.mark.parametrize(("control", "reads_graph"), [("none", True), ("chain", False)])
def test_graph_option_reads_arcs_unless_controlled(options, control, reads_graph):
    model = build_model(**options, graph_control=control)
    without_arc = encode_words(model, build_example("a cat"))
    with_arc = encode_words(model, build_example("a cat", [Arc(1, 0, "unseen")]))
    assert without_arc.allclose(with_arc) != reads_graph


def test_tag_factor_changes_states():
    model = build_model(source_factors="upos")
    assert model.requires == ["sem", "syn", "upos"]
    states = [encode_words(model, build_example("a cat", upos=tag)) for tag in "XY"]
    assert not torch.allclose(*states)


@pytest.mark.parametrize("graph_labels", [True, False])
def test_labels_matter_only_with_graph_labels(graph_labels):
    model = build_model(graph_labels=graph_labels)
    examples = [build_example("a cat", [Arc(1, 0, label)]) for label in ("dep", "root")]
    assert torch.equal(*(encode_words(model, example) for example in examples)) != graph_labels


@ALL_VARIANTS
def test_every_parameter_has_gradient_without_role_arcs(variant):
    model = build_model(**variant).train()
    compute_loss(model, collate(EXAMPLES[1:])).backward()
    assert [name for name, parameter in model.named_parameters() if parameter.grad is None] == []


@pytest.mark.parametrize("name", ["birnn", "biases", "factors", "papers"])
def test_every_parameter_has_nonzero_gradient(name):
    model = build_model(**VARIANTS[name])
    compute_loss(model, collate(EXAMPLES)).backward()
    assert [name for name, parameter in model.named_parameters() if not parameter.grad.any()] == []


def test_missing_graph_is_error():
    with pytest.raises(InputError, match="needs a 'sem' graph"):
        build_model().encode(collate([replace(EXAMPLES[0], arcs={})]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph_layers": "syn,coref"}, "no graph 'coref'"),
        ({"graph_layers": "syn+"}, "no graph ''"),
        ({"graph_layers": "none", "graph_control": "chain"}, "needs --graph-layers"),
        ({"source_factors": "lemma"}, "--source-factors names 'lemma'; expected some of: upos"),
        ({"source_factors": "graph:coref"}, "--source-factors: the data has no graph 'coref'"),
        ({"graph_attention_bias": "syn"}, "needs --base-encoder transformer"),
        ({"graph_position": "middle", "encoder_layers": 1}, "--encoder-layers 2"),
        ({"dropout": 1.0}, "--dropout is 1.0"),
        ({"decoder_layers": 0}, "--decoder-layers is 0"),
        ({"decoder_attention_heads": 3}, "multiple of 3"),
    ],
)
def test_invalid_option_names_its_flag(options, message):
    with pytest.raises(InputError, match=message):
        build_model(**options)


@ALL_VARIANTS
def test_loss_is_close_with_fp16_weights(variant):
    model = build_model(**variant)
    batch = collate(EXAMPLES)
    expected = compute_loss(model, batch)
    assert_close(compute_loss(model.half(), batch), expected, rtol=0.01, atol=0)


@pytest.mark.parametrize("shape", [(3, 1, 300), (4, 5, 8000), (2, 12, 333)])
def test_top_candidates_equal_topk(shape):
    token_scores = torch.randn(shape)
    beam_scores = torch.randn(shape[:2])
    scores, beam_indices, token_ids = select_top_candidates(token_scores, beam_scores, 10)
    sums = token_scores + beam_scores[..., None]
    assert scores.equal(sums.flatten(1).topk(10).values)
    assert scores.equal(sums.flatten(0, 1)[beam_indices, token_ids])


@ALL_VARIANTS
def test_beam_search_scores_equal_forced_decoding(variant):
    model = build_model(**variant)
    results = run_beam_search([model], collate(EXAMPLES), BeamSearchConfig(beam=3, lenpen=0.5))
    assert [len(hypotheses) for hypotheses in results] == [3, 1, 3]
    for example, hypotheses in zip(EXAMPLES, results, strict=True):
        max_length = 2 * example.token_count + 11 if example.token_count > 1 else 1
        for token_ids, log_probabilities, score in hypotheses:
            assert len(token_ids) <= max_length
            [scores] = compute_log_probabilities(model, [set_target(example, token_ids)])
            expected = scores[range(len(token_ids)), token_ids]
            assert_close(torch.tensor(log_probabilities), expected, atol=1e-4, rtol=0)
            assert score == pytest.approx(expected.sum().item() / len(token_ids) ** 0.5, abs=1e-4)


@pytest.mark.parametrize("name", ["birnn", "transformer", "papers"])
def test_beam_search_over_several_chunks_equals_single_sentences(name):
    models = [build_model(), build_model(**VARIANTS[name])]
    config = BeamSearchConfig(beam=7, max_len_a=1, max_len_b=0)
    alone = [run_beam_search(models, collate([example]), config)[0] for example in EXAMPLES]
    copy_count = get_logit_chunk_size(torch.empty(0)) // config.beam
    batched = run_beam_search(models, collate(EXAMPLES * copy_count), config)
    for hypotheses, expected_hypotheses in zip(batched, alone * copy_count, strict=True):
        for actual, expected in zip(hypotheses, expected_hypotheses, strict=True):
            assert actual.token_ids == expected.token_ids
            assert actual.score == pytest.approx(expected.score, abs=1e-4)


@pytest.mark.parametrize("name", ["birnn", "transformer", "papers"])
def test_shortlist_search_equals_search_with_masked_logits(name):
    models = [build_model(), build_model(**VARIANTS[name])]
    vocab_size = len(TOKENIZER)
    translations = np.random.default_rng(0).integers(20, vocab_size, (vocab_size, 3))
    translations[TOKENIZER.pad_id] = NO_TOKEN
    shortlist = Shortlist(np.arange(20), translations)
    config = BeamSearchConfig(beam=3, max_len_a=1, max_len_b=0, temperature=0.8)
    results = run_beam_search(models, collate(EXAMPLES), config, shortlist=shortlist)
    for example, hypotheses in zip(EXAMPLES, results, strict=True):
        mask = torch.full((vocab_size,), -torch.inf)
        mask[:20] = 0
        mask[translations[example.encoding.token_ids].ravel()] = 0
        for model in models:
            model.compute_logits = partial(compute_masked_logits, model, mask)
        [expected_hypotheses] = run_beam_search(models, collate([example]), config)
        for actual, expected in zip(hypotheses, expected_hypotheses, strict=True):
            assert actual.token_ids == expected.token_ids
            assert actual.log_probabilities == pytest.approx(expected.log_probabilities, abs=1e-4)


def compute_masked_logits(model, mask, outputs):
    return F.linear(outputs, *model.output_layer) + mask


@pytest.mark.parametrize("name", ["birnn", "transformer"])
def test_finished_sentences_can_stay_in_batch(name, monkeypatch):
    model = build_model(**VARIANTS[name])
    model.output_norm.bias.data = 2 * model.output_layer[0].data[TOKENIZER.eos_id]
    config = BeamSearchConfig(beam=3, max_len_a=1, max_len_b=0)
    expected_results = run_beam_search([model], collate(EXAMPLES), config)
    monkeypatch.setattr("gcn_nmt.models.generation._MAX_FINISHED_FRACTION", {"cpu": 1})
    results = run_beam_search([model], collate(EXAMPLES), config)
    for actual, expected in zip(chain(*results), chain(*expected_results), strict=True):
        assert actual.token_ids == expected.token_ids
        assert actual.score == pytest.approx(expected.score, abs=1e-4)
