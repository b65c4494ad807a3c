"""The speed comparison of gpu_check.py: our defaults against unmodified fairseq with `--fp16`."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from fairseq.data.indexed_dataset import MMapIndexedDataset
from fairseq_baseline import BASELINE_FLAGS, DECODING_FLAGS
from fairseq_launcher import build_launcher_command
from harness import (
    PLUGIN_FLAGS,
    Environment,
    GenerationSummary,
    build_update_flags,
    parse_generation_summaries,
    parse_training_speed,
    start_command,
    wait_for_command,
)

from gcn_nmt.data.directory import DatasetDirectory

_TIMEOUT_SECONDS = 180
_MAX_LENGTH_DEVIATION = 0.15
"""Decoding speeds are comparable if both mean lengths are within this fraction of the reference."""
_TRAINING_FLAGS = "--lr=0.002 --max-epoch=0 --disable-validation --save-interval=999".split()
# 400 updates are two epochs of Multi30k, after which the outputs have about their final length.
_GPU_FLAGS = ["--max-tokens=2048", "--warmup-updates=100", *build_update_flags(400, 50)]
_CPU_FLAGS = ["--max-tokens=128", "--warmup-updates=2", *build_update_flags(4, 2)]


class SystemProcesses(NamedTuple):
    """The deferred commands of one model."""

    training: subprocess.Popen
    decoding: subprocess.Popen


class SpeedComparison:
    """Trains one architecture and its baseline, and decodes with each, one command at a time.

    The constructor starts all four processes, which import fairseq and then wait. They thus take
    no time to start in `run`, and do not use the device before it.
    """

    def __init__(
        self,
        architecture: str,
        data_directory: Path,
        split: str,
        work_directory: Path,
        device: str,
        environment: Environment,
    ) -> None:
        """
        Args:
            architecture: One of `BASELINE_FLAGS`.
            data_directory: The translation data. It need not exist until `run`.
            split: The split to decode, with a beam of 5.
            work_directory: The directory for the checkpoints.
            device: `cuda`, or `cpu` for a few updates in fp32.
            environment: The environment of the commands.
        """
        self.architecture = architecture
        self.data_directory = data_directory
        self.split = split
        self.work_directory = work_directory / f"speed-{architecture}"
        self.environment = environment
        self.size_flags = _CPU_FLAGS if device == "cpu" else _GPU_FLAGS
        self.baseline_flag = "--cpu" if device == "cpu" else "--fp16"
        baseline_flags = BASELINE_FLAGS[architecture]
        self.systems = {
            "ours": self._start_system("ours", [f"--arch={architecture}"], PLUGIN_FLAGS),
            "baseline": self._start_system("baseline", baseline_flags, [self.baseline_flag]),
        }

    def run(self) -> None:
        """Run the commands, and print each speed and each ratio."""
        reference_length = self._compute_reference_length()
        training_speeds = {}
        summaries = {}
        for name, processes in self.systems.items():
            training_log = _run_deferred_command(processes.training)
            training_speeds[name] = parse_training_speed(training_log)
            self._report(f"{name} trains {training_speeds[name]:,.0f} target tokens/s")
            decoding_log = _run_deferred_command(processes.decoding)
            summaries[name] = parse_generation_summaries(decoding_log)
            cold, warm = summaries[name]
            self._report(
                f"{name} decodes {cold.sentences_per_second:,.0f} sentences/s in the first pass "
                f"and {warm.sentences_per_second:,.0f} in the second; "
                f"mean length {warm.mean_length:.1f} tokens, reference {reference_length:.1f}"
            )
        training_ratio = training_speeds["ours"] / training_speeds["baseline"]
        self._report(f"training is {training_ratio:.2f}x fairseq {self.baseline_flag}")
        self._report_decoding_ratios(summaries, reference_length)

    def close(self) -> None:
        """Kill the processes that have not run."""
        for processes in self.systems.values():
            for process in processes:
                process.kill()
                process.wait()

    def _start_system(
        self, name: str, model_flags: list[str], shared_flags: list[object]
    ) -> SystemProcesses:
        """Start the commands of one model. Both commands take `shared_flags`."""
        save_directory = self.work_directory / name
        training_command = [
            *build_launcher_command("train", "--deferred"),
            self.data_directory,
            *shared_flags,
            *model_flags,
            *_TRAINING_FLAGS,
            *self.size_flags,
            f"--save-dir={save_directory}",
        ]
        # The first pass includes the initialization of the CUDA libraries.
        decoding_command = [
            *build_launcher_command("generate", "--deferred", "--repetitions=2"),
            self.data_directory,
            *shared_flags,
            *DECODING_FLAGS,
            f"--path={save_directory / 'checkpoint_last.pt'}",
            f"--gen-subset={self.split}",
            "--max-tokens=8000",
            "--quiet",
        ]
        return SystemProcesses(
            start_command(training_command, self.environment),
            start_command(decoding_command, self.environment),
        )

    def _compute_reference_length(self) -> float:
        """Return the mean token count of the split's targets, including end-of-sentence."""
        prefix = DatasetDirectory.open(self.data_directory).get_token_prefix(self.split, side=1)
        dataset = MMapIndexedDataset(str(prefix))  # `sizes` is valid only while this object exists
        return float(dataset.sizes.mean())

    def _report_decoding_ratios(
        self, summaries: dict[str, list[GenerationSummary]], reference_length: float
    ) -> None:
        passes = zip(("first", "second"), summaries["ours"], summaries["baseline"], strict=True)
        for pass_name, ours, baseline in passes:
            ratio = ours.sentences_per_second / baseline.sentences_per_second
            message = f"decoding is {ratio:.2f}x fairseq {self.baseline_flag} ({pass_name} pass)"
            lengths = (ours.mean_length, baseline.mean_length)
            deviation = max(abs(length / reference_length - 1) for length in lengths)
            if deviation > _MAX_LENGTH_DEVIATION:
                message += f"; NOT COMPARABLE: a mean length is {deviation:.0%} off the reference"
            self._report(message)

    def _report(self, message: str) -> None:
        print(f"speed   {self.architecture}: {message}", flush=True)


def _run_deferred_command(process: subprocess.Popen) -> str:
    """Let a launcher's `--deferred` command start, and return its log."""
    process.stdin.write("start\n")
    return wait_for_command(process, include_stderr=True, timeout=_TIMEOUT_SECONDS)
