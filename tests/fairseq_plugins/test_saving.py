import shutil
import zipfile

from fairseq import checkpoint_utils
from fairseq.file_io import PathManager

from fairseq_plugins.stored_run import read_stored_run


def test_copy_replaces_checkpoint_atomically(tmp_path):
    new_path = tmp_path / "new.pt"
    old_path = tmp_path / "old.pt"
    last_path = tmp_path / "checkpoint_last.pt"
    new_path.write_text("new")
    old_path.write_text("old")
    last_path.symlink_to(old_path)
    with last_path.open() as reader:
        assert PathManager.copy(str(new_path), str(last_path), overwrite=True)
        assert reader.read() == "old"
    assert last_path.read_text() == "new"
    assert old_path.read_text() == "old"


def test_checkpoint_checksums_are_verified_once(trained, tmp_path, monkeypatch):
    verified_archives = []
    monkeypatch.setattr(zipfile.ZipFile, "testzip", lambda file: verified_archives.append(file))
    path = shutil.copy(trained / "checkpoint_last.pt", tmp_path / "model.pt")
    read_stored_run(path)
    read_stored_run(path)
    checkpoint_utils.load_checkpoint_to_cpu(str(path))
    assert len(verified_archives) == 1
    other_path = shutil.copy(path, tmp_path / "other.pt")
    checkpoint_utils.load_checkpoint_to_cpu(str(other_path))
    assert len(verified_archives) == 2
