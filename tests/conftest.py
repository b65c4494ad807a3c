"""Fixtures and settings for all tests."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import forked
import pytest
import torch
from hypothesis import settings

from gcn_nmt import Annotator
from gcn_nmt_cli.main import main

ROOT = Path(__file__).parents[1]
COMMAND_TIMEOUT_SECONDS = 300

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def isolate_cache_directory(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def annotator():
    """The built-in annotator."""
    return Annotator.load(precision="fp32")


@pytest.fixture(scope="session")
def real_data():
    """The directory of real corpora. A test that uses it is skipped if it is missing."""
    directory = Path(os.environ.get("GCN_NMT_DATA", ROOT.parent / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip("needs the real corpora in GCN_NMT_DATA")
    return directory


@pytest.fixture
def piped():
    """A function that returns the path of a pipe with a short text, like a shell's `<(...)`."""
    read_descriptors = []

    def create_pipe(text):
        read_descriptor, write_descriptor = os.pipe()
        read_descriptors.append(read_descriptor)
        with os.fdopen(write_descriptor, "w", encoding="utf-8") as file:
            file.write(text)
        return Path(f"/dev/fd/{read_descriptor}")

    yield create_pipe
    for read_descriptor in read_descriptors:
        os.close(read_descriptor)


@pytest.fixture(scope="session")
def run():
    """A function that runs an installed command in another process, and checks its exit status."""

    def run_command(command, *arguments, succeeds=True, plugin=True, **subprocess_options):
        """Return the `CompletedProcess`, with `stdout` and `stderr` as strings.

        Args:
            command: The program's name.
            arguments: Its arguments, which are converted to strings.
            succeeds: Whether the expected exit status is 0.
            plugin: Whether to pass `--user-dir` to a fairseq command.
            subprocess_options: Keyword arguments of `subprocess.run`.
        """
        command_line = [command, *map(str, arguments)]
        is_fairseq = command.startswith("fairseq")
        if plugin and is_fairseq:
            command_line += ["--user-dir", "fairseq_plugins"]
        if is_fairseq and not subprocess_options:
            process = forked.run(command_line, ROOT, timeout=COMMAND_TIMEOUT_SECONDS)
        else:
            defaults = {"cwd": ROOT, "capture_output": True, "timeout": COMMAND_TIMEOUT_SECONDS}
            process = subprocess.run(command_line, **defaults | subprocess_options)
        process.stdout = process.stdout.decode()
        process.stderr = process.stderr.decode()
        output_tail = process.stdout[-500:] + process.stderr[-1500:]
        assert (process.returncode == 0) == succeeds, output_tail
        assert "Traceback" not in process.stderr
        return process

    return run_command


@pytest.fixture
def gcn_nmt(capsys):
    """A function that runs `gcn-nmt` in this process, and returns its captured output.

    A command that fails must print exactly one line besides any warnings.
    """

    def run_in_process(*arguments, succeeds=True):
        exit_status = main(list(map(str, arguments)))
        captured = capsys.readouterr()
        assert (exit_status == 0) == succeeds, captured.err
        if not succeeds:
            warning_count = captured.err.count("gcn-nmt: warning: ")
            assert captured.err.count("\n") == warning_count + 1, captured.err
        return captured

    return run_in_process


def pytest_sessionfinish():
    """Commands that ran in this process froze its objects, which Triton reports as leaks."""
    gc.unfreeze()
