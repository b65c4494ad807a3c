import json
import re
import shutil

import pytest
from torch.testing import assert_close

from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.checkpoints.state import read_state
from gcn_nmt.data.directory import lock_manifest
from gcn_nmt.errors import InputError
from gcn_nmt.io.locks import lock_directory

LSTM_FLAGS = """--arch lstm --encoder-embed-dim 16 --decoder-embed-dim 16 --decoder-out-embed-dim 16
    --optimizer adam --lr 0.01 --max-tokens 512 --max-update 5 --num-workers 0""".split()


def test_train_keeps_best_last_and_one_epoch_checkpoint(trained):
    log = (trained / "log").read_text()
    scores = list(map(float, re.findall(r'"valid_bleu": "?([\d.]+)', log)))
    assert min(scores) < max(scores)
    assert read_state(trained / "checkpoint_best.pt")["extra_state"]["val_loss"] == max(scores)
    assert len(list(trained.glob("*.pt"))) == 3


def test_resumed_run_reaches_weights_of_uninterrupted_run(train_in_process, tiny, tmp_path):
    for name, update_count in (("uninterrupted", 20), ("resumed", 10), ("resumed", 20)):
        # An epoch has 4 updates, so the run is interrupted within one.
        flags = ["--max-update", update_count, "--max-tokens", 4096, "--save-dir", tmp_path / name]
        train_in_process(*tiny, *flags)
    actual = read_checkpoint(tmp_path / "resumed" / "checkpoint_last.pt").weights
    expected = read_checkpoint(tmp_path / "uninterrupted" / "checkpoint_last.pt").weights
    assert_close(actual, expected, rtol=0, atol=0)


def test_tensorboard_receives_validation_bleu(train, tmp_path):
    completed_process = train(tmp_path, "--max-update", "2", "--tensorboard-logdir", tmp_path)
    [events_path] = (tmp_path / "valid").iterdir()
    assert b"bleu" in events_path.read_bytes()
    assert "Warning" not in completed_process.stderr


def test_unknown_metric_is_refused(train_in_process, tiny, tmp_path):
    flags = ["--max-update", "1", "--best-checkpoint-metric", "chrf", "--save-dir", tmp_path]
    with pytest.raises(InputError, match="is chrf; expected one of: loss"):
        train_in_process(*tiny, *flags)


def test_early_stopping_persists_across_commands(train, tmp_path):
    flags = ["--lr", "0", "--patience", "1", "--stop-min-lr", "-1"]
    assert "early stop" in train(tmp_path, *flags).stdout
    second_log = train(tmp_path, *flags).stdout
    assert "this run is finished; raise --patience" in second_log
    assert "begin training" not in second_log


def test_data_directory_that_prepare_is_replacing_is_refused(train, toy, tmp_path):
    with lock_manifest(toy, exclusive=True):
        assert "is in use by gcn-nmt prepare" in train(tmp_path, succeeds=False).stderr


def test_locked_save_dir_is_refused(train, tmp_path):
    with lock_directory(tmp_path, "--save-dir"):
        error = train(tmp_path, succeeds=False).stderr
    assert error.startswith(f"gcn-nmt: error: --save-dir {tmp_path} is locked by another process")
    assert error.count("\n") == 1


@pytest.mark.parametrize("flags", ["", "--amp"])
def test_divergence_is_reported(flags, train_in_process, tiny, tmp_path):
    with pytest.raises(InputError, match=r"training diverged \(.*\); specify a lower --lr"):
        train_in_process(*tiny, "--lr", "1e30", "--save-dir", tmp_path, *flags.split())


def test_keep_best_checkpoints_works_with_suffix(train_in_process, tiny, tmp_path):
    flags = "--keep-best-checkpoints 2 --checkpoint-suffix=-a --best-checkpoint-metric loss"
    limits = "--max-update 4 --save-interval-updates 1"
    train_in_process(*tiny, *flags.split(), *limits.split(), "--save-dir", tmp_path)
    assert len(list(tmp_path.glob("checkpoint.best_loss_*-a.pt"))) == 2


def test_fairseq_criterion_logs_same_loss(train, tmp_path):
    def compute_valid_loss(criterion):
        log = train(tmp_path / criterion, "--max-update", "3", "--criterion", criterion).stdout
        statistics = json.loads(re.search(r"\| valid \| (.*)", log)[1])
        return float(statistics["valid_loss"])

    expected = compute_valid_loss("label_smoothed_cross_entropy")
    assert compute_valid_loss("head_loss") == pytest.approx(expected, abs=0.002)


def test_fairseq_model_trains_as_without_plugin_and_prints_plain_text(run, toy, tmp_path):
    log = run("fairseq-train", toy, *LSTM_FLAGS, "--save-dir", tmp_path / "with").stdout
    run("fairseq-train", toy, *LSTM_FLAGS, "--save-dir", tmp_path / "without", plugin=False)
    assert "| bleu " in log
    expected_path = tmp_path / "without" / "checkpoint_last.pt"
    actual = read_state(tmp_path / "with" / "checkpoint_last.pt")["model"]
    assert_close(actual, read_state(expected_path)["model"], rtol=0, atol=0)

    stdout = run("fairseq-generate", toy, "--path", expected_path).stdout
    assert stdout.count("D-") == 41  # unmodified fairseq drops the last batch, of one sentence
    first_reference = (toy / "test.reference.txt").read_text().splitlines()[0]
    assert f"T-0\t{first_reference}\n" in stdout


def test_fairseq_data_trains_fairseq_model_only(train_in_process, tiny, toy, tmp_path):
    ignore = shutil.ignore_patterns("*.json", "*.npy")
    data = shutil.copytree(toy, tmp_path / "data", ignore=ignore)
    train_in_process(*LSTM_FLAGS, "--save-dir", tmp_path / "lstm", data=data)
    assert (tmp_path / "lstm" / "checkpoint_last.pt").exists()
    with pytest.raises(InputError, match="gcn-nmt prepare"):
        train_in_process(*tiny, "--save-dir", tmp_path / "gcn", data=data)
