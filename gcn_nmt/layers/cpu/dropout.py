"""Dropout that draws one random byte for each value."""

import torch
from torch import Tensor

MIN_RATE = 1 / 512
"""A rate up to this would round to 0."""


def apply_dropout(inputs: Tensor, rate: float) -> Tensor:
    """Zero each of `inputs` with probability `rate`, rounded to 1/256, and rescale the rest."""
    threshold = min(round(rate * 256), 255)
    random_words = torch.empty(inputs.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
    random_bytes = random_words.view(torch.uint8)[: inputs.numel()].view(inputs.shape)
    keep_mask = random_bytes.ge_(threshold).to(inputs.dtype)
    return inputs * keep_mask.mul_(256 / (256 - threshold))
