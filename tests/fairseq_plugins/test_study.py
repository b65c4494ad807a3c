import json
import os
import shutil
import signal
import sys
from hashlib import sha256
from pathlib import Path

import psutil
import pytest
from fairseq import options

from fairseq_plugins import study
from fairseq_plugins.presets import get_recipe
from fairseq_plugins.study import get_default_variants
from fairseq_plugins.study.recipes import adapt_stored_recipe, build_recipe_flags
from fairseq_plugins.study.variants import Variant
from gcn_nmt import InputError
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.io.locks import lock_directory
from gcn_nmt.models.config import EncoderConfig
from gcn_nmt_cli.main import main

RELEASE = Path(__file__).parents[1] / "fixtures" / "release_0_5_0"
# Records its arguments as the checkpoint.
MOCK_TRAIN = """
save_directory = Path(sys.argv[sys.argv.index("--save-dir") + 1])
(save_directory / "checkpoint_best.pt").write_text(json.dumps(sys.argv[1:]))
print("a harmless message", file=sys.stderr)
"""
# Prints the references, of which it replaces as many as ERROR_COUNTS specifies for the variant.
MOCK_GENERATE = """
variant = Path(sys.argv[sys.argv.index("--path") + 1]).parents[1].name
variant = "swapped" if "--model-overrides" in sys.argv else variant
error_count = json.loads(os.environ["ERROR_COUNTS"])[variant]
references = Path(sys.argv[1], "test.reference.txt").read_text().splitlines()
print(*["a b c d e f"] * error_count, *references[error_count:], sep="\\n")
"""
# Starts a child, as distributed training does, and sends the signal SIGNAL to the study.
MOCK_SIGNALING_TRAIN = """
rank = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
Path(os.environ["PID_FILE"]).write_text(json.dumps([os.getpid(), rank.pid]))
os.kill(os.getppid(), int(os.environ["SIGNAL"]))
rank.wait()
"""
ERROR_COUNTS = {"no-graph": 30, "graph": 0, "random": 35, "chain": 20, "swapped": 41}


@pytest.fixture
def mock_fairseq(tmp_path, monkeypatch):
    """Replace fairseq's commands by scripts. Returns a function that replaces one again."""

    def write_command(name, source):
        header = f"#!{sys.executable} -S\nimport json, os, subprocess, sys\n"
        (tmp_path / name).write_text(f"{header}from pathlib import Path\n{source}")
        (tmp_path / name).chmod(0o755)

    write_command("fairseq-train", MOCK_TRAIN)
    write_command("fairseq-generate", MOCK_GENERATE)
    monkeypatch.setattr(shutil, "which", lambda name, **_: str(tmp_path / name))
    monkeypatch.setenv("ERROR_COUNTS", json.dumps(ERROR_COUNTS))
    return write_command


@pytest.fixture
def work_directory(tmp_path):
    return tmp_path / "study"


@pytest.fixture
def run_study(gcn_nmt, toy, work_directory):
    def run_study(*flags, **kwargs):
        return gcn_nmt("study", toy, "--workdir", work_directory, *flags, **kwargs)

    return run_study


def parse_training_arguments(arguments):
    return options.parse_args_and_arch(options.get_training_parser(), list(map(str, arguments)))


def test_study_finds_the_gain_of_a_graph_and_skips_finished_runs(run_study, tiny, work_directory):
    common_flags = " ".join([*tiny, "--dropout 0 --edge-dropout 0 --max-epoch 3"])
    flags = ["--seeds=1", "--split=valid", "--jobs=2", "--format=json", f"--flags={common_flags}"]
    flags += ["--variant=none=--graph-layers none --source-factors none", "--variant=graph"]
    stdout = run_study(*flags).out
    report = json.loads(stdout)
    assert report["systems"][1]["gain"] > 20
    assert report["systems"][1]["p"] < 0.01
    assert report["swaps"][0]["loss"] > 20
    assert ">A0</text>" in (work_directory / "report.html").read_text()
    assert not list(work_directory.rglob("errors.log"))
    no_graph, graph = report["systems"]
    assert 0 < no_graph["parameters"] < graph["parameters"]
    assert graph["training_seconds"] > 0
    assert ">validation bleu</text>" in (work_directory / "report.html").read_text()

    for checkpoint in work_directory.glob("*/*/*.pt"):
        checkpoint.unlink()
    assert run_study(*flags) == (stdout, "")


