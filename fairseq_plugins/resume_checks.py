"""The check that a run may load a checkpoint: same model, same data and same settings."""

import ast
from collections.abc import Iterable, Mapping
from typing import Any

from fairseq.trainer import Trainer

from fairseq_plugins.stored_run import StartCheckpoint, StoredRun, read_stored_run
from gcn_nmt.data.directory import read_manifest
from gcn_nmt.errors import InputError
from gcn_nmt.models.config import format_flag

RESET_BY_SETTING = {
    "lr": "reset_lr_scheduler",
    "lr_scheduler": "reset_lr_scheduler",
    "warmup_updates": "reset_lr_scheduler",
    "warmup_init_lr": "reset_lr_scheduler",
    "seed": "reset_dataloader",
    "best_checkpoint_metric": "reset_meters",
    "maximize_best_checkpoint_metric": "reset_meters",
    "arch": "reset_optimizer",
    "optimizer": "reset_optimizer",
    "adam_betas": "reset_optimizer",
    "adam_eps": "reset_optimizer",
    "weight_decay": "reset_optimizer",
    "average_window": "reset_optimizer",
    "clip_norm": "reset_optimizer",
    "criterion": "reset_optimizer",
    "label_smoothing": "reset_optimizer",
}
"""The settings that define a run, each with the flag that permits a change.

`--reset-optimizer` permits every change, since it restarts the update count.
"""
BATCH_SETTINGS = ("max_tokens", "batch_size", "update_freq")
"""An unfinished run may change these, for example to continue on another number of GPUs."""


def compute_data_fingerprint(trainer: Trainer) -> dict[str, int]:
    """Return the checksum of each file of the training and validation splits."""
    manifest = read_manifest(trainer.task.directory.path)
    checksums = manifest.get("checksums", manifest["files"])  # early manifests have only sizes
    splits = [trainer.cfg.dataset.train_subset, *trainer.cfg.dataset.valid_subset.split(",")]
    prefixes = tuple(f"{split}." for split in splits)
    return {name: checksum for name, checksum in checksums.items() if name.startswith(prefixes)}


def require_compatible_start(start: StartCheckpoint, trainer: Trainer) -> None:
    """Raise `InputError`, naming the difference, unless `trainer` may load `start`."""
    stored_run = read_stored_run(start.path)
    mismatch = trainer.task.find_checkpoint_mismatch(stored_run.task_state)
    if mismatch:
        raise InputError(
            f"{start.path} was trained with another {mismatch}; specify another {start.flag}"
        )
    checkpoint_config = trainer.cfg.checkpoint
    if start.is_fine_tuning or checkpoint_config.reset_optimizer:
        return
    if not checkpoint_config.reset_dataloader:
        _require_same_data(start, stored_run, trainer)
    if trainer.task.model_config:
        for name, reset_name in RESET_BY_SETTING.items():
            if not checkpoint_config[reset_name]:
                require_same_settings(start, trainer, [name], reset_name)
        _require_same_dropout(start, stored_run, trainer)
    _require_same_classes(start, stored_run, trainer)


def require_same_settings(
    start: StartCheckpoint, trainer: Trainer, names: Iterable[str], reset_name: str
) -> None:
    """Raise `InputError` if a setting in `names` has another value in `start`.

    Args:
        start: The checkpoint that `trainer` loads.
        trainer: Trains one of our models.
        names: Flags, by their names in Python.
        reset_name: The flag that the message offers as a remedy.
    """
    stored_settings = read_stored_run(start.path).settings
    _require_equal(start, stored_settings, vars(trainer.cfg.model), names, reset_name)


def _require_same_dropout(start: StartCheckpoint, stored_run: StoredRun, trainer: Trainer) -> None:
    """Compare the dropout rates, which only a new run on the same weights may change."""
    metadata = stored_run.read_model_metadata()
    assert metadata
    options = vars(trainer.task.model_config)
    names = [name for name in options if name.endswith("dropout")]
    _require_equal(start, metadata.options, options, names, "reset_optimizer")


def _require_equal(
    start: StartCheckpoint,
    stored_settings: Mapping[str, Any],
    settings: Mapping[str, Any],
    names: Iterable[str],
    reset_name: str,
) -> None:
    for name in names:
        if name not in stored_settings or name not in settings:
            continue
        stored_value = _normalize_value(name, stored_settings[name])
        value = _normalize_value(name, settings[name])
        if value != stored_value:
            raise InputError(
                f"{format_flag(name)} is {value}, and {start.path} was trained with "
                f"{stored_value}; specify that value, another {start.flag}, or "
                f"{format_flag(reset_name)}"
            )


def _normalize_value(name: str, value: Any) -> Any:
    """Return `value` in a form that does not depend on its spelling on the command line."""
    if name == "adam_betas" and isinstance(value, str):
        value = ast.literal_eval(value)
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return value


def _require_same_data(start: StartCheckpoint, stored_run: StoredRun, trainer: Trainer) -> None:
    if stored_run.data_fingerprint is None:
        return
    differences = stored_run.data_fingerprint.items() ^ trainer.data_fingerprint.items()
    if differences:
        file_name, _checksum = min(differences)
        raise InputError(
            f"{start.path} was trained on other data ({trainer.task.directory.path / file_name} "
            f"differs); specify another {start.flag}, or --reset-dataloader"
        )


def _require_same_classes(start: StartCheckpoint, stored_run: StoredRun, trainer: Trainer) -> None:
    """Compare the classes that fairseq asserts. `--amp` and `--fp16` change the optimizer's."""
    if stored_run.optimizer_history is None:
        return
    components = {"criterion": trainer.get_criterion(), "optimizer": trainer.optimizer}
    for kind, component in components.items():
        stored_name = stored_run.optimizer_history[f"{kind}_name"]
        name = type(component).__name__
        if name != stored_name:
            raise InputError(
                f"the {kind} is {name}, and {start.path} was trained with {stored_name}; "
                f"specify another {start.flag}, or --reset-optimizer"
            )
