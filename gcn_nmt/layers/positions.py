"""Sinusoidal position encodings (Vaswani et al. 2017), which have no length limit."""

import torch
from torch import Tensor


def add_positions(states: Tensor, first_position: Tensor | int = 0) -> Tensor:
    """Add the sines and cosines of position / 10000^(2i / D) to `states` [B, T, D]."""
    _, length, hidden_size = states.shape
    frequencies = 10_000 ** (torch.arange(0, hidden_size, 2, device=states.device) / -hidden_size)
    positions = torch.arange(length, device=states.device) + first_position
    angles = positions[:, None] * frequencies
    encodings = torch.cat([angles.sin(), angles.cos()], 1)[:, :hidden_size]
    return states + encodings.to(states.dtype)


def bucket_offsets(offsets: Tensor, max_distance: int) -> Tensor:
    """Clamp signed `offsets` to `max_distance`, and map them to ids in [0, 2 * `max_distance`]."""
    return offsets.clamp(-max_distance, max_distance) + max_distance