def test_study_sets_the_graph_against_the_best_baseline(run_study, mock_fairseq, work_directory):
    report = json.loads(run_study("--seeds=2", "--format=json").out)
    means = {row["system"]: row["mean"] for row in report["systems"]}
    assert list(means) == ["no-graph", "graph", "random", "chain"]
    [verdict] = report["verdicts"]
    assert verdict["baselines"] == ["no-graph", "random", "chain"]
    assert verdict["best_baseline"] == "chain"
    assert verdict["gain"] == pytest.approx(100 - means["chain"])
    assert verdict["significant"]
    assert report["swaps"][0]["loss"] > 99

    page = (work_directory / "report.html").read_text()
    for text in (run_study("--seeds=2").out, run_study("--seeds=2", "--format=markdown").out, page):
        assert "against chain, the best of no-graph, random, chain" in text
        assert "the gain is significant" in text
        assert f"a loss of {report['swaps'][0]['loss']:.2f}" in text
    assert "needs --seeds 2 or more" in run_study("--seeds=1").out
    assert "a harmless message" in (work_directory / "graph/seed1/train.log").read_text()
    assert not list(work_directory.rglob("errors.log"))


def test_study_finds_no_gain_that_a_control_matches(run_study, mock_fairseq, monkeypatch):
    monkeypatch.setenv("ERROR_COUNTS", json.dumps(ERROR_COUNTS | {"chain": 0}))
    report = json.loads(run_study("--seeds=2", "--format=json").out)
    assert report["systems"][1]["p"] < 0.01
    assert report["verdicts"][0]["gain"] == 0
    assert not report["verdicts"][0]["significant"]


def test_study_of_an_earlier_release_keeps_its_runs_and_recipe(
    run_study, mock_fairseq, toy, work_directory
):
    recipe = dict(get_recipe("gcn_birnn", toy, False))
    recipe |= {"warmup_updates": 123, "lr": [0.005], "graph_norm": True, "max_tokens": 999}
    for name in ("graph_gain", "source_factors", "graph_attention_bias"):
        recipe.pop(name, None)
    manifest_hash = sha256((toy / "manifest.json").read_bytes()).hexdigest()
    earlier_variants = {
        "no-graph": ["--graph-layers", "none"],
        "graph": [],
        "random": ["--graph-control", "random"],
    }
    for name, flags in earlier_variants.items():
        (work_directory / name / "seed1").mkdir(parents=True)
        (work_directory / name / "seed1/checkpoint_best.pt").write_text("earlier")
        shutil.copy(toy / "test.reference.txt", work_directory / name / "seed1/test.out")
        settings = {"data": manifest_hash, "flags": flags, "recipe": recipe}
        (work_directory / name / "settings.json").write_text(json.dumps(settings))

    report = json.loads(run_study("--seeds=1", "--format=json").out)
    assert [round(row["mean"]) for row in report["systems"][:3]] == [100] * 3
    assert report["swaps"][0]["system"] == "graph"
    assert (work_directory / "graph/seed1/checkpoint_best.pt").read_text() == "earlier"
    assert json.loads((work_directory / "chain/settings.json").read_text())["recipe"] == recipe
    arguments = json.loads((work_directory / "chain/seed1/checkpoint_best.pt").read_text())
    user_dir_index = arguments.index("--user-dir")
    del arguments[user_dir_index : user_dir_index + 2]  # The plugin is already imported.
    actual = vars(parse_training_arguments(arguments))
    assert {name: actual[name] for name in recipe} == recipe
    assert actual["graph_gain"] == EncoderConfig.graph_gain
    assert actual["graph_control"] == "chain"


@pytest.mark.parametrize(
    ("stored", "current", "variant_flags", "expected"),
    [
        ({"lr": [1.0]}, {"lr": [1.0]}, [], []),
        ({}, {"graph_norm": True}, [], ["--no-graph-norm"]),
        ({}, {"validate_after_updates": 9}, [], ["--validate-after-updates=0"]),
        ({"max_epoch": 5}, {"max_epoch": 9}, ["--max-update=3"], []),
        ({"max_epoch": 5}, {"max_epoch": 5, "max_update": 9}, [], ["--max-epoch=5"]),
        (
            {"batch_size": 5, "max_tokens": 9},
            {"batch_size": 6, "max_tokens": 9},
            [],
            ["--batch-size=5", "--max-tokens=9"],
        ),
    ],
)
def test_recipe_flags_restore_the_stored_recipe(stored, current, variant_flags, expected):
    assert build_recipe_flags(stored, current, variant_flags, EncoderConfig) == expected


def test_stored_recipe_is_adapted_to_the_flags_of_a_variant():
    stored = {"lr": [1.0], "warmup_updates": 40, "source_factors": "upos"}
    current = {"lr": [2.0], "warmup_updates": 40, "source_factors": "lemma", "graph_norm": True}
    adapted = {"lr": [2.0], "warmup_updates": 10, "graph_norm": True}
    assert adapt_stored_recipe(stored, current, adapted) == {"lr": [1.0], "warmup_updates": 10}


