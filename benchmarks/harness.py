"""Run and time commands, read fairseq's logs, and report speed ratios, for every benchmark."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import harmonic_mean
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil
import torch

from gcn_nmt.runtime.precision import has_bf16

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
PLUGIN_FLAGS = ["--user-dir", REPOSITORY_ROOT / "fairseq_plugins"]
PRECISIONS = ["fp32", "bf16"] if has_bf16(torch.device("cpu")) else ["fp32"]

_MEMORY_POLL_SECONDS = 0.1
_GENERATION_SUMMARY = re.compile(
    r"Translated ([\d,]+) sentences \(([\d,]+) tokens\) in \S+ \(([\d.]+) sentences/s"
)

type Command = Sequence[object]
type Environment = Mapping[str, str]


class CommandError(Exception):
    """A command failed or timed out. The message contains its standard error."""


class ResourceUsage(NamedTuple):
    """The wall-clock time and the memory of a command."""

    seconds: float
    peak_gigabytes: float
    """The peak sum of the resident sets of its processes, which counts shared pages in each."""


class GenerationSummary(NamedTuple):
    """The figures that `fairseq-generate` logs at its end."""

    sentences_per_second: float
    """Excludes the loading of the model and the data."""
    mean_length: float
    """The mean number of tokens in an output, including the end-of-sentence token."""


def start_command(command: Command, environment: Environment | None = None) -> subprocess.Popen:
    """Start `command`, with its standard input open until `wait_for_command` is called."""
    return subprocess.Popen(
        [str(argument) for argument in command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=environment,
    )


def wait_for_command(
    process: subprocess.Popen, include_stderr: bool = False, timeout: float | None = None
) -> str:
    """Close the standard input of `process`, wait for its exit, and return its standard output.

    Args:
        process: A result of `start_command`.
        include_stderr: Whether to append the standard error to the result.
        timeout: The seconds after which the process and its children are killed.
    """
    command_line = " ".join(process.args)
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        for child in psutil.Process(process.pid).children(recursive=True):
            child.kill()
        process.kill()
        _, stderr = process.communicate()
        raise CommandError(f"{command_line} timed out after {timeout} s:\n{stderr}") from None
    if process.returncode:
        raise CommandError(f"{command_line} exited with status {process.returncode}:\n{stderr}")
    return stdout + stderr if include_stderr else stdout


def run_command(
    command: Command,
    include_stderr: bool = False,
    environment: Environment | None = None,
    timeout: float | None = None,
) -> str:
    """Run `command` in `environment`, and return its output as `wait_for_command` does."""
    return wait_for_command(start_command(command, environment), include_stderr, timeout)


def measure_command(command: Command) -> ResourceUsage:
    """Run `command` with its output discarded, and measure it from its start to its exit."""
    arguments = [str(argument) for argument in command]
    peak_bytes = 0
    start_time = time.perf_counter()
    with TemporaryFile() as stderr:
        process = psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=stderr)
        while process.poll() is None:
            with suppress(psutil.Error):  # the wait timed out, or a process has exited
                process_tree = [process, *process.children(recursive=True)]
                resident_bytes = sum(member.memory_info().rss for member in process_tree)
                peak_bytes = max(peak_bytes, resident_bytes)
                process.wait(_MEMORY_POLL_SECONDS)
        if process.returncode:
            stderr.seek(0)
            raise CommandError(f"{' '.join(arguments)} failed:\n{stderr.read().decode()}")
    return ResourceUsage(time.perf_counter() - start_time, peak_bytes / 1e9)


def time_call(function: Callable[[], object]) -> float:
    """Call `function`, and return the elapsed seconds."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    """Write `lines` to `path`, and return `path`."""
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def build_prepare_command(prefixes: Mapping[str, Path], output_directory: Path) -> list[object]:
    """Return the command that prepares English-German data from the file prefix of each split."""
    command = ["gcn-nmt", "prepare", "translation", "-s=en", "-t=de"]
    prefix_flags = [f"--{split}pref={prefix}" for split, prefix in prefixes.items()]
    return [*command, *prefix_flags, "--destdir", output_directory]


def build_update_flags(update_count: int, log_interval: int) -> list[str]:
    """Return the flags that end training after `update_count` updates, and log it as JSON."""
    return [f"--max-update={update_count}", f"--log-interval={log_interval}", "--log-format=json"]


def parse_log_records(log: str, tag: str) -> list[dict[str, float]]:
    """Return the records that `--log-format json` wrote to `log` under `tag`, such as `valid`."""
    records = []
    for line in re.findall(rf"\| {tag} \| (\{{.*\}})", log):
        record = json.loads(line)
        records.append({name: float(value) for name, value in record.items() if value is not None})
    return records


def parse_training_speed(log: str) -> float:
    """Return the training `log`'s mean targets per second, without the first (warm-up) interval."""
    records = parse_log_records(log, "train_inner")
    return harmonic_mean(record["wps"] for record in records[1:])


