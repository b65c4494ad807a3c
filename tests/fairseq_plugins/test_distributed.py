"""Two real ranks on the loopback interface."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from torch.testing import assert_close

from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.checkpoints.state import read_state

ROOT = Path(__file__).parents[2]
LAUNCHER_FLAGS = "--nproc-per-node 2 --standalone --local-addr 127.0.0.1 -m fairseq_cli.train"
# Adam's default epsilon would amplify the rounding noise of a zero gradient to a whole step.
NOISELESS_FLAGS = "--dropout 0 --edge-dropout 0 --adam-eps 1e-3 --max-tokens-valid 200".split()
# Only the device count is mocked: fairseq spawns its own ranks, on the CPU.
SPAWN_SCRIPT = """
import torch
from fairseq_cli.train import cli_main

if __name__ == "__main__":
    torch.cuda.device_count = lambda: 2
    cli_main()
"""


@pytest.fixture(scope="module")
def build_torchrun_arguments(toy, tiny):
    def build_arguments(save_dir, *flags):
        plugin_flags = ["--user-dir", "fairseq_plugins", "--save-dir", save_dir, "--cpu"]
        arguments = [*LAUNCHER_FLAGS.split(), toy, *tiny, *plugin_flags, *NOISELESS_FLAGS, *flags]
        return list(map(str, arguments))

    return build_arguments


def test_two_ranks_equal_update_freq_2(run, build_torchrun_arguments, train, toy, tmp_path):
    log = run("torchrun", *build_torchrun_arguments(tmp_path / "two", "--max-update", 40)).stdout
    assert "device: 2 x " in log
    train(tmp_path / "one", *NOISELESS_FLAGS, "--max-update", 40, "--update-freq", 2)
    path = tmp_path / "two" / "checkpoint_last.pt"
    expected_weights = read_checkpoint(tmp_path / "one" / "checkpoint_last.pt").weights
    assert_close(read_checkpoint(path).weights, expected_weights, atol=1e-4, rtol=0)

    actual_bleu = float(re.findall(r'"valid_bleu": "?([\d.]+)', log)[-1])
    validation_log = run("fairseq-validate", toy, "--path", path, "--precision", "fp32").stdout
    assert 0 < actual_bleu == float(re.search(r"\| bleu ([\d.]+)", validation_log)[1])


def test_killed_ranks_release_lock_and_resume(run, build_torchrun_arguments, tmp_path):
    arguments = build_torchrun_arguments(tmp_path, "--max-epoch", 6)
    command = [Path(sys.executable).with_name("torchrun"), *arguments]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as launcher:
        assert any("Preparing to save checkpoint for epoch 2" in line for line in launcher.stdout)
        for rank_process in psutil.Process(launcher.pid).children():
            rank_process.kill()
        os.kill(launcher.pid, signal.SIGKILL)
    log = run("torchrun", *arguments).stdout
    assert "Loaded checkpoint" in log
    assert "begin training epoch 1\n" not in log
    extra_state = read_state(tmp_path / "checkpoint_last.pt")["extra_state"]
    assert extra_state["gcn_nmt_patience"]["best"] == extra_state["best"]
    assert (tmp_path / "checkpoint6.pt").exists()


def test_spawned_ranks_train_without_role_arcs_and_report_error(run, make_toy, tiny, tmp_path):
    """The ranks would fail at the second update if a parameter had no gradient in the first."""

    def remove_roles(pairs):
        for source, _ in pairs:
            source["graphs"]["sem"] = []

    data = make_toy(remove_roles, split="train")
    script_path = tmp_path / "train.py"
    script_path.write_text(SPAWN_SCRIPT)
    command = ["python", script_path, data, *tiny, "--user-dir", "fairseq_plugins", "--cpu"]
    command += ["--save-dir", tmp_path, "--distributed-world-size", 2, "--max-update", 2]
    assert "device: 2 x " in run(*command).stdout
    error = run(*command, "--graph-layers=syn", succeeds=False).stderr
    assert error.count("gcn-nmt: error: ") == 1
    assert error.endswith("another --graph-layers; specify another --save-dir\n")
