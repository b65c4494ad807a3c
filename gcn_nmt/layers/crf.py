"""A linear-chain conditional random field (Lafferty, McCallum and Pereira 2001).

    score(y) = sum over t of emissions[t, y_t] + transitions[y_(t-1), y_t]
    p(y)     = exp(score(y)) / sum over y' of exp(score(y'))

Label 0 precedes and follows every sequence, so its transitions score the first and the last label.

Shapes: B sequences, M positions in the longest, C labels. A mask is true where a position exists.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

BOUNDARY_LABEL = 0
FORBIDDEN = -1e4
"""The score of an impossible transition. It is finite, so that gradients are too."""


def score_paths(emissions: Tensor, transitions: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
    """Return the scores [B] of `labels` [B, M].

    Args:
        emissions: [B, M, C].
        transitions: [C previous, C next].
        labels: Any value is allowed after the end of a sequence.
        mask: [B, M].
    """
    labels = labels.masked_fill(~mask, BOUNDARY_LABEL)
    emission_scores = emissions.gather(2, labels[..., None])[..., 0] * mask
    previous_labels = F.pad(labels, (1, 0), value=BOUNDARY_LABEL)
    next_labels = F.pad(labels, (0, 1), value=BOUNDARY_LABEL)
    transition_mask = F.pad(mask, (1, 0), value=True)
    transition_scores = transitions[previous_labels, next_labels] * transition_mask
    return emission_scores.sum(1) + transition_scores.sum(1)


def compute_log_partitions(emissions: Tensor, transitions: Tensor, mask: Tensor) -> Tensor:
    """Return the log-sum-exp [B] of the scores of all paths. Arguments are as for `score_paths`."""
    steps = emissions.unbind(1)
    prefix_scores = [transitions[BOUNDARY_LABEL] + steps[0]]
    for step_emissions in steps[1:]:
        candidates = prefix_scores[-1][:, :, None] + transitions
        prefix_scores.append(candidates.logsumexp(1) + step_emissions)
    final_scores = _select_last_positions(torch.stack(prefix_scores, 1), mask)
    return (final_scores + transitions[:, BOUNDARY_LABEL]).logsumexp(1)


def find_best_paths(emissions: Tensor, transitions: Tensor, mask: Tensor) -> Tensor:
    """Return the labels [B, M] with the highest `score_paths`, by the Viterbi algorithm."""
    steps = emissions.unbind(1)
    prefix_scores = [transitions[BOUNDARY_LABEL] + steps[0]]
    for step_emissions in steps[1:]:
        candidates = prefix_scores[-1][:, :, None] + transitions
        prefix_scores.append(candidates.amax(1) + step_emissions)

    # Each label is recomputed from its successor, which is cheaper than storing backpointers.
    labels = [torch.full_like(mask[:, 0], BOUNDARY_LABEL, dtype=torch.long)]
    incoming_transitions = transitions.T.contiguous()
    for scores, step_mask in zip(reversed(prefix_scores), reversed(mask.unbind(1)), strict=True):
        best_labels = (scores + incoming_transitions[labels[-1]]).argmax(1)
        labels.append(torch.where(step_mask, best_labels, BOUNDARY_LABEL))
    return torch.stack(labels[:0:-1], 1)


def _select_last_positions(values: Tensor, mask: Tensor) -> Tensor:
    """Return the rows [B, C] of `values` [B, M, C] at the end of each sequence."""
    last_positions = mask.sum(1) - 1
    return values[torch.arange(len(values), device=values.device), last_positions]
