"""The command line finds each task's preparer in the registry."""

import subprocess
import sys
from dataclasses import replace

import pytest

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.tasks import registry
from preprocess.records import write_record_directory
from preprocess.staging import replace_directory_atomically


def prepare_lines(files, destination):
    """The preparer of a third-party task, whose records are lines of text."""
    with replace_directory_atomically(destination, files) as staging_directory:
        records = {split: path.read_text().splitlines() for split, [path] in files.items()}
        write_record_directory(staging_directory, Schema("toy_task", b"", {}), records)
    return DatasetDirectory.open(destination)


@pytest.fixture
def third_party_task(monkeypatch):
    monkeypatch.setitem(sys.modules, "toy_package", sys.modules[__name__])
    spec = replace(
        registry.BUILTIN_TASKS[0],
        name="toy_task",
        command_name="toy",
        preparer="toy_package:prepare_lines",
    )
    monkeypatch.setattr(registry, "BUILTIN_TASKS", (*registry.BUILTIN_TASKS, spec))
    registry.list_tasks.cache_clear()
    yield
    registry.list_tasks.cache_clear()


def test_prepare_has_command_for_third_party_task(third_party_task, gcn_nmt, tmp_path):
    (tmp_path / "train").write_text("a\nb\n")
    (tmp_path / "valid").write_text("c\n")
    flags = [f"--{split}={tmp_path / split}" for split in ("train", "valid")]
    summary = gcn_nmt("prepare", "toy", *flags, "--destdir", tmp_path / "data").err
    assert summary == "train: 2 examples\nvalid: 1 examples\n"
    assert (tmp_path / "data" / "train.jsonl").read_text() == '"a"\n"b"\n'
    assert DatasetDirectory.open(tmp_path / "data").schema.task == "toy_task"


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
def test_prepare_help_imports_no_large_library():
    program = "import gcn_nmt_cli.main as cli; cli.main(['prepare', 'wmt16', '--help'])"
    command = [sys.executable, "-X", "importtime", "-c", program]
    completed_process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "news-commentary" in completed_process.stdout
    modules = {line.rpartition("|")[2].strip() for line in completed_process.stderr.splitlines()}
    assert "preprocess.public_corpora" in modules
    assert modules.isdisjoint({"torch", "numpy", "fairseq", "pooch"})
