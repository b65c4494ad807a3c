import json
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.reports.training_records import (
    TrainingRecord,
    parse_training_log,
    read_training_record,
)

MODEL = Path(__file__).parents[2] / "fixtures" / "release_0_5_0" / "models" / "gcn_transformer"
PREFIX = "2027-01-08 09:47:55 | INFO | train | "


def format_summary(log_format, split, values):
    if log_format == "json":
        entries = {f"{split}_{name}": str(value) for name, value in values.items()}
        return PREFIX + json.dumps({"epoch": 1, **entries})
    subset = ["valid on 'valid' subset"] if split == "valid" else []
    entries = [f"{name} {value}" for name, value in values.items()]
    return PREFIX + " | ".join(["epoch 001", *subset, *entries])


def format_log(log_format, curve):
    lines = [PREFIX + "num. shared model params: 5,471 (num. trained: 12)"]
    for update, value in curve.items():
        validation = {"loss": 0, "f1": value, "num_updates": update, "best_f1": 0}
        lines.append(format_summary(log_format, "valid", validation))
        training = {"loss": -value, "num_updates": update, "train_wall": 1, "wall": 2 * update}
        lines.append(format_summary(log_format, "train", training))
    return lines


@pytest.mark.parametrize("log_format", ["simple", "json"])
@given(curve=st.dictionaries(st.integers(1, 10**6), st.floats(0, 100), min_size=1))
def test_log_round_trips(log_format, curve):
    losses = {update: -value for update, value in curve.items()}
    curves = {"training loss": losses, "validation f1": curve}
    expected = TrainingRecord(5471, 2 * max(curve), curves)
    assert parse_training_log(format_log(log_format, curve)) == expected


@given(st.sampled_from(["simple", "json"]), st.integers(0, 500), st.integers(0, 30), st.text())
def test_damaged_log_is_parsed_without_an_error(log_format, start, length, insertion):
    text = "\n".join(format_log(log_format, {10: 1.5, 20: float("nan"), 30: 2.5}))
    damaged_text = text[:start] + insertion + text[start + length :]
    assert parse_training_log(damaged_text.splitlines()).curves["validation f1"][30] == 2.5


def test_log_with_bom_and_crlf_keeps_the_values_of_the_resumed_run(tmp_path):
    lines = format_log("simple", {10: 1, 20: 2}) + format_log("simple", {20: 3})[1:]
    (tmp_path / "train.log").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    record = read_training_record(tmp_path)
    assert record.parameter_count == 5471
    assert record.curves["validation f1"] == {10: 1, 20: 3}


def test_checkpoint_supplies_what_the_log_lacks(tmp_path, caplog):
    path = Path(shutil.copy(MODEL / "checkpoint_last.pt", tmp_path))
    model = read_checkpoint(path).build_model(torch.device("cpu"))
    record = read_training_record(tmp_path)
    assert record.parameter_count == sum(weight.numel() for weight in model.parameters())
    assert record.seconds > 0

    path.unlink()
    path.write_text("damaged")
    assert read_training_record(tmp_path) == TrainingRecord()
    assert "is damaged" in caplog.text
