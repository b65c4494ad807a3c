"""Which checkpoints a run may load, and which settings it then has."""

import logging
import shutil
from pathlib import Path

import pytest

from fairseq_plugins.presets import RECIPES
from gcn_nmt.checkpoints.state import read_state
from gcn_nmt.errors import InputError

FIXTURES = Path(__file__).parents[1] / "fixtures"
TRAINED_FLAGS = "--dropout 0 --edge-dropout 0 --max-epoch 8".split()


@pytest.fixture
def last_checkpoint(trained):
    return trained / "checkpoint_last.pt"


@pytest.fixture
def resume(train_in_process, tiny, last_checkpoint, tmp_path):
    """Repeat the command of the `trained` run, with more flags, in a copy of its `--save-dir`."""
    shutil.copy(last_checkpoint, tmp_path)

    def run_training(*flags, **kwargs):
        return train_in_process(*tiny, *TRAINED_FLAGS, "--save-dir", tmp_path, *flags, **kwargs)

    return run_training


@pytest.fixture(scope="module")
def other_vocabulary(make_toy):
    return make_toy(seed=5)


@pytest.fixture(scope="module")
def other_arcs(make_toy):
    def move_arc(pairs):
        [arc] = pairs[0][0]["graphs"]["syn"]
        arc[0] = (arc[0] + 1) % 6

    return make_toy(move_arc, split="train")


def get_update_count(path):
    return read_state(path)["optimizer_history"][-1]["num_updates"]


def test_finished_run_exits_successfully(resume, make_toy, caplog):
    other_test_set = make_toy(lambda pairs: pairs.pop())
    with caplog.at_level(logging.INFO), pytest.raises(SystemExit, match="0"):
        resume("--adam-betas", "[0.90,0.98]", data=other_test_set)
    assert "this run is finished; raise --max-epoch" in caplog.text


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--seed 2", "--seed is 2, and .* was trained with 1; .*--save-dir, or --reset-dataloader"),
        ("--lr 0.02 --max-epoch 9", r"--lr is 0\.02, and .* was trained with 0\.01"),
        ("--dropout 0.1", r"--dropout is 0\.1, and .* was trained with 0\.0"),
        ("--max-tokens 256", "--max-tokens is 256, and .* was trained with 512"),
        ("--graph-layers sem,syn", "another --graph-layers; specify another --save-dir"),
        ("--amp", "the optimizer is AMPOptimizer, .* or --reset-optimizer"),
    ],
)
def test_other_setting_is_refused(flags, expected, resume):
    with pytest.raises(InputError, match=expected):
        resume(*flags.split())


def test_omitted_flag_of_stored_run_is_refused(train_in_process, tiny, last_checkpoint, tmp_path):
    shutil.copy(last_checkpoint, tmp_path)
    with pytest.raises(InputError, match=r"dropout is 0\.\d+, and .* was trained with 0\.0"):
        train_in_process(*tiny, "--save-dir", tmp_path)


def test_other_data_is_refused(resume, other_arcs, other_vocabulary, tmp_path):
    with pytest.raises(InputError, match=r"other data \(.*train\.arcs\.syn\.npy differs\)"):
        resume(data=other_arcs)
    with pytest.raises(InputError, match="another vocabulary; specify another --save-dir"):
        resume(data=other_vocabulary)
    shutil.copy(FIXTURES / "format2" / "relation_extraction" / "checkpoint_last.pt", tmp_path)
    with pytest.raises(InputError, match="another task; specify another --save-dir"):
        resume()


@pytest.mark.parametrize(
    "flags", ["--patience 9 --max-tokens 256", "--lr 0.02 --reset-lr-scheduler"]
)
def test_higher_limit_continues_run(flags, resume, last_checkpoint, tmp_path):
    expected = get_update_count(last_checkpoint) + 1
    resume("--max-epoch", 9, "--max-update", expected, *flags.split())
    assert get_update_count(tmp_path / "checkpoint_last.pt") == expected


def test_reset_flags_permit_other_data_and_seed(resume, other_arcs, tmp_path):
    flags = ["--reset-optimizer", "--reset-dataloader", "--seed", 2, "--max-update", 1]
    resume(*flags, data=other_arcs)
    assert get_update_count(tmp_path / "checkpoint_last.pt") == 1


@pytest.mark.parametrize("flag", ["--restore-file", "--continue-once", "--finetune-from-model"])
def test_start_checkpoint_is_checked(
    flag, train_in_process, tiny, last_checkpoint, other_vocabulary, tmp_path
):
    flags = [*tiny, *TRAINED_FLAGS, "--save-dir", tmp_path, flag]
    with pytest.raises(InputError, match=rf"{flag}: missing\.pt is not a file"):
        train_in_process(*flags, "missing.pt")
    with pytest.raises(InputError, match=f"another vocabulary; specify another {flag}"):
        train_in_process(*flags, last_checkpoint, data=other_vocabulary)


def test_fine_tuning_takes_only_architecture_from_checkpoint(
    train_in_process, last_checkpoint, other_arcs, tmp_path
):
    flags = ["--arch", "gcn_birnn", "--finetune-from-model", last_checkpoint, "--max-update", 1]
    args = train_in_process(*flags, "--save-dir", tmp_path, data=other_arcs)
    assert args.encoder_hidden_size == 32
    assert args.lr == [RECIPES["gcn_birnn"]["lr"][0] / 2]
    assert get_update_count(tmp_path / "checkpoint_last.pt") == 1


def test_earlier_release_resumes_after_preset_changes(train_in_process, tmp_path, monkeypatch):
    release = FIXTURES / "release_0_5_0"
    path = shutil.copy(release / "models" / "gcn_birnn" / "checkpoint_last.pt", tmp_path)
    changes = {"source_factors": "deprel", "graph_weight_decay": False, "dropout": 0.05, "lr": [1]}
    monkeypatch.setitem(RECIPES, "gcn_birnn", RECIPES["gcn_birnn"] | changes)
    expected = get_update_count(Path(path)) + 1
    flags = ["--arch", "gcn_birnn", "--save-dir", tmp_path, "--max-update", expected]
    args = train_in_process(*flags, "--patience=-1", data=release / "data" / "translation")
    assert (args.source_factors, args.graph_weight_decay) == ("none", True)
    assert (args.dropout, args.lr, args.warmup_updates, args.max_tokens) == (0.3, [0.004], 400, 256)
    assert get_update_count(Path(path)) == expected


def test_preset_patience_counts_after_warmup(train_in_process, tiny, tmp_path, monkeypatch):
    monkeypatch.setitem(RECIPES, "gcn_birnn", RECIPES["gcn_birnn"] | {"patience": 1})
    constant_score = ["--lr", 0, "--validate-interval-updates", 1, "--warmup-updates", 5]
    args = train_in_process(*tiny, *constant_score, "--save-dir", tmp_path)
    assert get_update_count(tmp_path / "checkpoint_last.pt") == 4 + args.patience
