"""Dropout of values, and of ids."""

import torch
from torch import Tensor, nn

from gcn_nmt.layers.cpu.dropout import MIN_RATE, apply_dropout


class Dropout(nn.Dropout):
    """`torch.nn.Dropout`. On a CPU it is faster, and its rate is rounded to 1/256."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        if input.is_cpu and self.p > MIN_RATE:
            return apply_dropout(input, self.p)
        return super().forward(input)


class IdDropout(nn.Module):
    """In training, replaces each token id or label id by `replacement_id` at the given `rate`."""

    def __init__(self, rate: float, replacement_id: int) -> None:
        super().__init__()
        self.rate = rate
        self.replacement_id = replacement_id

    def forward(self, ids: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return ids
        drop_mask = torch.rand_like(ids, dtype=torch.float32) < self.rate
        return ids.masked_fill(drop_mask, self.replacement_id)