def test_variant_without_graph_layers_is_a_baseline_despite_the_preset(work_directory):
    dataset = DatasetDirectory.open(RELEASE.parent / "tagging" / "data")
    flags = ["--graph-layers=none"]
    assert Variant.register("none", flags, dataset, work_directory).is_baseline
    (work_directory / "none/seed1").mkdir()
    (work_directory / "none/seed1/test.out").touch()
    graph = Variant.register("graph", [], dataset, work_directory)
    assert graph.training_flags == ["--arch", "gcn_tagger"]
    assert not graph.is_baseline


def test_fine_tuning_study_takes_the_architecture_of_its_base_model(work_directory):
    dataset = DatasetDirectory.open(RELEASE / "data" / "translation")
    flags = ["--finetune-from-model", str(RELEASE / "models/gcn_transformer/checkpoint_last.pt")]
    assert list(get_default_variants(dataset.path, flags)) == ["random", "graph", "chain"]
    variant = Variant.register("graph", flags, dataset, work_directory)
    assert variant.training_flags == ["--arch", "gcn_transformer", *flags]
    assert not variant.is_baseline


def test_frozen_pretrained_model_has_no_variant_without_graph(toy):
    flags = ["--arch=gcn_pretrained"]
    assert "no-graph" in get_default_variants(toy, flags)
    assert "no-graph" not in get_default_variants(toy, [*flags, "--freeze-backbone"])


def test_recipe_flags_refuse_an_option_that_no_flag_resets():
    with pytest.raises(InputError, match="no flag can reset --amp"):
        build_recipe_flags({}, {"amp": True}, [], EncoderConfig)


def test_study_refuses_changed_or_damaged_settings(run_study, mock_fairseq, work_directory):
    stdout = run_study("--seeds=1").out
    assert "other settings (flags)" in run_study("--flags=--lr 1", succeeds=False).err
    path = work_directory / "graph/settings.json"
    settings = json.loads(path.read_text())
    del settings["recipe"]  # as before release 0.5.0
    path.write_text(json.dumps(settings))
    assert run_study("--seeds=1") == (stdout, "")
    path.write_text(json.dumps(settings | {"data": "0"}))
    assert "other settings (data)" in run_study(succeeds=False).err
    path.write_text("{")
    assert "settings.json is damaged" in run_study(succeeds=False).err


def test_study_refuses_a_locked_work_directory(run_study, work_directory):
    with lock_directory(work_directory, "--workdir"):
        assert "is locked by another process" in run_study(succeeds=False).err
    assert not (work_directory / "graph").exists()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_study_ends_its_children_on_a_signal(
    mock_fairseq, toy, work_directory, tmp_path, monkeypatch, signal_number
):
    mock_fairseq("fairseq-train", MOCK_SIGNALING_TRAIN)
    monkeypatch.setenv("SIGNAL", str(signal_number.value))
    monkeypatch.setenv("PID_FILE", os.fspath(tmp_path / "pids"))
    # A shell starts a background job with SIGINT ignored.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        exit_status = main(["study", str(toy), f"--workdir={work_directory}"])
    except SystemExit as system_exit:
        exit_status = system_exit.code
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert exit_status == 128 + signal_number
    for pid in json.loads((tmp_path / "pids").read_text()):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    assert not (work_directory / "graph/seed1").exists()


def test_study_stops_at_a_failed_run_and_quotes_its_error(
    mock_fairseq, toy, work_directory, capsys
):
    mock_fairseq("fairseq-train", 'sys.exit("a warning\\ngcn-nmt: error: --dropout is 2")')
    variants = ["--variant=bad=--dropout 2", "--variant=good"]
    assert main(["study", str(toy), f"--workdir={work_directory}", *variants]) == 1
    assert "errors.log ends: --dropout" in capsys.readouterr().err
    assert not (work_directory / "good/seed1").exists()


@pytest.mark.parametrize("flag", ["--graph-layers", "--graph-attention-bias"])
def test_study_refuses_a_missing_graph_before_any_run(run_study, work_directory, flag):
    stderr = run_study("--variant=good", f"--variant=bad={flag} absent", succeeds=False).err
    assert "the data has no graph 'absent'" in stderr
    assert not list(work_directory.glob("*/seed1"))


def test_no_graph_variant_switches_off_every_use_of_a_graph(toy):
    flags = ["--arch=gcn_transformer", "--graph-attention-bias=syn", "--source-factors=deprel"]
    args = parse_training_arguments([toy, *flags, *get_default_variants(toy, flags)["no-graph"]])
    assert args.graph_layers == args.graph_attention_bias == args.source_factors == "none"


def test_study_refuses_control_without_graph_before_training(mock_fairseq, toy, work_directory):
    variants = {"graph": [], "random": "--graph-layers none --graph-control random".split()}
    with pytest.raises(InputError, match="--graph-control random needs --graph-layers"):
        study.run_study(toy, work_directory, variants, seed_count=1)
    assert not list(work_directory.rglob("train.log"))
