"""Replacing a data directory never loses a file of the user's, an input, or a split."""

from pathlib import Path

import pytest

from gcn_nmt import InputError
from gcn_nmt.data.directory import DatasetDirectory, lock_manifest
from gcn_nmt.data.schema import Schema
from gcn_nmt.io.locks import LOCK_FILE_NAME
from preprocess.records import write_record_directory
from preprocess.staging import replace_directories_atomically, replace_directory_atomically

SCHEMA = Schema("toy", b"", {})
SOURCE = b"A dog barks.\n"
TARGET = b"Ein Hund bellt.\n"


def write_data(destination, value, splits=("train", "test"), inputs=()):
    """Write a record directory in which each of `splits` has the single record `value`."""
    files = dict.fromkeys(splits, inputs)
    with replace_directory_atomically(destination, files) as staging_directory:
        write_record_directory(staging_directory, SCHEMA, dict.fromkeys(splits, (value,)))


@pytest.fixture
def destination(tmp_path):
    write_data(tmp_path / "data", "old")
    return tmp_path / "data"


def test_replace_keeps_other_files_and_omits_them_from_manifest(destination):
    (destination / "notes").write_text("mine")
    (destination / ".unfinished" / "data").mkdir(parents=True)  # as a killed run leaves it
    (destination / ".unfinished" / "data" / "valid.jsonl").touch()
    write_data(destination, "new")
    data_names = {"train.jsonl", "test.jsonl", "segmenter.model", "manifest.json"}
    assert {path.name for path in destination.iterdir()} == {*data_names, "notes", LOCK_FILE_NAME}
    assert (destination / "train.jsonl").read_text() == '"new"\n'
    manifest = (destination / "manifest.json").read_text()
    assert "notes" not in manifest
    assert LOCK_FILE_NAME not in manifest


def test_replace_deletes_old_files(prepare_text, tmp_path):
    prepare_text(SOURCE, TARGET)
    assert (tmp_path / "data" / "train.arcs.sem.npy").exists()
    prepare_text(SOURCE, TARGET, "--parser=none", "--srl=none")
    assert not list((tmp_path / "data").glob("*.arcs.*"))


def test_replace_refuses_directory_of_other_files(tmp_path, read_files):
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(InputError, match=r"contains other files, such as manifest\.json"):
        write_data(tmp_path, "new")
    assert read_files(tmp_path) == {"manifest.json": b"{}"}


def test_replace_refuses_to_overwrite_unlisted_file(destination, read_files):
    (destination / "valid.jsonl").write_text("mine")
    expected = read_files(destination)
    with pytest.raises(InputError, match=r"valid\.jsonl was not written by gcn-nmt prepare"):
        write_data(destination, "new", ["train", "valid", "test"])
    assert read_files(destination) == expected


def test_replace_refuses_to_delete_split(destination, read_files):
    expected = read_files(destination)
    with pytest.raises(InputError, match="would delete the test set"):
        write_data(destination, "new", ["train"])
    assert read_files(destination) == expected


@pytest.mark.parametrize("create_link", [Path.symlink_to, Path.hardlink_to])
def test_replace_refuses_to_overwrite_input(destination, tmp_path, create_link):
    create_link(tmp_path / "link", destination / "test.jsonl")
    with pytest.raises(InputError, match="is the same file as the input"):
        write_data(destination, "new", inputs=[tmp_path / "link"])


@pytest.mark.parametrize(
    "arguments",
    [
        ["translation", "-s=train", "-t=de", "--trainpref={}", "--validpref={}", "--testpref={}"],
        ["relations", "--train={}.train", "--test={}.train"],
        ["roles", "--train={}.train", "--valid={}.train", "--test={}.train"],
        ["treebank", "--train={}.train", "--valid={}.train", "--test={}.train"],
    ],
)
def test_prepare_commands_refuse_to_overwrite_input(gcn_nmt, destination, tmp_path, arguments):
    (tmp_path / "input.train").symlink_to(destination / "test.jsonl")
    (tmp_path / "input.de").write_bytes(TARGET)
    arguments = [argument.format(tmp_path / "input") for argument in arguments]
    error = gcn_nmt("prepare", *arguments, "--destdir", destination, succeeds=False).err
    assert "is the same file as the input" in error


def test_prepare_folds_refuses_to_overwrite_input(gcn_nmt, tmp_path):
    write_data(tmp_path / "fold3", "old")
    flags = ["--folds", tmp_path / "fold3" / "test.jsonl", "--destdir", tmp_path]
    error = gcn_nmt("prepare", "relations", *flags, succeeds=False).err
    assert "is the same file as the input" in error


def test_replace_of_several_directories_changes_all_or_none(tmp_path, read_files):
    destinations = [tmp_path / name for name in "abc"]
    for path in destinations:
        write_data(path, "old", ["train"])
    (tmp_path / "b" / "test.jsonl").write_text("mine")
    expected = read_files(tmp_path)
    with (
        pytest.raises(InputError, match="would be overwritten"),
        replace_directories_atomically(destinations, {"train": [], "test": []}) as staging_paths,
    ):
        for path in staging_paths:
            write_record_directory(path, SCHEMA, {"train": ["new"], "test": ["new"]})
    assert read_files(tmp_path) == expected


def test_replace_recovers_from_interrupted_commit(destination, monkeypatch):
    replace = Path.replace

    def interrupt_at_last_file(path, target):
        if path.name == "manifest.json":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupt_at_last_file)
        write_data(destination, "interrupted", ["train", "valid", "test"])
    with pytest.raises(InputError, match="not a finished"):
        DatasetDirectory.open(destination)
    write_data(destination, "new")
    assert DatasetDirectory.open(destination).splits.keys() == {"train", "test"}
    assert not (destination / "valid.jsonl").exists()


def test_second_prepare_is_refused_and_leaves_first_intact(prepare_text, tmp_path):
    with replace_directory_atomically(tmp_path / "data", {"train": []}) as staging_directory:
        write_record_directory(staging_directory, SCHEMA, {"train": ["first"]})
        assert "is locked by another process" in prepare_text(SOURCE, TARGET, succeeds=False)
    assert DatasetDirectory.open(tmp_path / "data").splits == {"train": {"examples": 1}}


def test_manifest_lock_separates_prepare_and_training(destination):
    with (
        lock_manifest(destination),
        lock_manifest(destination),
        pytest.raises(InputError, match="in use by a training run"),
    ):
        write_data(destination, "new")
    with replace_directory_atomically(destination, {"train": [], "test": []}) as staging_directory:
        with (
            pytest.raises(InputError, match="in use by gcn-nmt prepare"),
            lock_manifest(destination),
        ):
            pass
        write_record_directory(staging_directory, SCHEMA, {"train": [], "test": []})


@pytest.mark.parametrize(
    ("content", "message"), [('"older"\n', "should have 6 bytes"), ('"new"\n', "has changed")]
)
def test_open_refuses_modified_file(destination, content, message):
    (destination / "train.jsonl").write_text(content)
    with pytest.raises(InputError, match=rf"damaged \(train.jsonl {message}"):
        DatasetDirectory.open(destination)
