import json
import logging
import shutil

import pytest
import torch
from fairseq import tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf

from fairseq_plugins import defaults
from fairseq_plugins.presets import RECIPES, get_recipe

TRANSLATION_ARCHITECTURES = [name for name in RECIPES if RECIPES[name]["task"] == "translation"]
ANNOTATION_OPTIONS = {
    "graph_layers": "syn,syn+sem,sem,gcn:sem,aggcn:sem+syn",
    "source_factors": "upos,deprel,role,graph:sem",
    "graph_attention_bias": "syn,sem",
    "local_attention_bias": True,
    "graph_position": "middle",
}


@pytest.fixture
def edit_manifest(toy, tmp_path):
    """Copy the toy data, with other statistics of the training split or without a graph."""

    def copy_data(statistics=None, removed_graph=None):
        directory = shutil.copytree(toy, tmp_path / "data", dirs_exist_ok=True)
        manifest = json.loads((directory / "manifest.json").read_text())
        manifest["splits"]["train"] = statistics or manifest["splits"]["train"]
        manifest["schema"]["graphs"].pop(removed_graph, None)
        (directory / "manifest.json").write_text(json.dumps(manifest))
        return directory

    return copy_data


@pytest.fixture
def annotated_preset(monkeypatch):
    """Make the preset of `gcn_transformer` use every option that reads an annotation."""
    monkeypatch.setitem(RECIPES, "gcn_transformer", RECIPES["gcn_transformer"] | ANNOTATION_OPTIONS)


@pytest.mark.parametrize("arch", RECIPES)
def test_preset_reaches_final_configuration(arch, parse_flags):
    expected = RECIPES[arch]
    args = parse_flags("--arch", arch)
    assert {name: getattr(args, name) for name in expected} == expected
    cfg = convert_namespace_to_omegaconf(args)
    assert cfg.lr_scheduler.warmup_updates == expected.get("warmup_updates", 0)
    assert cfg.criterion.label_smoothing == expected.get("label_smoothing", 0)
    assert cfg.task._name == expected["task"]


def test_explicit_flags_override_preset_and_coupled_defaults(parse_flags):
    flags = "--batch-size 7 --max-update 9 --best-checkpoint-metric loss --warmup-updates 3"
    args = parse_flags("--arch", "gcn_birnn", *flags.split())
    assert (args.batch_size, args.max_tokens, args.max_update, args.max_epoch) == (7, None, 9, 0)
    assert (args.maximize_best_checkpoint_metric, args.warmup_updates) == (False, 3)
    args = parse_flags("--arch", "gcn_birnn", "--best-checkpoint-metric", "bleu")
    assert args.maximize_best_checkpoint_metric


def test_recipe_of_large_corpus_has_larger_batches(edit_manifest, parse_flags):
    data = edit_manifest({"pairs": 4_500_000})
    args = parse_flags("--arch", "gcn_birnn", "--lr", "1", data=data)
    assert (args.max_tokens, args.warmup_updates, args.dropout, args.lr) == (8192, 4000, 0.1, [1])
    assert args.edge_dropout == 0.1
    assert parse_flags("--arch", "gcn_bow", data=data).edge_dropout == 0
    assert parse_flags("--arch", "gcn_transformer_base", data=data).lr == [0.001]
    args = parse_flags("--arch", "gcn_birnn_wmt16", data=data)
    assert (args.batch_size, args.max_tokens, args.warmup_updates) == (64, None, 0)


@pytest.mark.parametrize(
    ("arch", "statistics"),
    [
        ("gcn_birnn", {"pairs": 29_000}),
        ("gcn_transformer_base", {"pairs": 29_000}),
        ("c_aggcn", {"examples": 7_200}),
        ("gcn_srl", {"sentences": 12_543}),
        ("annotator", {"sentences": 12_543}),
        ("gcn_birnn_news_commentary", {"pairs": 150}),
    ],
)
def test_recipe_keeps_schedule_of_preset(arch, statistics, edit_manifest):
    actual = get_recipe(arch, edit_manifest(statistics), pretrained=False)
    for name in ("max_tokens", "batch_size", "warmup_updates", "max_epoch", "patience"):
        assert actual.get(name) == RECIPES[arch].get(name)


