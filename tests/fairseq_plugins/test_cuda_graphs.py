"""`--cuda-graphs`, as far as a CPU runs it. `benchmarks/gpu_step.py` checks the replay."""

import pytest
from torch.testing import assert_close

from gcn_nmt import InputError
from gcn_nmt.checkpoints.state import read_state


def test_padded_batches_train_the_same_weights(train_in_process, tiny, tmp_path):
    flags = [*tiny, "--dropout=0", "--edge-dropout=0", "--max-update=3", "--num-workers=0"]
    flags += ["--optimizer=sgd", "--disable-validation"]
    train_in_process(*flags, "--save-dir", tmp_path / "plain")
    train_in_process(*flags, "--save-dir", tmp_path / "padded", "--cuda-graphs")
    states = [read_state(tmp_path / name / "checkpoint_last.pt") for name in ("plain", "padded")]
    assert_close(states[0]["model"], states[1]["model"])


def test_loss_scaler_is_refused(parse_flags):
    with pytest.raises(InputError, match="--cuda-graphs needs"):
        parse_flags("--arch=gcn_birnn", "--cuda-graphs", "--fp16")
