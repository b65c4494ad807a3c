from pathlib import Path

import pytest
import torch

from gcn_nmt import InputError
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.checkpoints.export import export_checkpoints
from gcn_nmt.checkpoints.metadata import FORMAT_VERSION, CheckpointMetadata
from gcn_nmt.checkpoints.quantized import write_quantized
from gcn_nmt.checkpoints.state import read_state
from gcn_nmt.data.schema import Schema

FIXTURES = Path(__file__).parents[1] / "fixtures"
SCHEMA = Schema("annotation", b"\xff\x00tokenizer", {"syn": ["root"]})
METADATA = CheckpointMetadata(SCHEMA, {"dropout": 0})


def test_quantized_file_is_int8_and_close(tmp_path):
    path = tmp_path / "model.safetensors"
    matrix = torch.randn(400, 400) * torch.rand(400, 1)
    matrix[0] = 0
    vector = torch.randn(9)
    write_quantized(METADATA, {"matrix": matrix, "vector": vector}, path)
    assert path.stat().st_size < 1.05 * matrix.numel()
    actual = read_checkpoint(path)
    assert actual.metadata == METADATA
    assert actual.weights["vector"].equal(vector)
    errors = (actual.weights["matrix"] - matrix).abs()
    assert (errors <= matrix.abs().amax(1, keepdim=True) / 253).all()


def test_export_averages_checkpoints_of_different_formats(tmp_path):
    old_path = FIXTURES / "format1" / "checkpoint_last.pt"
    export_checkpoints([old_path], tmp_path / "new.pt")
    export_checkpoints([tmp_path / "new.pt", old_path], tmp_path / "mean.pt")
    state = read_state(tmp_path / "mean.pt")
    assert state["task_state"]["gcn_nmt"]["format_version"] == FORMAT_VERSION
    old_weights = read_state(old_path)["model"]
    expected = old_weights["network.encoder.graph_layers.0.loop_bias"]
    assert state["model"]["network.encoder.graph_stack.layers.0.loop_bias"].equal(expected)


def test_pickled_callable_is_refused_and_does_not_run(run, tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path = tmp_path / "model.pt"
    torch.save({"model": Payload()}, path)
    with pytest.raises(InputError, match="refused"):
        read_checkpoint(path)
    process = run("fairseq-generate", FIXTURES / "format1" / "data", "--path", path, succeeds=False)
    assert "refused" in process.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["model.pt", "model.safetensors"])
def test_truncated_file_is_clear_error(tmp_path, name):
    path = tmp_path / name
    torch.save({"model": torch.zeros(999)}, path)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(InputError, match="damaged"):
        read_checkpoint(path)


@pytest.mark.parametrize("change", [{"format_version": 99}, {"options": {"new_option": 1}}])
def test_later_format_or_option_is_refused(change):
    with pytest.raises(InputError, match="later release"):
        CheckpointMetadata.from_dict(METADATA.to_dict() | change)
