"""Selection of the best continuations of a beam.

Shapes: B sentences, K hypotheses of each, V vocabulary size, C candidates of each sentence.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

BLOCK_SIZE = 32
"""Scores whose number of columns is a multiple of this need no padding."""


class Candidates(NamedTuple):
    """Hypotheses extended by one token, best first."""

    scores: Tensor  # [B, C] cumulative log probabilities
    beam_indices: Tensor  # [B, C] the extended hypothesis, as an index in B * K
    token_ids: Tensor  # [B, C]


def select_top_candidates(token_scores: Tensor, beam_scores: Tensor, count: int) -> Candidates:
    """Return the `count` largest sums of `token_scores` [B, K, V] and `beam_scores` [B, K].

    `topk` reads one value at a time. The largest values lie in the blocks with the largest maxima,
    and max pooling finds those with vector instructions.
    """
    batch_size, beam_size, vocab_size = token_scores.shape
    device = token_scores.device
    padding = max(-vocab_size % BLOCK_SIZE, count * BLOCK_SIZE - vocab_size)
    if padding:
        token_scores = F.pad(token_scores, (0, padding), value=-torch.inf)
    padded_size = vocab_size + padding
    block_count = padded_size // BLOCK_SIZE  # block n has the tokens n, n + block_count, ...

    image = token_scores.view(batch_size * beam_size, BLOCK_SIZE, 1, block_count)
    block_maxima = F.max_pool2d(image.permute(0, 3, 1, 2), (BLOCK_SIZE, 1))  # channels last
    block_scores = block_maxima.view(batch_size, beam_size, block_count) + beam_scores[..., None]
    blocks = block_scores.flatten(1).topk(count, sorted=False).indices
    block_beams = blocks // block_count

    block_starts = block_beams * padded_size + blocks % block_count
    member_offsets = torch.arange(BLOCK_SIZE, device=device) * block_count
    members = (block_starts[..., None] + member_offsets).flatten(1)  # indices in K * padded V
    member_scores = token_scores.flatten(1).gather(1, members).view(batch_size, count, BLOCK_SIZE)
    member_scores = member_scores + beam_scores.gather(1, block_beams)[..., None]
    scores, ranks = member_scores.flatten(1).topk(count)

    indices = members.gather(1, ranks)
    beam_offsets = torch.arange(batch_size, device=device)[:, None] * beam_size
    token_ids = (indices % padded_size).clamp(max=vocab_size - 1)
    return Candidates(scores, beam_offsets + indices // padded_size, token_ids)
