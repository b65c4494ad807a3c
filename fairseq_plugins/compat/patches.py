"""The one function that replaces attributes of fairseq."""

from functools import cache

import fairseq

from fairseq_plugins.compat.amp import patch_amp_clipping
from fairseq_plugins.compat.arguments import patch_argument_parsing
from fairseq_plugins.compat.distributed import patch_call_main, patch_distributed_wrapper
from fairseq_plugins.compat.divergence import patch_nan_detector
from fairseq_plugins.compat.early_stopping import patch_validation_start
from fairseq_plugins.compat.hub import patch_hub_interface
from fairseq_plugins.compat.hydra_config import register_config_hook
from fairseq_plugins.compat.interactive import patch_buffered_read
from fairseq_plugins.compat.loading import patch_checkpoint_loading
from fairseq_plugins.compat.ngrams import patch_ngram_blocking
from fairseq_plugins.compat.resuming import patch_resuming
from fairseq_plugins.compat.saving import patch_checkpoint_saving
from fairseq_plugins.compat.startup_log import patch_startup_log

FAIRSEQ_VERSION = "0.12.3.1"
"""The version of the distribution `fairseq-fixed` whose source the patches were written for."""


def require_fairseq_version(version: str) -> None:
    """Raise `ImportError` unless `version` is `FAIRSEQ_VERSION`."""
    if version != FAIRSEQ_VERSION:
        raise ImportError(
            f"fairseq has version {version}; expected {FAIRSEQ_VERSION}; "
            f"uninstall it, and install fairseq-fixed=={FAIRSEQ_VERSION}"
        )


@cache
def apply_patches() -> None:
    """Check fairseq's version, and apply every patch. Later calls do nothing."""
    require_fairseq_version(fairseq.__version__)
    patch_amp_clipping()
    patch_argument_parsing()
    patch_buffered_read()
    patch_call_main()
    patch_checkpoint_loading()
    patch_checkpoint_saving()
    patch_distributed_wrapper()
    patch_hub_interface()
    patch_nan_detector()
    patch_ngram_blocking()
    patch_resuming()
    patch_startup_log()
    patch_validation_start()
    register_config_hook()
