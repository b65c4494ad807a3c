"""fairseq resumes from any checkpoint of the same shapes, and forgets why a run had stopped.

It would continue with another vocabulary, graph setting or corpus, restart the count of
`--patience`, train a finished run further, and ignore a `--restore-file` that does not exist.
"""

import logging
from typing import Any

from fairseq import checkpoint_utils
from fairseq.trainer import Trainer

from fairseq_plugins.compat.early_stopping import get_patience_state
from fairseq_plugins.resume_checks import (
    BATCH_SETTINGS,
    compute_data_fingerprint,
    require_compatible_start,
    require_same_settings,
)
from fairseq_plugins.stored_run import DATA_FINGERPRINT_KEY, find_start_checkpoint
from fairseq_plugins.training_log import log_run_summary

logger = logging.getLogger(__name__)
_PATIENCE_KEY = "gcn_nmt_patience"


def patch_resuming() -> None:
    """Check and restore the state of a run on one of our data directories."""
    original_load = checkpoint_utils.load_checkpoint
    original_save = Trainer.save_checkpoint

    def save_checkpoint(trainer: Trainer, filename: str, extra_state: dict[str, Any]) -> Any:
        if hasattr(trainer, "data_fingerprint"):
            extra_state = extra_state | {
                _PATIENCE_KEY: dict(get_patience_state()),
                DATA_FINGERPRINT_KEY: trainer.data_fingerprint,
            }
        return original_save(trainer, filename, extra_state)

    def load_checkpoint(cfg: Any, trainer: Trainer, **kwargs: Any) -> Any:
        if getattr(trainer.task, "directory", None) is None:
            return original_load(cfg, trainer, **kwargs)
        if trainer.task.model_config:
            log_run_summary(trainer)
        trainer.data_fingerprint = compute_data_fingerprint(trainer)
        start = find_start_checkpoint({**cfg, "checkpoint_suffix": trainer.checkpoint_suffix})
        if start is None:
            return original_load(cfg, trainer, **kwargs)
        if start.is_fine_tuning and trainer.task.transfer_report:  # the model has its weights
            epoch_iterator = trainer.get_train_iterator(epoch=1, **kwargs)
            trainer.lr_step(epoch_iterator.epoch)
            return None, epoch_iterator
        require_compatible_start(start, trainer)
        extra_state, epoch_iterator = original_load(cfg, trainer, **kwargs)
        if start.flag == "--save-dir" and not (cfg.reset_optimizer or cfg.reset_meters):
            get_patience_state().update(extra_state.get(_PATIENCE_KEY, {}))
        reached_limit = _find_reached_limit(trainer, epoch_iterator.next_epoch_idx)
        if reached_limit is None:
            return extra_state, epoch_iterator
        if trainer.task.model_config:
            require_same_settings(start, trainer, BATCH_SETTINGS, "reset_optimizer")
        logger.info("this run is finished; raise %s to continue it", reached_limit)
        raise SystemExit(0)

    checkpoint_utils.load_checkpoint = load_checkpoint
    Trainer.save_checkpoint = save_checkpoint


def _find_reached_limit(trainer: Trainer, next_epoch: int) -> str | None:
    """Return the flag whose limit the loaded run has reached, or None."""
    if 0 < trainer.cfg.checkpoint.patience <= get_patience_state().get("num_runs", 0):
        return "--patience"
    if 0 < trainer.cfg.optimization.max_update <= trainer.get_num_updates():
        return "--max-update"
    if 0 < trainer.cfg.optimization.max_epoch < next_epoch:
        return "--max-epoch"
    return None
