"""Export to safetensors, Hub repositories in a local cache, and `gcn-nmt info`."""

import json
import pickle
import shutil
from pathlib import Path

import huggingface_hub.constants
import pytest
import torch
from safetensors.torch import load_file, save_file

from gcn_nmt import InputError, Translator
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.checkpoints.export import export_checkpoints
from gcn_nmt.checkpoints.hub import locate_checkpoint
from gcn_nmt.checkpoints.state import read_state

RELEASE = Path(__file__).parents[1] / "fixtures" / "release_0_5_0"
CHECKPOINT = RELEASE / "models" / "gcn_birnn" / "checkpoint_last.pt"
DATA = RELEASE / "data" / "translation"
COMMIT = "0123456789abcdef" * 2 + "01234567"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("exported") / "model.safetensors"
    export_checkpoints([CHECKPOINT], path)
    return path


@pytest.fixture
def hub_cache(exported, tmp_path, monkeypatch):
    """An offline Hub cache that has the repository `owner/model`, as a download leaves it."""
    repository = tmp_path / "models--owner--model"
    for name in ("blobs", "refs", f"snapshots/{COMMIT}"):
        (repository / name).mkdir(parents=True)
    (repository / "refs" / "main").write_text(COMMIT)
    blob = shutil.copy(exported, repository / "blobs" / "content")
    (repository / "snapshots" / COMMIT / "model.safetensors").symlink_to(blob)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)


@pytest.mark.parametrize("model", ["gcn_birnn", "gcn_srl", "vectors", "pretrained", "annotator"])
def test_safetensors_round_trip(model, gcn_nmt, tmp_path):
    original_path = RELEASE / "models" / model / "checkpoint_last.pt"
    gcn_nmt("export", original_path, "-o", tmp_path / "model.safetensors")
    gcn_nmt("export", tmp_path / "model.safetensors", "-o", tmp_path / "model.pt")
    expected = read_checkpoint(original_path)
    actual = read_checkpoint(tmp_path / "model.pt")
    assert actual.metadata == expected.metadata
    torch.testing.assert_close(actual.weights, expected.weights, rtol=0, atol=0)
    assert read_state(tmp_path / "model.pt")["cfg"] == read_state(original_path)["cfg"]
    plain_tensors = load_file(tmp_path / "model.safetensors")
    assert plain_tensors.keys() - {"segmenter"} == expected.weights.keys()


def test_fairseq_generates_same_output_from_safetensors(exported, run):
    outputs = []
    for path in (CHECKPOINT, exported):
        stdout = run("fairseq-generate", DATA, "--path", path, "--beam", 1).stdout
        outputs.append([line for line in stdout.splitlines() if line.startswith("D-")])
    assert outputs[0] and outputs[0] == outputs[1]


def test_any_changed_byte_is_harmless_or_clear_error(exported, tmp_path):
    content = exported.read_bytes()
    expected = read_checkpoint(exported)
    path = tmp_path / "damaged.safetensors"
    error_count = 0
    for index in range(0, len(content), len(content) // 100):
        path.write_bytes(content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :])
        try:
            actual = read_checkpoint(path)
        except InputError:
            error_count += 1
        else:
            assert actual.metadata == expected.metadata
            torch.testing.assert_close(actual.weights, expected.weights, rtol=0, atol=0)
    assert error_count > 90


def test_other_safetensors_file_is_clear_error(gcn_nmt, tmp_path):
    save_file({"weight": torch.ones(1)}, tmp_path / "model.safetensors")
    assert "not a gcn-nmt checkpoint" in gcn_nmt("info", tmp_path, succeeds=False).err
    assert "No such file" in gcn_nmt("info", tmp_path / "a.safetensors", succeeds=False).err


@pytest.mark.usefixtures("hub_cache")
def test_hub_repository_loads_like_its_file(exported):
    expected = Translator.load(CHECKPOINT)("The man feeds the horse.")
    translator = Translator.load("owner/model")
    assert translator("The man feeds the horse.") == expected
    assert pickle.loads(pickle.dumps(translator))("The man feeds the horse.") == expected
    for name in (f"owner/model@{COMMIT}", exported.parent):
        assert locate_checkpoint(name).read_bytes() == exported.read_bytes()
    with pytest.raises(InputError, match="owner/other is not a file, and its model"):
        Translator.load("owner/other")


@pytest.mark.usefixtures("hub_cache")
@pytest.mark.parametrize("name", ["runs/best.pt", "a/model.safetensors", "tests/a", "a", "/a/b"])
def test_local_path_is_not_taken_for_repository(name, tmp_path, monkeypatch):
    (tmp_path / "tests").mkdir()
    monkeypatch.chdir(tmp_path)
    assert locate_checkpoint(name) == Path(name)


def test_info_describes_checkpoint_and_data(gcn_nmt, exported):
    values = json.loads(gcn_nmt("info", exported, "--json").out)
    metadata = read_checkpoint(CHECKPOINT).metadata
    assert values["architecture"] == "gcn_birnn"
    assert values["updates"] == read_state(CHECKPOINT)["optimizer_history"][-1]["num_updates"]
    assert values["options"].items() >= metadata.options.items()
    assert json.loads(gcn_nmt("info", DATA, "--json").out)["graphs"] == metadata.schema.graphs
    assert "without the optimizer's state" in gcn_nmt("info", exported).out
    assert "translation en-de" in gcn_nmt("info", DATA).out
    assert "annotation" in gcn_nmt("info", "builtin").out


def test_info_on_save_directory_asks_for_checkpoint(gcn_nmt):
    assert (
        "specify one of its checkpoints" in gcn_nmt("info", CHECKPOINT.parent, succeeds=False).err
    )
