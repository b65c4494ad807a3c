"""`fairseq-train` opens its log with the whole configuration on one line, and with every module.

For our models, `log_run_summary` replaces that, except with `LOGLEVEL=DEBUG`.
"""

import logging

from omegaconf import DictConfig

from fairseq_plugins.presets import RECIPES
from fairseq_plugins.training_log import logger

_LAST_STARTUP_MESSAGE = "max tokens per device"


def patch_startup_log() -> None:
    """Filter the logger of `fairseq-train`."""
    logger.addFilter(_StartupFilter())


class _StartupFilter(logging.Filter):
    """Drops the informational records from the configuration to `_LAST_STARTUP_MESSAGE`."""

    _is_dropping = False

    def filter(self, record: logging.LogRecord) -> bool:
        if isinstance(record.msg, DictConfig):
            is_our_model = getattr(record.msg.model, "arch", None) in RECIPES
            self._is_dropping = is_our_model and not logger.isEnabledFor(logging.DEBUG)
        is_dropped = self._is_dropping and record.levelno == logging.INFO
        if isinstance(record.msg, str) and record.msg.startswith(_LAST_STARTUP_MESSAGE):
            self._is_dropping = False
        return not is_dropped
