"""Measure the time in which `gcn_birnn` reaches the dev BLEU of fairseq's `lstm` on Multi30k.

    python benchmarks/time_to_bleu.py CORPUS_DIRECTORY WORK_DIRECTORY

The baseline trains for 5 epochs in unmodified fairseq. Its time is that of the fastest of these,
multiplied by the number of its best epoch; its later epochs run under our bf16 autocast, which
saves half an hour. Our time is based on the median epoch. An epoch includes validation and saving.
Finished runs in WORK_DIRECTORY are reused. The whole benchmark takes about an hour.
"""

import gzip
import re
import sys
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import sacrebleu
from fairseq_baseline import LSTM_FLAGS, MULTI30K_PREFIXES, prepare_multi30k
from harness import (
    PLUGIN_FLAGS,
    Command,
    build_prepare_command,
    describe_hardware,
    parse_log_records,
    run_command,
)


class BaselineResult(NamedTuple):
    """The baseline's dev BLEU at its best epoch, and the training time up to that epoch."""

    bleu: float
    seconds: float


def train_once(run_directory: Path, log_name: str, flags: Command) -> str:
    """Train on `run_directory`/data with `flags`, unless the log exists, and return the log."""
    log_path = run_directory / f"{log_name}.log"
    if not log_path.exists():
        command = ["fairseq-train", run_directory / "data", *flags, "--log-format=json"]
        log_path.write_text(run_command([*command, "--save-dir", run_directory / "checkpoints"]))
    return log_path.read_text()


def parse_epoch_seconds(log: str) -> list[int]:
    """Return the duration of each epoch in `log` after the first."""
    timestamps = re.findall(r"^(.{19}) \| INFO \| train \|", log, re.MULTILINE)
    end_times = [datetime.fromisoformat(timestamp) for timestamp in timestamps]
    return [(end - start).seconds for start, end in pairwise(end_times)]


def compute_dev_bleu(
    corpus_directory: Path, run_directory: Path, checkpoint_name: str, *flags: str
) -> float:
    """Return a checkpoint's sacreBLEU with a beam of 5, against the raw references."""
    checkpoint = run_directory / "checkpoints" / checkpoint_name
    command = ["fairseq-generate", run_directory / "data", *PLUGIN_FLAGS, "--gen-subset=valid"]
    output = run_command([*command, "--path", checkpoint, *flags])
    hypotheses_by_id = dict(re.findall(r"^D-(\d+)\t\S+\t(.*)", output, re.MULTILINE))
    with gzip.open(corpus_directory / "val.de.gz", "rt", encoding="utf-8") as file:
        references = [line.rstrip("\n") for line in file]
    hypotheses = [hypotheses_by_id[str(index)] for index in range(len(references))]
    return sacrebleu.corpus_bleu(hypotheses, [references]).score


def measure_baseline(corpus_directory: Path, run_directory: Path) -> BaselineResult:
    """Prepare, train and score fairseq's `lstm` in `run_directory`."""
    if not (run_directory / "data").exists():
        prepare_multi30k(corpus_directory, run_directory)
    unmodified_log = train_once(run_directory, "unmodified", [*LSTM_FLAGS, "--max-epoch=5"])
    bf16_log = train_once(run_directory, "train", [*LSTM_FLAGS, *PLUGIN_FLAGS, "--precision=bf16"])
    validations = parse_log_records(unmodified_log + bf16_log, "valid")
    best_epoch = min(validations, key=lambda record: record["valid_loss"])["epoch"]
    bleu = compute_dev_bleu(
        corpus_directory, run_directory, "checkpoint_best.pt", "--remove-bpe=sentencepiece"
    )
    seconds = best_epoch * min(parse_epoch_seconds(unmodified_log))
    print(f"fairseq lstm: {bleu:.2f} at its best epoch, {best_epoch:.0f}, after {seconds:.0f} s")
    return BaselineResult(bleu, seconds)


def measure_gcn_birnn(
    corpus_directory: Path, run_directory: Path, baseline: BaselineResult
) -> None:
    """Prepare and train `gcn_birnn`, and print each epoch's BLEU until it reaches `baseline`."""
    if not (run_directory / "data").exists():
        prefixes = {split: corpus_directory / name for split, name in MULTI30K_PREFIXES.items()}
        run_command(build_prepare_command(prefixes, run_directory / "data"))
    flags = [*PLUGIN_FLAGS, "--arch=gcn_birnn", "--keep-last-epochs=-1"]
    log = train_once(run_directory, "train", flags)
    epoch_seconds = median(parse_epoch_seconds(log))
    epoch_count = len(parse_log_records(log, "train"))
    for epoch in range(1, epoch_count + 1):
        bleu = compute_dev_bleu(corpus_directory, run_directory, f"checkpoint{epoch}.pt")
        seconds = epoch * epoch_seconds
        fraction = seconds / baseline.seconds
        print(
            f"gcn_birnn: {bleu:.2f} at epoch {epoch}, after {seconds:.0f} s, "
            f"{fraction:.2f} of the baseline's time"
        )
        if bleu >= baseline.bleu:
            return
    print("gcn_birnn did not reach the baseline's BLEU")


def main(corpus_directory: Path, work_directory: Path) -> None:
    print(describe_hardware())
    baseline = measure_baseline(corpus_directory, work_directory / "baseline")
    measure_gcn_birnn(corpus_directory, work_directory / "gcn_birnn", baseline)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
