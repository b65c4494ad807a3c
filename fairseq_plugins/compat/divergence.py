"""When gradients are not finite, fairseq logs every parameter's norm and ends in a traceback."""

import sys
from typing import Any

from fairseq import trainer
from torch import nn

from fairseq_plugins.model import GraphModel
from gcn_nmt.errors import InputError


def patch_nan_detector() -> None:
    """Raise `InputError` for our models, where the trainer handles a `FloatingPointError`."""
    original_detector = trainer.NanDetector

    def build_detector(model: nn.Module) -> Any:
        if not any(isinstance(module, GraphModel) for module in model.modules()):
            return original_detector(model)
        cause = " ".join(str(sys.exception()).split())
        raise InputError(
            f"training diverged ({cause}); specify a lower --lr or more --warmup-updates, "
            "and a new --save-dir"
        )

    trainer.NanDetector = build_detector
