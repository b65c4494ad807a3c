"""fairseq counts validations toward `--patience` during warm-up, and does not save the count."""

import sys
from typing import Any

from fairseq.trainer import Trainer
from fairseq_cli import train

from fairseq_plugins.stored_run import EXPLICIT_NAMES_KEY


def get_patience_state() -> dict[str, Any]:
    """Return the mutable state of early stopping, whose keys are `best` and `num_runs`.

    fairseq stores it on a function, of which `python -m fairseq_cli.train` runs a second copy.
    """
    function = getattr(sys.modules["__main__"], "should_stop_early", train.should_stop_early)
    return vars(function)


def patch_validation_start() -> None:
    """Make a preset's `--patience` count from the last validation of the warm-up."""
    original_begin = Trainer.begin_valid_epoch

    def begin_valid_epoch(trainer: Trainer, epoch: int) -> None:
        args = trainer.cfg.model
        explicit_names = getattr(args, EXPLICIT_NAMES_KEY, None)
        has_preset_patience = explicit_names is not None and "patience" not in explicit_names
        if has_preset_patience and trainer.get_num_updates() < getattr(args, "warmup_updates", 0):
            get_patience_state().clear()
        original_begin(trainer, epoch)

    Trainer.begin_valid_epoch = begin_valid_epoch
