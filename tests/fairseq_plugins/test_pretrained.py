"""Pretrained models through the commands, and their stored checkpoints."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tiny_models import TEXT, save_encoder, save_translation_model

from fairseq_plugins.presets import get_recipe
from fairseq_plugins.study.sources import read_translation_sources
from gcn_nmt import InputError, RelationExtractor, Translator
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.data.directory import PRETRAINED_FILE_NAME, DatasetDirectory
from gcn_nmt.formats.sentences import read_sentences
from gcn_nmt.tasks.registry import get_task
from gcn_nmt_cli.main import main

FIXTURES = Path(__file__).parents[1] / "fixtures" / "pretrained"
RELEASE = FIXTURES.with_name("release_0_5_0")
SOURCES = ["the dog sees the cat.", "the fox didn't run (today).", "", "the owl cannot see a pig."]
TARGETS = [TEXT[2], "der Hund läuft…  ✓", "", "die Katze sieht das Schwein."]
TRAINING_FLAGS = ["--arch", "gcn_pretrained", "--precision", "fp32", "--no-epoch-checkpoints"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("corpus")
    (directory / "text.en").write_text("\n".join(SOURCES) + "\n", encoding="utf-8")
    (directory / "text.de").write_text("\n".join(TARGETS) + "\n", encoding="utf-8")
    prefix_flags = [f"--{split}pref={directory / 'text'}" for split in ("train", "valid", "test")]
    return ["prepare", "translation", "-s=en", "-t=de", "--workers=1", *prefix_flags]


@pytest.fixture(scope="module")
def prepared(corpus, tmp_path_factory):
    """A data directory whose model has since been deleted, and that model with its tokenizer."""
    model_directory = tmp_path_factory.mktemp("t5")
    reference = save_translation_model("flan-t5", model_directory)
    data = tmp_path_factory.mktemp("data")
    assert main([*corpus, f"--pretrained={model_directory}", f"--destdir={data}"]) == 0
    shutil.rmtree(model_directory)
    return data, *reference


def test_update_zero_equals_transformers_in_every_command(
    prepared, train_in_process, run, tmp_path
):
    data, reference, tokenizer = prepared
    flags = ["--max-update", 1, "--lr", 0, "--save-dir", tmp_path]
    train_in_process(*TRAINING_FLAGS, *flags, data=data)
    checkpoint = tmp_path / "checkpoint_last.pt"
    translator = Translator.load(checkpoint, precision="fp32")
    translations = translator(SOURCES, beam=1)
    for source, translation in zip(SOURCES, translations, strict=True):
        inputs = tokenizer(f"translate English to German: {source}", return_tensors="pt")
        max_length = 2 * inputs.input_ids.shape[1] + 10 if source else 1
        [token_ids] = reference.generate(
            **inputs, max_new_tokens=max_length, min_new_tokens=1, suppress_tokens=[0]
        )
        expected = tokenizer.decode(token_ids, skip_special_tokens=True) if source else ""
        assert translation.split() == expected.split()

    # Blocking n-grams that are too long to occur selects fairseq's own generator.
    for search_flags in ([], ["--no-repeat-ngram-size", 500]):
        flags = ["--path", checkpoint, "--beam", 1, "--precision", "fp32", *search_flags]
        rows = [
            line.split("\t") for line in run("fairseq-generate", data, *flags).stdout.split("\n")
        ]
        texts = {row[0]: row[-1] for row in rows}
        assert [texts[f"T-{index}"] for index in range(4)] == TARGETS
        assert all(texts[f"D-{index}"].startswith(translations[index]) for index in range(4))

    inspection = translator.inspect(SOURCES[1])
    assert inspection.gates
    assert inspection.attention[-1].columns[:-1] == list(inspection.sentence.words)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_training_changes_only_unfrozen_weights(prepared, train_in_process, tmp_path, is_frozen):
    data = prepared[0]
    flags = ["--max-update", 2, "--disable-validation", "--save-dir", tmp_path]
    train_in_process(*TRAINING_FLAGS, *flags, *["--freeze-backbone"] * is_frozen, data=data)
    weights = read_checkpoint(tmp_path / "checkpoint_last.pt").weights
    initial_weights = load_file(data / PRETRAINED_FILE_NAME)
    unchanged_names = set()
    for name, initial_weight in initial_weights.items():
        if torch.equal(initial_weight, weights.get(f"encoder.backbone.{name}", weights.get(name))):
            unchanged_names.add(name)
    vocabulary_names = {"embedding.weight", "decoder.output_weight", "decoder.output_bias"}
    assert unchanged_names == (initial_weights.keys() if is_frozen else vocabulary_names)
    assert weights["encoder.graph_stack.gains.0"].any()


def test_recipe_and_study_sources_follow_the_model(prepared, toy):
    data = prepared[0]
    t5_recipe = get_recipe("gcn_pretrained", data, False)
    assert t5_recipe["lr"] > get_recipe("gcn_pretrained", toy, False)["lr"]
    first_source = next(read_translation_sources(DatasetDirectory.open(data), "test"))
    assert first_source.words == ("the", "dog", "sees", "the", "cat", ".")


def test_reuse_keeps_the_tokenizer_and_the_weights(corpus, prepared, gcn_nmt, tmp_path):
    gcn_nmt(*corpus, "--reuse", prepared[0], "--destdir", tmp_path)
    for name in (PRETRAINED_FILE_NAME, "test.en-de.en.bin"):
        assert (tmp_path / name).read_bytes() == (prepared[0] / name).read_bytes()


def test_conflicting_flags_are_rejected(corpus, prepared, train_in_process, gcn_nmt, tmp_path):
    for flags, message in [
        (["--pretrained", "t5", "--vocab-size", 500], "determines the vocabulary"),
        (["--source-prefix", "translate:"], "need --pretrained"),
        (["--pretrained", tmp_path], "cannot load --pretrained"),
    ]:
        captured = gcn_nmt(*corpus, *flags, "--destdir", tmp_path / "data", succeeds=False)
        assert message in captured.err.splitlines()[-1]
    with pytest.raises(InputError, match="prepare translation --pretrained"):
        train_in_process(*TRAINING_FLAGS)
    with pytest.raises(InputError, match="nothing to train"):
        train_in_process(
            *TRAINING_FLAGS, "--freeze-backbone", "--graph-layers=none", data=prepared[0]
        )


def test_graph_layers_can_be_added_to_a_fine_tuned_model(prepared, train_in_process, tmp_path):
    flags = ["--max-update", 1, "--disable-validation", "--precision", "fp32"]
    base_flags = ["--arch", "gcn_pretrained", "--graph-layers", "none", "--warmup-init-lr", 0.01]
    train_in_process(*flags, *base_flags, "--save-dir", tmp_path / "base", data=prepared[0])
    paths = [tmp_path / name / "checkpoint_last.pt" for name in ("base", "graph")]
    flags += ["--finetune-from-model", paths[0], "--graph-layers", "syn", "--lr", 0]
    train_in_process(
        "--arch", "gcn_pretrained", *flags, "--save-dir", paths[1].parent, data=prepared[0]
    )
    base, extended = (read_checkpoint(path).weights for path in paths)
    assert all(torch.equal(weight, extended[name]) for name, weight in base.items())
    assert not extended["encoder.graph_stack.gains.0"].any()


@pytest.mark.parametrize("task", ["relations", "roles", "tags", "treebank"])
def test_transformers_encoder_trains_every_head(task, train_in_process, gcn_nmt, tmp_path):
    model_directory = tmp_path / "model"
    reference, _ = save_encoder("modernbert", model_directory)
    pretrained_flags = ["--pretrained", model_directory]
    data = RELEASE / "data" / task
    treebank = RELEASE / "models" / "annotator" / "expected.conllu"
    if task == "tags":
        data = tmp_path / "data"
        path = tmp_path / "tags.conll"
        path.write_text("the O\ndog B-ANIMAL\nsees O\n\nthe O\ncat B-ANIMAL\n")
        gcn_nmt("prepare", task, "--train", path, "--valid", path, "--destdir", data)
    elif task == "treebank":
        data = tmp_path / "data"
        split_flags = ["--train", treebank, "--valid", treebank]
        gcn_nmt("prepare", task, *split_flags, "--destdir", data, *pretrained_flags)
        pretrained_flags = []
    spec = get_task(DatasetDirectory.open(data).schema.task)
    flags = ["--task", spec.name, "--arch", spec.default_architecture, *pretrained_flags]
    flags += ["--max-update", 2, "--no-epoch-checkpoints", "--save-dir", tmp_path]
    train_in_process(*flags, data=data)

    shutil.rmtree(model_directory)
    checkpoint_path = tmp_path / "checkpoint_last.pt"
    model = read_checkpoint(checkpoint_path).build_model(torch.device("cpu"))
    change = model.encoder.backbone.base.model.final_norm.weight - reference.final_norm.weight
    assert 0 < change.abs().max() < 0.01
    if task == "treebank":
        output = gcn_nmt("annotate", RELEASE / "sentences.txt", "--parser", checkpoint_path).out
        assert output.count("\troot\t") >= 12


@pytest.mark.parametrize("name", ["t5", "marian", "m2m_100"])
def test_stored_translation_model_gives_stored_output(name):
    translator = Translator.load(FIXTURES / f"{name}.safetensors", precision="fp32")
    sentences = read_sentences(FIXTURES / "sentences.jsonl")
    actual = [tuple(best) for [best] in translator.nbest(sentences, 1, beam=2)]
    expected = json.loads((FIXTURES / "expected.json").read_bytes())[name]
    assert actual == [(text, pytest.approx(score, abs=1e-4)) for text, score in expected]


def test_stored_transformers_encoder_gives_stored_output():
    extractor = RelationExtractor.load(FIXTURES / "modernbert.safetensors", precision="fp32")
    sentences = (RELEASE / "relations.txt").read_text(encoding="utf-8").splitlines()
    actual = [extractor(sentence).probabilities for sentence in sentences]
    expected = json.loads((FIXTURES / "expected.json").read_bytes())["modernbert"]
    assert actual == [pytest.approx(probabilities, abs=1e-4) for probabilities in expected]
