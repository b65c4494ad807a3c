import json

import pytest

DEV_SOURCE = b"Birds sing.\n"
DEV_TARGET = "Vögel singen.\n".encode()


@pytest.fixture
def prepare_text(gcn_nmt, tmp_path):
    """Write `train.en` and `train.de`, prepare them into `data`, and return standard error."""

    def prepare(source, target, *flags, source_name="train.en", **kwargs):
        (tmp_path / source_name).write_bytes(source)
        (tmp_path / "train.de").write_bytes(target)
        (tmp_path / "dev.en").write_bytes(DEV_SOURCE)
        (tmp_path / "dev.de").write_bytes(DEV_TARGET)
        arguments = ["-s=en", "-t=de", f"--trainpref={tmp_path / 'train'}", "--precision=fp32"]
        arguments += [f"--validpref={tmp_path / 'dev'}", f"--destdir={tmp_path / 'data'}"]
        return gcn_nmt("prepare", "translation", *arguments, *flags, **kwargs).err

    return prepare


@pytest.fixture
def write_annotated_corpus(tmp_path):
    """Write JSON Lines `records` with a constant target, and return the corpus's prefix."""

    def write(name, records):
        source = "".join(json.dumps(record) + "\n" for record in records)
        (tmp_path / f"{name}.en.jsonl").write_text(source)
        (tmp_path / f"{name}.de").write_text("Ziel\n" * len(records))
        return tmp_path / name

    return write


@pytest.fixture
def read_files():
    """Return the content of each file in a directory and its subdirectories, by relative path."""

    def read(directory):
        files = [path for path in directory.rglob("*") if path.is_file()]
        return {str(path.relative_to(directory)): path.read_bytes() for path in files}

    return read


@pytest.fixture(autouse=True)
def capture_only_warnings(caplog):
    """Importing fairseq, as other tests do, sets the root logger's level to DEBUG."""
    caplog.set_level("WARNING")
