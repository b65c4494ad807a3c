"""Compare the training and decoding speeds of two installations of gcn-nmt.

    python benchmarks/releases.py BASELINE_BIN CANDIDATE_BIN DATA_DIRECTORY CHECKPOINT

Each BIN is an environment's `bin` directory. Both installations must be able to read the
translation data and the checkpoint, so create those with the older one. Both train the same model,
whatever their presets are, and decode the test set with the checkpoint and a beam of 5. The first
logging interval of each training run is a warm-up, and is excluded.
"""

import os
import re
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import (
    describe_hardware,
    measure_alternately,
    measure_generation_speed,
    parse_training_speed,
    print_ratios,
    run_command,
    run_training_trial,
    select_metric,
)

LOG_INTERVAL = 10
MODEL_FLAGS = """
    --arch gcn_birnn --base-encoder birnn --rnn-cell gru --encoder-embed-dim 256
    --encoder-hidden-size 384 --encoder-layers 2 --graph-layers syn,syn,sem,sem
    --graph-hidden-size 0 --graph-gates --graph-labels --graph-residual scaled --graph-gain 0
    --no-graph-norm --decoder gru --decoder-ffn-embed-dim 512 --dropout 0.3 --edge-dropout 0.2
    --label-smoothing 0.1 --lr 0.004 --warmup-updates 400 --weight-decay 0.3 --average-window 0.1
    --max-tokens 2048 --seed 1
""".split()
"""The `gcn_birnn` of release 0.5.0."""
CANDIDATE_FLAGS = "--source-factors none --graph-position output"
"""The values of later options that keep this model. Release 0.5.0 would refuse them."""
DECODING_FLAGS = "--beam=5 --max-len-a=2 --max-len-b=10 --max-tokens=8000".split()


class Measurement(NamedTuple):
    """One repetition of one installation."""

    parameter_count: int
    training_speed: float
    decoding_speed: float


class Installation:
    """An environment that has gcn-nmt, and runs its own commands with its own plugin."""

    def __init__(self, bin_directory: Path, model_flags: Sequence[str]) -> None:
        self.bin_directory = bin_directory.absolute()
        self.model_flags = model_flags
        self.environment = dict(os.environ)
        self.environment.pop("PYTHONPATH", None)  # it would shadow the installed packages
        self.environment["PATH"] = f"{self.bin_directory}{os.pathsep}{os.environ['PATH']}"
        self.plugin_directory = self._read_output("gcn-nmt", "plugin-dir")

    def describe(self) -> str:
        """Return the versions of gcn-nmt, Python and torch, and the plugin's path."""
        script = "import importlib.metadata as metadata; print(metadata.version('torch'))"
        release = self._read_output("gcn-nmt", "--version")
        python_version = self._read_output("python", "--version")
        torch_version = self._read_output("python", "-c", script)
        return f"{release}, {python_version}, torch {torch_version}, {self.plugin_directory}"

    def measure(self, args: Namespace) -> Measurement:
        """Train for `args.updates` on `args.data`, and decode with `args.checkpoint`."""
        shared_flags = [args.data, "--user-dir", self.plugin_directory]
        shared_flags += ["--precision", args.precision]
        training_command = [self.bin_directory / "fairseq-train", *shared_flags, *self.model_flags]
        log = run_training_trial(training_command, args.updates, LOG_INTERVAL, self.environment)
        training_speed = parse_training_speed(log)
        parameters = re.search(r"(?:model params|\| parameters): ([\d,]*\d)", log)[1]
        print(f"{self.bin_directory}, {parameters} parameters")
        print(f"  {training_speed:,.0f} target tokens/s", flush=True)

        decoding_command = [self.bin_directory / "fairseq-generate", *shared_flags]
        decoding_command += ["--path", args.checkpoint, *DECODING_FLAGS]
        decoding_speed = measure_generation_speed(decoding_command, self.environment)
        return Measurement(int(parameters.replace(",", "")), training_speed, decoding_speed)

    def _read_output(self, executable: str, *arguments: str) -> str:
        command = [self.bin_directory / executable, *arguments]
        return run_command(command, environment=self.environment).strip()


def parse_arguments() -> Namespace:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("baseline_bin", type=Path)
    parser.add_argument("candidate_bin", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--repetitions", type=int, default=4, help="default: %(default)s")
    parser.add_argument(
        "--updates", type=int, default=40, help="of each training run (default: %(default)s)"
    )
    parser.add_argument("--precision", choices=["auto", "bf16", "fp32"], default="auto")
    parser.add_argument("--flags", default="", help="additional training flags for both")
    parser.add_argument(
        "--candidate-flags",
        default=CANDIDATE_FLAGS,
        help="training flags that only the candidate has (default: %(default)s)",
    )
    args = parser.parse_args()
    if args.repetitions < 1:
        parser.error(f"--repetitions is {args.repetitions}; expected at least 1")
    if args.updates < 2 * LOG_INTERVAL:
        parser.error(f"--updates is {args.updates}; expected at least {2 * LOG_INTERVAL}")
    return args


def main() -> None:
    args = parse_arguments()
    baseline_flags = [*MODEL_FLAGS, *shlex.split(args.flags)]
    candidate_flags = [*baseline_flags, *shlex.split(args.candidate_flags)]
    installations = {
        "baseline": Installation(args.baseline_bin, baseline_flags),
        "candidate": Installation(args.candidate_bin, candidate_flags),
    }
    print(f"{describe_hardware()}; OMP_NUM_THREADS is {os.environ.get('OMP_NUM_THREADS', 'unset')}")
    systems = {}
    for name, installation in installations.items():
        print(f"{name}: {installation.describe()}", flush=True)
        systems[name] = partial(installation.measure, args)

    [first_repetition] = measure_alternately(systems, 1)
    baseline_count = first_repetition["baseline"].parameter_count
    candidate_count = first_repetition["candidate"].parameter_count
    if baseline_count != candidate_count:
        raise SystemExit(
            f"the models have {baseline_count:,} and {candidate_count:,} parameters; "
            "specify --flags or --candidate-flags that make them equal"
        )
    repetitions = [first_repetition, *measure_alternately(systems, args.repetitions - 1)]
    print("training")
    print_ratios(select_metric(repetitions, "training_speed"), "target tokens/s")
    print("decoding")
    print_ratios(select_metric(repetitions, "decoding_speed"), "sentences/s")


if __name__ == "__main__":
    main()
