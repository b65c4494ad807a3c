"""Failures of a command's environment. Each ends in one line, and loses no finished work."""

import ctypes
import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE

import pytest

from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.io.locks import LOCK_FILE_NAME

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process limits")

FIXTURE = Path(__file__).parent / "fixtures" / "format2" / "translation"
CHECKPOINT = FIXTURE / "checkpoint_last.pt"
TEXT = FIXTURE / "input.txt"
TRAINING_ARGUMENTS = [
    FIXTURE / "data",
    *(FIXTURE / "flags.txt").read_text().split(),
    "--max-update=9999",
]
PR_CAPBSET_DROP = 24
CAP_DAC_OVERRIDE = 1


@contextmanager
def limit_file_size(max_bytes):
    """Simulate a full disk. Python ignores SIGXFSZ, so writing a longer file raises `OSError`."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would keep a truncated *.pyc
        patch.setattr(sys, "dont_write_bytecode", True)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, hard_limit))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))


def enforce_file_permissions():
    """Make file permissions apply to this process, even if it runs as root."""
    if os.geteuid() == 0 and ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0):
        raise PermissionError


def start_interruptible(*command):
    """Start `command` with the default SIGINT handler. A background job inherits an ignored one."""

    def restore_sigint():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return subprocess.Popen(
        command, text=True, preexec_fn=restore_sigint, stdin=PIPE, stdout=PIPE, stderr=PIPE
    )


def list_files(directory):
    return [path for path in directory.rglob("*") if path.is_file() and path.name != LOCK_FILE_NAME]


def read_files(directory):
    return {path: path.read_bytes() for path in list_files(directory)}


@pytest.fixture
def prepare(gcn_nmt, tmp_path):
    shutil.copy(TEXT, tmp_path / "train.en")
    shutil.copy(FIXTURE / "data" / "test.reference.txt", tmp_path / "train.de")
    (tmp_path / "valid.en").write_text("Birds sing.\n")
    (tmp_path / "valid.de").write_text("Amseln singen.\n")
    prefixes = [f"--{split}pref={tmp_path / split}" for split in ("train", "valid")]
    flags = ["-s=en", "-t=de", *prefixes, "--destdir", tmp_path / "data"]
    return lambda **kwargs: gcn_nmt("prepare", "translation", *flags, **kwargs)


@pytest.mark.parametrize("command", [["annotate", TEXT], ["show", TEXT], ["export", CHECKPOINT]])
def test_full_disk_keeps_old_output(command, gcn_nmt, tmp_path):
    output = tmp_path / ("old.pt" if command[0] == "export" else "old")
    output.write_text("earlier")
    with limit_file_size(500):
        error = gcn_nmt(*command, "-o", output, succeeds=False).err
    assert f"{output}: File too large" in error
    assert read_files(tmp_path) == {output: b"earlier"}


def test_full_disk_keeps_old_data_directory(prepare, tmp_path):
    prepare()
    expected = read_files(tmp_path)
    with limit_file_size(2000):
        assert "File too large" in prepare(succeeds=False).err
    assert read_files(tmp_path) == expected


def test_full_disk_keeps_last_checkpoint(run, tmp_path):
    shutil.copy(CHECKPOINT, tmp_path)
    expected = read_files(tmp_path)
    command = ["fairseq-train", *TRAINING_ARGUMENTS, "--save-dir", tmp_path]
    with limit_file_size(20_000):
        completed_process = run(*command, succeeds=False, input=b"")
    assert completed_process.stderr.endswith(".pt: File too large\n")
    assert "Traceback" not in completed_process.stdout
    assert read_files(tmp_path) == expected


def test_read_only_directory_is_named(run, tmp_path):
    tmp_path.chmod(0o555)
    command = ["gcn-nmt", "annotate", TEXT, "-o", tmp_path / "out"]
    error = run(*command, succeeds=False, preexec_fn=enforce_file_permissions).stderr
    assert error == f"gcn-nmt: error: {tmp_path / 'out'}: Permission denied\n"


def test_interrupted_training_leaves_complete_checkpoint(tmp_path):
    flags = ["--user-dir", Path(__file__).parents[1] / "fairseq_plugins", "--save-dir", tmp_path]
    with start_interruptible("fairseq-train", *TRAINING_ARGUMENTS, *flags) as process:
        assert any("Preparing to save checkpoint for epoch 2" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate()
    assert stderr.endswith("gcn-nmt: interrupted\n")
    assert "Traceback" not in stderr
    assert read_checkpoint(tmp_path / "checkpoint_last.pt").weights
    assert {path.suffix for path in list_files(tmp_path)} == {".pt"}


@pytest.fixture
def translation_process():
    """`gcn-nmt translate`, after it has translated one line of standard input."""
    with start_interruptible("gcn-nmt", "translate", "--path", CHECKPOINT) as process:
        print("A dog runs.", file=process.stdin, flush=True)
        assert process.stdout.readline()
        yield process


def test_interrupt_ends_translation_with_one_line(translation_process):
    translation_process.send_signal(signal.SIGINT)
    assert translation_process.wait() == 128 + signal.SIGINT
    assert translation_process.stderr.read() == "gcn-nmt: interrupted\n"


def test_closed_pipe_ends_translation_silently(translation_process):
    translation_process.stdout.close()
    print("A dog runs.", file=translation_process.stdin, flush=True)
    assert translation_process.wait() == 128 + signal.SIGPIPE
    assert translation_process.stderr.read() == ""


@pytest.mark.parametrize("is_truncated", [True, False])
def test_damaged_checkpoint_is_named(is_truncated, gcn_nmt, run, tmp_path):
    content = bytearray(CHECKPOINT.read_bytes())
    middle = len(content) // 2
    damage_end = len(content) if is_truncated else middle + 99
    content[middle:damage_end] = b"\xff" * 99
    path = tmp_path / "model.pt"
    path.write_bytes(content)
    error = gcn_nmt("translate", "--path", path, TEXT, succeeds=False).err
    assert f"{path} is damaged" in error
    fairseq_error = run("fairseq-generate", FIXTURE / "data", "--path", path, succeeds=False).stderr
    assert fairseq_error.endswith(error)


def test_training_refuses_data_directory_with_changed_arc(prepare, run, tmp_path):
    prepare()
    arcs_path = tmp_path / "data" / "train.arcs.syn.npy"
    arcs_path.write_bytes(arcs_path.read_bytes()[:-2] + b"\0\0")
    error = run("fairseq-train", tmp_path / "data", "--arch=gcn_birnn", succeeds=False).stderr
    assert error.count("\n") == 1
    assert "damaged (train.arcs.syn.npy has changed)" in error
