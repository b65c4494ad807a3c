"""One run of a study: `fairseq-train`, then `fairseq-generate`."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from fairseq_plugins.study.processes import ChildProcesses
from fairseq_plugins.study.variants import Variant
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.errors import InputError
from gcn_nmt.io.atomic_write import write_atomically
from gcn_nmt.reports.training_records import LOG_FILE_NAME

_PLUGIN_DIRECTORY = Path(__file__).parents[1]


@dataclass(frozen=True)
class StudyRun:
    """A variant with one seed, which is evaluated on `split` of `dataset`."""

    variant: Variant
    seed: int
    dataset: DatasetDirectory
    split: str

    @property
    def directory(self) -> Path:
        return self.variant.directory / f"seed{self.seed}"

    @property
    def output_path(self) -> Path:
        """The output of `fairseq-generate`. It exists only if the run is finished."""
        return self.directory / f"{self.split}.out"

    @property
    def swapped_output_path(self) -> Path:
        """The output of the same model on random graphs."""
        swapped_directory = Path(f"{self.variant.directory}@swapped")  # no variant name has an @
        return swapped_directory / self.directory.name / self.output_path.name

    @property
    def checkpoint_path(self) -> Path:
        return self.directory / "checkpoint_best.pt"

    def write_missing_outputs(self, processes: ChildProcesses) -> None:
        """Start or resume training if the run is unfinished, and decode what is not decoded."""
        if not self.output_path.exists():
            sys.stderr.write(f"{self.directory}\n")
            self.directory.mkdir(exist_ok=True)
            flags = [*self.variant.training_flags, f"--seed={self.seed}"]
            flags += ["--save-dir", str(self.directory)]
            self._run_fairseq(processes, "train", flags, self.directory / LOG_FILE_NAME)
            self.swapped_output_path.unlink(missing_ok=True)
            self._generate_output(processes, self.output_path)
        overrides = self.variant.swap_overrides
        if overrides and not self.swapped_output_path.exists() and self.checkpoint_path.exists():
            self._generate_output(
                processes, self.swapped_output_path, "--model-overrides", repr(overrides)
            )

    def _generate_output(self, processes: ChildProcesses, path: Path, *extra_flags: str) -> None:
        flags = ["--path", str(self.checkpoint_path), "--gen-subset", self.split, *extra_flags]
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as temporary_path:
            self._run_fairseq(processes, "generate", flags, temporary_path)

    def _run_fairseq(
        self, processes: ChildProcesses, action: str, flags: list[str], stdout_path: Path
    ) -> None:
        """Run `fairseq-ACTION`, and append its standard output to `stdout_path`.

        Its standard error is left in `errors.log` if it fails, and is otherwise appended to
        `ACTION.log`. Both are in the directory of `stdout_path`.
        """
        name = f"fairseq-{action}"
        executable = shutil.which(name, path=Path(sys.executable).parent) or name
        command = [executable, str(self.dataset.path), "--task", self.dataset.schema.task]
        command += ["--user-dir", str(_PLUGIN_DIRECTORY), *flags]
        error_log = stdout_path.with_name("errors.log")
        with stdout_path.open("ab") as stdout, error_log.open("wb") as stderr:
            exit_status = processes.run_command(command, stdout, stderr)
        messages = error_log.read_bytes()
        if exit_status:
            last_line = messages.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(
                f"{name} ended with status {exit_status}; {error_log} ends: "
                + last_line.removeprefix("gcn-nmt: error: ")
            )
        if messages:
            with stdout_path.with_name(f"{action}.log").open("ab") as log:
                log.write(messages)
        error_log.unlink()
