"""The summary and the translations in the training log, and the defaults in `--help`."""

import re

import pytest
from fairseq import options

from gcn_nmt.checkpoints.checkpoint import read_checkpoint


def test_log_opens_with_short_summary(trained):
    log = (trained / "log").read_text()
    summary = dict(re.findall(r"fairseq_cli\.train \| (\w+): (.*)", log)[:6])
    assert list(summary) == ["data", "model", "graphs", "parameters", "device", "recipe"]
    assert "train 2,000 pairs" in summary["data"]
    assert "--lr 0.01 " in summary["recipe"]
    model = read_checkpoint(trained / "checkpoint_last.pt").build_model("cpu")
    parameter_count = sum(parameter.numel() for parameter in model.parameters())
    assert summary["parameters"].startswith(f"{parameter_count:,},")
    assert max(map(len, log.splitlines())) < 600


def test_each_validation_logs_first_translations(trained, toy):
    log = (trained / "log").read_text()
    expected = (toy / "valid.reference.txt").read_text().splitlines()[:3]
    assert re.findall(r"reference \d: (.*)", log) == expected * log.count("| valid |")
    assert re.findall(r"hypothesis \d: (.*)", log)[-3:] == expected


@pytest.mark.parametrize("architecture", ["gcn_transformer", "gcn_birnn_wmt16"])
def test_help_gives_defaults_that_run_uses(architecture, toy, parse_flags, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")
    with pytest.raises(SystemExit):
        options.parse_args_and_arch(
            options.get_training_parser(), [str(toy), "--arch", architecture, "--help"]
        )
    entries = re.split(r"\n  (?=--)", capsys.readouterr().out)[1:]
    defaults = {}
    for entry in entries:
        if match := re.search(r"\(default: (.*)\)", entry):
            defaults[re.match(r"--([\w-]+)", entry)[1].replace("-", "_")] = match[1]
    args = parse_flags("--arch", architecture, data=toy)
    for name in ("max_epoch", "dropout", "graph_layers", "warmup_updates", "optimizer"):
        assert defaults[name] == str(getattr(args, name))
    assert defaults["lr"] == str(args.lr[0])
    assert defaults["graph_gates"] == "on"  # no preset sets it