def parse_generation_summaries(log: str) -> list[GenerationSummary]:
    """Return the summary of each run of `fairseq-generate` in `log`."""
    summaries = []
    for sentences, tokens, speed in _GENERATION_SUMMARY.findall(log):
        sentence_count = int(sentences.replace(",", ""))
        token_count = int(tokens.replace(",", ""))
        summaries.append(GenerationSummary(float(speed), token_count / sentence_count))
    return summaries


def run_training_trial(
    command: Command, update_count: int, log_interval: int, environment: Environment | None = None
) -> str:
    """Run a `fairseq-train` `command` without validation or checkpoints, and return its log."""
    update_flags = build_update_flags(update_count, log_interval)
    trial_command = [*command, "--no-save", "--disable-validation", *update_flags]
    return run_command(trial_command, environment=environment)


def measure_training_speed(command: Command, update_count: int, log_interval: int) -> float:
    """Return the targets per second of `run_training_trial`."""
    return parse_training_speed(run_training_trial(command, update_count, log_interval))


def measure_generation_speed(command: Command, environment: Environment | None = None) -> float:
    """Run a `fairseq-generate` `command`, print its summary, and return its sentences/s."""
    log = run_command([*command, "--quiet"], include_stderr=True, environment=environment)
    [(speed, mean_length)] = parse_generation_summaries(log)
    print(f"  {speed:,.1f} sentences/s, mean length {mean_length:.2f} tokens", flush=True)
    return speed


def measure_alternately[Result](
    systems: Mapping[str, Callable[[], Result]], repetition_count: int = 2
) -> list[dict[str, Result]]:
    """Measure every system in each repetition, so that a transient load affects all of them."""
    repetitions = []
    for _ in range(repetition_count):
        repetitions.append({name: measure() for name, measure in systems.items()})
    return repetitions


def select_metric(
    repetitions: Sequence[Mapping[str, tuple]], field_name: str
) -> list[dict[str, float]]:
    """Return `repetitions` with each system's named tuple replaced by its `field_name`."""
    selected = []
    for results in repetitions:
        selected.append({name: getattr(result, field_name) for name, result in results.items()})
    return selected


def print_ratios(repetitions: Sequence[Mapping[str, float]], unit: str) -> None:
    """Print each system's mean speed in `unit`, and its ratio to the first system, the baseline."""
    baseline = next(iter(repetitions[0]))
    baseline_speed = harmonic_mean(speeds[baseline] for speeds in repetitions)
    for name in repetitions[0]:
        speed = harmonic_mean(speeds[name] for speeds in repetitions)
        ratio = speed / baseline_speed
        ratios = ", ".join(f"{speeds[name] / speeds[baseline]:.2f}" for speeds in repetitions)
        print(f"{name:28}{speed:8,.0f} {unit} {ratio:5.2f}x (by repetition: {ratios})", flush=True)


def describe_hardware() -> str:
    """Return the processor's name, its core count and bf16 support, and torch's version."""
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor_name = match[1] if match else "unnamed processor"
    core_count = len(os.sched_getaffinity(0))
    bf16_support = "with bf16" if "bf16" in PRECISIONS else "no bf16"
    return f"{processor_name}, {core_count} cores, {bf16_support}, torch {torch.__version__}"
