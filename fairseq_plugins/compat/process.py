"""fairseq's commands catch no error, and start with warnings on which no user can act."""

import logging
import sys
import warnings
from functools import cache
from types import TracebackType

from gcn_nmt.errors import format_error_message
from gcn_nmt.runtime.process import tune_process

_IGNORED_WARNINGS = (
    r"hydra\.experimental",
    r"\s*The version_base parameter",
    r"In '.*': Usage of deprecated keyword",
    r"\s*'.*' is validated against ConfigStore",
    r"\s*The strict flag in the compose API",
    r"'pin_memory' argument is set as true",
    r"`torch\.cuda\.amp\.\w+\(args\.\.\.\)` is deprecated",
)


@cache
def configure_command_process() -> None:
    """Apply the process-wide settings of a fairseq command. Later calls do nothing."""
    tune_process()
    _install_exception_hook()
    for message in _IGNORED_WARNINGS:
        warnings.filterwarnings("ignore", message)
    # fairseq's scorer tokenizes the text itself, and sacreBLEU then warns that it looks tokenized.
    logging.getLogger("sacrebleu").setLevel(logging.ERROR)


def _install_exception_hook() -> None:
    """Print an error that the user can correct in one line, without a traceback."""
    original_hook = sys.excepthook

    def report_error(
        error_type: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        message = format_error_message(error)
        if message:
            print(message, file=sys.stderr)
        else:
            original_hook(error_type, error, traceback)

    sys.excepthook = report_error
