"""Without its CUDA extension, fairseq's `--no-repeat-ngram-size` blocks nothing.

It compares each n-gram with the end of the hypothesis's buffer, which is padding.
"""

import torch
from fairseq.ngram_repeat_block import NGramRepeatBlock
from torch import Tensor


def patch_ngram_blocking() -> None:
    """Replace the implementation that runs without the extension."""
    NGramRepeatBlock._no_repeat_ngram = _block_repeated_ngrams


def _block_repeated_ngrams(
    blocker: NGramRepeatBlock,
    tokens: Tensor,
    log_probabilities: Tensor,
    _batch_size: int,
    _beam_size: int,
    step: int,
) -> Tensor:
    """Set the log probability of each token that would repeat an n-gram to minus infinity.

    Args:
        blocker: Has the n-gram size.
        tokens: [hypotheses, max_length]. Column 0 is the start token.
        log_probabilities: [hypotheses, vocab_size], of the next token. It is changed in place.
        step: The number of tokens that each hypothesis has after the start token.
    """
    ngram_size = blocker.no_repeat_ngram_size
    if step < ngram_size:
        return log_probabilities
    ngrams = tokens[:, 1 : step + 1].unfold(1, ngram_size, 1)  # [hypotheses, ngrams, ngram_size]
    prefixes = ngrams[..., :-1]
    current_prefix = ngrams[:, -1:, 1:]
    is_match = (prefixes == current_prefix).all(2)
    rows, ngram_indices = is_match.nonzero(as_tuple=True)
    log_probabilities[rows, ngrams[rows, ngram_indices, -1]] = -torch.inf
    return log_probabilities
