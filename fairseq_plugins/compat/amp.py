"""Under `--amp`, fairseq unscales the gradients twice, so Adam's epsilon dominates small ones.

It passes the scaler torch's optimizer when it clips, and that optimizer's wrapper when it steps.
"""

import logging
from typing import Any

from fairseq.optim import AMPOptimizer
from torch import Tensor

from fairseq_plugins.optimizer import AveragedAdam

logger = logging.getLogger(__name__)


def patch_amp_clipping() -> None:
    """Pass the scaler the same object in both calls, if the optimizer is `AveragedAdam`."""
    original_clip = AMPOptimizer.clip_grad_norm

    def clip_grad_norm(amp: AMPOptimizer, max_norm: float, aggregate_norm_fn: Any = None) -> Tensor:
        if not isinstance(amp.fp32_optimizer, AveragedAdam):
            return original_clip(amp, max_norm, aggregate_norm_fn)
        amp.scaler.unscale_(amp.fp32_optimizer)
        gradient_norm = amp.fp32_optimizer.clip_grad_norm(max_norm, aggregate_norm_fn)
        if gradient_norm.isfinite():
            return gradient_norm
        if not amp.scaler.is_enabled() or amp.next_loss_scale <= amp.min_loss_scale:
            raise FloatingPointError("gradients are NaN or infinite at every loss scale")
        logger.info("AMP: overflow detected, setting the loss scale to %s", amp.next_loss_scale)
        return gradient_norm

    AMPOptimizer.clip_grad_norm = clip_grad_norm
