"""What a checkpoint records about the run that wrote it, and which checkpoint a run loads."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gcn_nmt.checkpoints.hub import locate_checkpoint
from gcn_nmt.checkpoints.metadata import METADATA_KEY, CheckpointMetadata
from gcn_nmt.checkpoints.state import read_state
from gcn_nmt.errors import InputError

EXPLICIT_NAMES_KEY = "gcn_nmt_explicit"
"""The attribute of a run's parsed flags that lists those which the user specified."""
DATA_FINGERPRINT_KEY = "gcn_nmt_data"
"""The key in fairseq's extra state of the checksums of the training and validation files."""
RESET_NAMES = ("reset_optimizer", "reset_lr_scheduler", "reset_dataloader", "reset_meters")
_DEFAULT_RESTORE_FILE = "checkpoint_last.pt"


@dataclass(frozen=True)
class StoredRun:
    """A checkpoint without its tensors.

    Attributes:
        settings: The value of every flag of `fairseq-train`, by its name in Python.
        task_state: What the task's `state_dict` returned.
        data_fingerprint: The checksum of each data file. Releases before 0.6.0 store none.
        optimizer_history: fairseq's last entry, or None if the optimizer's state is not stored.
    """

    settings: Mapping[str, Any]
    task_state: dict[str, Any]
    data_fingerprint: Mapping[str, int] | None
    optimizer_history: Mapping[str, Any] | None

    def read_model_metadata(self) -> CheckpointMetadata | None:
        """Return the metadata, or None if the model is not one of ours."""
        if METADATA_KEY not in self.task_state:
            return None
        metadata = CheckpointMetadata.from_dict(self.task_state[METADATA_KEY])
        return metadata if metadata.options else None


class StartCheckpoint(NamedTuple):
    """The checkpoint that `fairseq-train` loads, and the flag that selects it."""

    path: Path
    flag: str

    @property
    def is_fine_tuning(self) -> bool:
        """Whether only the weights are loaded."""
        return self.flag == "--finetune-from-model"


_runs_by_file: dict[tuple[int, ...], StoredRun] = {}


def read_stored_run(path: Path) -> StoredRun:
    """Read the checkpoint at `path`. A process verifies and reads each file only once."""
    identity = _get_file_identity(path)
    if identity not in _runs_by_file:
        state = read_state(path)
        if not isinstance(state, dict) or "model" not in state:
            raise InputError(f"{path} is not a checkpoint of fairseq-train; specify one")
        args = (state.get("cfg") or {}).get("model")
        has_optimizer = "last_optimizer_state" in state
        _runs_by_file[identity] = StoredRun(
            settings=vars(args) if isinstance(args, Namespace) else {},
            task_state=state.get("task_state", {}),
            data_fingerprint=state.get("extra_state", {}).get(DATA_FINGERPRINT_KEY),
            optimizer_history=state["optimizer_history"][-1] if has_optimizer else None,
        )
    return _runs_by_file[identity]


def is_verified(path: Path) -> bool:
    """Return whether `read_stored_run` has verified the current content of `path`."""
    return path.is_file() and _get_file_identity(path) in _runs_by_file


def find_start_checkpoint(settings: Mapping[str, Any]) -> StartCheckpoint | None:
    """Return the checkpoint that fairseq loads for its checkpoint flags `settings`, or None.

    Raises:
        InputError: The flags conflict, or the file that they select does not exist.
    """
    suffix = settings["checkpoint_suffix"]
    restores_file = settings["restore_file"] != _DEFAULT_RESTORE_FILE
    has_reset = any(settings[name] for name in RESET_NAMES)
    if settings["finetune_from_model"] and (restores_file or has_reset):
        raise InputError(
            "--finetune-from-model loads only the weights; remove --restore-file and --reset-*"
        )
    last_path = Path(settings["save_dir"], f"checkpoint_last{suffix}.pt")
    if restores_file:
        restore_file = settings["restore_file"].replace(".pt", f"{suffix}.pt")
        start = StartCheckpoint(Path(restore_file), "--restore-file")
    elif last_path.exists():
        start = StartCheckpoint(last_path, "--save-dir")
    elif settings["continue_once"]:
        start = StartCheckpoint(Path(settings["continue_once"]), "--continue-once")
    elif settings["finetune_from_model"]:
        base_path = locate_checkpoint(settings["finetune_from_model"])
        start = StartCheckpoint(base_path, "--finetune-from-model")
    else:
        return None
    if not start.path.is_file():
        raise InputError(
            f"{start.flag}: {start.path} is not a file; specify an existing checkpoint"
        )
    return start


def _get_file_identity(path: Path) -> tuple[int, ...]:
    """Return a value that changes when the file at `path` is replaced or modified."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns
