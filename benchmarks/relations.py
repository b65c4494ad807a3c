"""Compare the training and inference speeds of `c_aggcn` with a plain PyTorch implementation's.

    python benchmarks/relations.py SEMEVAL_DATA_DIRECTORY CHECKPOINT

The baseline is aggcn_baseline.py. It runs in its own process, and its time includes neither the
reading of data nor a trainer. Both systems get parsed input.
"""

import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import (
    PLUGIN_FLAGS,
    PRECISIONS,
    describe_hardware,
    measure_alternately,
    measure_training_speed,
    print_ratios,
    run_command,
    select_metric,
    time_call,
)

from gcn_nmt import RelationExtractor
from gcn_nmt.formats.instances import read_instances
from gcn_nmt.runtime.process import tune_process

UPDATE_COUNT = 100
LOG_INTERVAL = 20


class Speeds(NamedTuple):
    """Examples per second."""

    training: float
    inference: float


def measure_baseline(data_directory: Path) -> Speeds:
    script = Path(__file__).with_name("aggcn_baseline.py")
    training, inference = run_command([sys.executable, script, data_directory]).split()
    return Speeds(float(training), float(inference))


def measure_c_aggcn(data_directory: Path, checkpoint: Path, precision: str) -> Speeds:
    """Train a new model on `data_directory`, and classify its test set with `checkpoint`."""
    flags = ["--task=relation_extraction", "--arch=c_aggcn", f"--precision={precision}"]
    command = ["fairseq-train", data_directory, *PLUGIN_FLAGS, *flags]
    training_speed = measure_training_speed(command, UPDATE_COUNT, LOG_INTERVAL)
    extractor = RelationExtractor.load(checkpoint, precision=precision)
    instances = list(read_instances(data_directory / "test.jsonl"))
    inference_seconds = time_call(lambda: list(extractor.extract(instances)))
    return Speeds(training_speed, len(instances) / inference_seconds)


def main(data_directory: Path, checkpoint: Path) -> None:
    print(describe_hardware())
    tune_process()  # as gcn-nmt extract does
    systems = {"plain PyTorch baseline": partial(measure_baseline, data_directory)}
    for precision in PRECISIONS:
        systems[f"c_aggcn, {precision}"] = partial(
            measure_c_aggcn, data_directory, checkpoint, precision
        )
    repetitions = measure_alternately(systems)
    for phase in Speeds._fields:
        print(phase)
        print_ratios(select_metric(repetitions, phase), "examples/s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
