"""Our side of `--srl allennlp`: the real worker script, with mocks of AllenNLP and the Hub."""

import json
import sys
import tarfile

import huggingface_hub
import pytest

from gcn_nmt import Annotator, InputError

BERT_CONFIG = {"model_type": "bert", "hidden_size": 16}
# An interpreter that installs the mocks, which log their options and label the first two words.
MOCK_INTERPRETER = """#!{python}
import json, runpy, sys
from pathlib import Path
from unittest.mock import Mock

def predict(inputs):
    for item in inputs:
        words = item["sentence"].split()
        tags = ["B-MOCK", "B-V"] + ["O"] * (len(words) - 2)
        yield dict(words=words, verbs=[dict(tags=tags)])

def load(*names, **options):
    Path({log_path!r}).write_text(json.dumps(options))
    return Mock(predict_batch_json=predict)

library = Mock(load_predictor=load, Predictor=Mock(from_path=load))
for name in ("torch", "allennlp.predictors", "allennlp_models.pretrained"):
    sys.modules[name] = library
sys.argv = sys.argv[2:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def options_path(monkeypatch, tmp_path):
    """Install the mocks, and return the file in which the predictor's options are logged."""
    log_path = tmp_path / "options.json"
    interpreter = tmp_path / "python"
    interpreter.write_text(MOCK_INTERPRETER.format(python=sys.executable, log_path=str(log_path)))
    interpreter.chmod(0o700)
    monkeypatch.setenv("GCN_NMT_ALLENNLP_PYTHON", str(interpreter))

    def download(name, allow_patterns):
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.json").write_text(json.dumps(BERT_CONFIG))
        return str(tmp_path / name)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return log_path


def write_archive(directory, bert_name):
    model_config = {"dataset_reader": {"bert_model_name": bert_name}}
    (directory / "config.json").write_text(json.dumps(model_config))
    with tarfile.open(directory / "model.tar.gz", "w:gz") as archive:
        archive.add(directory / "config.json", "config.json")
    return directory / "model.tar.gz"


@pytest.mark.parametrize("archive_bert_name", [None, "synthetic-bert"])
def test_allennlp_labeler_passes_its_downloaded_bert(options_path, tmp_path, archive_bert_name):
    name = "allennlp"
    if archive_bert_name:
        name += f":{write_archive(tmp_path, archive_bert_name)}"
    sentence = Annotator.load(srl=name, device="cpu")("Dogs bark.")
    assert sentence.graphs["sem"] == ((1, 0, "MOCK"),)
    bert_directory = tmp_path / (archive_bert_name or "bert-base-uncased")
    assert json.loads(options_path.read_text())["overrides"] == {
        "model.bert_model": BERT_CONFIG,
        "dataset_reader.bert_model_name": str(bert_directory),
    }


def test_allennlp_labeler_keeps_a_local_bert(options_path, tmp_path):
    Annotator.load(srl=f"allennlp:{write_archive(tmp_path, str(tmp_path))}")
    assert json.loads(options_path.read_text())["overrides"] == {}


def test_allennlp_labeler_refuses_a_file_that_is_no_archive(options_path, tmp_path):
    (tmp_path / "model.tar.gz").write_text("text")
    with pytest.raises(InputError, match="is not an archive"):
        Annotator.load(srl=f"allennlp:{tmp_path / 'model.tar.gz'}")
    assert not options_path.exists()


def test_allennlp_labeler_names_the_remedy_without_its_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("GCN_NMT_ALLENNLP_PYTHON", str(tmp_path / "python"))
    with pytest.raises(InputError, match="make allennlp"):
        Annotator.load(srl="allennlp")