@pytest.mark.parametrize(
    ("arch", "statistics", "batch_name", "expected"),
    [
        ("gcn_birnn", {"pairs": 5_000}, "max_tokens", (1000, 200, 28, 7)),
        ("gcn_birnn", {"pairs": 150}, "max_tokens", (256, 23, 60, 15)),
        ("c_aggcn", {"examples": 200}, "batch_size", (10, 80, 45, 11)),
        ("gcn_srl", {"sentences": 20}, "max_tokens", (256, 10, 60, 15)),
    ],
)
def test_recipe_follows_small_corpus(
    arch, statistics, batch_name, expected, edit_manifest, monkeypatch
):
    batch_size = {"max_tokens": 2000, "batch_size": 50}[batch_name]
    schedule = {batch_name: batch_size, "warmup_updates": 400, "max_epoch": 20, "patience": 5}
    monkeypatch.setitem(RECIPES, arch, RECIPES[arch] | schedule)
    recipe = get_recipe(arch, edit_manifest(statistics), pretrained=False)
    assert tuple(recipe[name] for name in schedule) == expected


@pytest.mark.usefixtures("annotated_preset")
def test_recipe_reads_only_annotations_of_data(edit_manifest, parse_flags, caplog):
    data = edit_manifest(removed_graph="sem")
    with caplog.at_level(logging.INFO):
        args = parse_flags("--arch", "gcn_transformer", data=data)
    assert args.graph_layers == "syn,syn,aggcn:syn"
    assert args.source_factors == "deprel"
    assert args.graph_attention_bias == "syn"
    assert caplog.text.count("--graph-attention-bias is syn instead of the preset's syn,sem") == 1
    args = parse_flags("--arch", "gcn_transformer", "--source-factors", "upos,role", data=data)
    assert args.source_factors == "upos,role"


@pytest.mark.usefixtures("annotated_preset")
@pytest.mark.parametrize(
    ("flags", "expected_removed"),
    [
        ("--graph-layers syn", set()),
        ("--graph-layers none", {"source_factors", "graph_attention_bias"}),
        ("--graph-layers none --source-factors upos", {"graph_attention_bias"}),
        ("--base-encoder birnn", {"graph_attention_bias", "local_attention_bias"}),
        ("--base-encoder bow", {"graph_attention_bias", "local_attention_bias", "graph_position"}),
        ("--encoder-layers 1", {"graph_position"}),
    ],
)
def test_explicit_flag_removes_conflicting_options(flags, expected_removed, parse_flags):
    args = parse_flags("--arch", "gcn_transformer", *flags.split())
    assert ANNOTATION_OPTIONS.keys() - vars(args).keys() == expected_removed


# test_pretrained.py builds `gcn_pretrained`, which needs data of its own.
@pytest.mark.parametrize("arch", sorted(set(TRANSLATION_ARCHITECTURES) - {"gcn_pretrained"}))
def test_architecture_builds_and_has_finite_loss(arch, parse_flags, toy, caplog):
    cfg = convert_namespace_to_omegaconf(parse_flags("--arch", arch, data=toy))
    task = tasks.setup_task(cfg.task)
    model = task.build_model(cfg.model)
    task.load_dataset("test")
    assert model(task.dataset("test").collater([0, 1]))["loss"].isfinite()
    expects_words = arch in ("gcn_birnn_news_commentary", "gcn_birnn_wmt16")
    assert ("prepare it with --source-units words" in caplog.text) == expects_words


def test_architecture_of_papers_does_not_warn_on_whole_words(edit_manifest, parse_flags, caplog):
    data = edit_manifest()
    manifest = json.loads((data / "manifest.json").read_text())
    manifest["schema"]["words"] = list("abcdefgh?")
    (data / "manifest.json").write_text(json.dumps(manifest))
    flags = ["--arch", "gcn_birnn_wmt16", "--encoder-hidden-size", 8]
    cfg = convert_namespace_to_omegaconf(parse_flags(*flags, data=data))
    tasks.setup_task(cfg.task).build_model(cfg.model)
    assert "--source-units" not in caplog.text


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("", True), ("--precision fp32", False), ("--precision bf16", False), ("--cpu", False)],
)
def test_gpu_without_bf16_uses_loss_scaler_by_default(flags, expected, parse_flags, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(defaults, "has_bf16", lambda device: False)
    assert parse_flags("--arch", "gcn_birnn", *flags.split()).amp == expected


def test_boolean_flags_and_seed_reach_model(parse_flags, toy):
    flags = "--arch gcn_bow --no-graph-gates --graph-control random --seed 7".split()
    cfg = convert_namespace_to_omegaconf(parse_flags(*flags, data=toy))
    config = tasks.setup_task(cfg.task).build_model(cfg.model).config
    assert (config.graph_gates, config.graph_labels, config.graph_control_seed) == (False, True, 7)


def test_generation_defaults_to_sacrebleu_and_bounded_length(parse_flags):
    args = parse_flags(command="generate")
    assert (args.scoring, args.max_len_a, args.max_len_b) == ("sacrebleu", 2, 10)
