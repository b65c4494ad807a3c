"""Check every task on a CUDA device, and then compare our speed with unmodified fairseq's.

    python benchmarks/gpu_check.py [cpu] [--data DIRECTORY] [--only PATTERN]

The functional checks (gpu_functional.py) run concurrently, and print their results as they finish.
The speed comparisons (gpu_speed.py) follow on the idle device. With `cpu`, the same steps run at
minimal sizes on the processor, which tests only this script.
"""

import os
import re
import sys
import time
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from fairseq_baseline import BASELINE_FLAGS
from gpu_functional import PREPARE, Check, CheckFailed, CheckSkipped, FunctionalChecks
from gpu_speed import SpeedComparison
from harness import CommandError, describe_hardware

_MAX_ERROR_CHARACTERS = 1500


class CheckRunner:
    """Runs checks, prints each result, and collects the names of those that failed."""

    def __init__(self) -> None:
        self.start_time = time.perf_counter()
        self.failed_names: list[str] = []

    def run_concurrently(self, checks: Sequence[Check]) -> None:
        """Run each of `checks` in its own thread, as soon as its prerequisite has finished."""
        futures: dict[str, Future[bool]] = {}
        with ThreadPoolExecutor(max(len(checks), 1)) as pool:
            for check in checks:
                prerequisite = futures.get(check.prerequisite)
                futures[check.name] = pool.submit(self.run_check, check, prerequisite)

    def run_check(self, check: Check, prerequisite: Future[bool] | None = None) -> bool:
        """Run `check` after `prerequisite`, and return whether it ran to its end."""
        try:
            if prerequisite is not None and not prerequisite.result():
                raise CheckSkipped(f"needs the files of {check.prerequisite!r}")
            self._print_result("ok", check.name, check.run() or "")
        except CheckSkipped as reason:
            self._print_result("skipped", check.name, str(reason))
            return False
        except Exception as error:  # the other checks continue
            is_described = isinstance(error, CheckFailed | CommandError)
            details = str(error) if is_described else traceback.format_exc()
            self.failed_names.append(check.name)
            self._print_result("FAILED", check.name, details[-_MAX_ERROR_CHARACTERS:])
            return isinstance(error, CheckFailed)
        return True

    def _print_result(self, status: str, name: str, details: str) -> None:
        elapsed_seconds = time.perf_counter() - self.start_time
        line = f"{status:8}{name:32}{elapsed_seconds:4.0f} s  {details}".rstrip()
        print(line + "\n", end="", flush=True)  # one write, so that threads do not mix their lines


def select_checks(checks: Sequence[Check], pattern: str, required_names: set[str]) -> list[Check]:
    """Return the checks that match `pattern` or are in `required_names`, with prerequisites."""
    selected_names = set(required_names)
    for check in reversed(checks):
        if check.name in selected_names or re.search(pattern, check.name):
            selected_names.add(check.name)
            if check.prerequisite:
                selected_names.add(check.prerequisite)
    return [check for check in checks if check.name in selected_names]


def list_gpu_ids() -> list[str]:
    """Return the visible GPUs, as values for `CUDA_VISIBLE_DEVICES`."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return os.environ["CUDA_VISIBLE_DEVICES"].split(",")
    return [str(index) for index in range(torch.cuda.device_count())]


def run_checks(args: Namespace, work_directory: Path) -> list[str]:
    """Run the checks that `args` selects, and return the names of those that failed."""
    runner = CheckRunner()
    gpu_ids = list_gpu_ids() if args.device == "cuda" else []
    # fairseq would otherwise train on every GPU.
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ",".join(gpu_ids[:1])}
    functional_checks = FunctionalChecks(work_directory, args.device, environment, gpu_ids)
    speed_data = args.data or functional_checks.data_directory
    # The synthetic test set is a single batch, which is too short to time on a GPU.
    split = "train" if args.device == "cuda" and not args.data else "test"

    with ExitStack() as stack:
        speed_checks = []
        for architecture in BASELINE_FLAGS:
            name = f"speed {architecture}"
            if re.search(args.only, name):
                comparison = SpeedComparison(
                    architecture, speed_data, split, work_directory, args.device, environment
                )
                stack.enter_context(closing(comparison))
                speed_checks.append(Check(name, comparison.run))
        required_names = {PREPARE} if speed_checks and not args.data else set()
        checks = select_checks(functional_checks.list_checks(), args.only, required_names)
        runner.run_concurrently(checks)
        for check in speed_checks:
            runner.run_check(check)
    return runner.failed_names


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("device", nargs="?", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIRECTORY",
        help="a translation data directory for the speed comparisons (default: synthetic data)",
    )
    parser.add_argument(
        "--only",
        default="",
        metavar="PATTERN",
        help="run the checks whose names match this regular expression, such as ^speed",
    )
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        sys.exit("this machine has no CUDA device; specify cpu to test only this script")

    device_name = torch.cuda.get_device_name() if args.device == "cuda" else "no GPU"
    print(f"{describe_hardware()}, {device_name}", flush=True)
    torch.set_num_threads(1)  # the commands occupy the other cores
    with TemporaryDirectory() as work_directory:
        failed_names = run_checks(args, Path(work_directory))
    if failed_names:
        sys.exit(f"failed: {', '.join(failed_names)}")


if __name__ == "__main__":
    main()
