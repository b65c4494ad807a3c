"""The size, duration and learning curves of a run, from its `--save-dir`."""

__lazy_modules__ = ["gcn_nmt.checkpoints.state"]

import json
import logging
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gcn_nmt.checkpoints.state import read_state
from gcn_nmt.errors import InputError

logger = logging.getLogger(__name__)

LOG_FILE_NAME = "train.log"
CHECKPOINT_FILE_NAME = "checkpoint_last.pt"
TRAINING_LOSS = "training loss"

# The time, level and logger, which `--log-file` omits.
_LOG_PREFIX = re.compile(r"[\d :,-]+ \| INFO \| [\w.]+ \| ")
_PARAMETER_COUNT = re.compile(r"(?:parameters|num\. shared model params): (\d[\d,]*)")
_EPOCH_SUMMARY = re.compile(r"epoch \d+ \| (?:valid on '(?P<split>\w+)' subset \| )?(?P<values>.*)")
_SPLITS = ("train", "valid")

type Curve = Mapping[int, float]
"""A value by the number of updates."""
type _Statistics = dict[str, float]


@dataclass(frozen=True)
class TrainingRecord:
    """What is known of one run.

    Attributes:
        parameter_count: The number of parameters, including frozen ones.
        seconds: The wall time of training and validation, summed over resumptions.
        curves: The training loss and the validation metric, by their names.
    """

    parameter_count: int | None = None
    seconds: float | None = None
    curves: Mapping[str, Curve] = field(default_factory=dict)


def read_save_directories(directories: Iterable[Path]) -> list[TrainingRecord]:
    """Read each of `directories`, which must have a log or a last checkpoint."""
    records = []
    for directory in directories:
        record = read_training_record(directory)
        if record == TrainingRecord():
            raise InputError(
                f"--save-dirs: {directory} has no {CHECKPOINT_FILE_NAME} or {LOG_FILE_NAME} of "
                "fairseq-train; specify the --save-dir of a run"
            )
        records.append(record)
    return records


def read_training_record(directory: Path) -> TrainingRecord:
    """Read the log in `directory`, and for what that lacks, the last checkpoint."""
    record = TrainingRecord()
    log_path = directory / LOG_FILE_NAME
    if log_path.is_file():
        with log_path.open(encoding="utf-8-sig", errors="replace") as file:
            record = parse_training_log(file)
    checkpoint_path = directory / CHECKPOINT_FILE_NAME
    if None in (record.parameter_count, record.seconds) and checkpoint_path.is_file():
        try:
            return _complete_from_checkpoint(record, checkpoint_path)
        except InputError as error:
            logger.warning(f"the report omits the size or the duration of a run: {error}")
    return record


def parse_training_log(lines: Iterable[str]) -> TrainingRecord:
    """Parse the `lines` that `fairseq-train` logs with `--log-format simple` or `json`."""
    parameter_count = None
    history: dict[str, dict[int, _Statistics]] = {split: {} for split in _SPLITS}
    for line in lines:
        prefix = _LOG_PREFIX.match(line)
        message = line[prefix.end() if prefix else 0 :].strip()
        if match := _PARAMETER_COUNT.match(message):
            parameter_count = int(match[1].replace(",", ""))
        statistics = _parse_statistics(message)
        for split in _SPLITS:
            if f"{split}_num_updates" in statistics:
                # A resumed run repeats the updates after its checkpoint.
                history[split][int(statistics[f"{split}_num_updates"])] = statistics

    curves = {TRAINING_LOSS: _select_curve(history["train"], "train_loss")}
    validation_names = {name for statistics in history["valid"].values() for name in statistics}
    for name in sorted(validation_names):
        if name.startswith("valid_best_"):
            metric = name.removeprefix("valid_best_")
            curves[f"validation {metric}"] = _select_curve(history["valid"], f"valid_{metric}")
    seconds = max(_select_curve(history["train"], "train_wall").values(), default=None)
    return TrainingRecord(
        parameter_count, seconds, {name: curve for name, curve in curves.items() if curve}
    )


def _parse_statistics(message: str) -> _Statistics:
    """Return the finite numbers in an epoch's or a validation's summary, by `SPLIT_NAME`."""
    values = {}
    if message.startswith('{"epoch"'):
        try:
            values = json.loads(message)
        except (RecursionError, ValueError):  # a killed process leaves a partial line
            return {}
    elif match := _EPOCH_SUMMARY.match(message):
        for entry in match["values"].split(" | "):
            name, _, value = entry.partition(" ")
            values[f"{match['split'] or 'train'}_{name}"] = value
    statistics = {}
    for name, value in values.items():
        try:
            number = float(value)
        except (OverflowError, TypeError, ValueError):
            continue
        if math.isfinite(number):
            statistics[name] = number
    return statistics


def _select_curve(history: Mapping[int, _Statistics], name: str) -> Curve:
    return {update: history[update][name] for update in sorted(history) if name in history[update]}


def _complete_from_checkpoint(record: TrainingRecord, path: Path) -> TrainingRecord:
    state = read_state(path)
    if not isinstance(state, dict) or "model" not in state:
        raise InputError(f"{path} is not a checkpoint of fairseq-train")
    if record.parameter_count is None:
        # Tied weights are stored once, under several names.
        sizes = {weight.data_ptr(): weight.numel() for weight in state["model"].values()}
        record = replace(record, parameter_count=sum(sizes.values()))
    if record.seconds is None:
        record = replace(record, seconds=state.get("extra_state", {}).get("previous_training_time"))
    return record
