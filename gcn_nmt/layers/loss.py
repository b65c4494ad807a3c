"""Losses. The vocabulary loss is fused with the output layer, and never stores all logits.

Shapes: N target tokens, D hidden size, V vocabulary size.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from gcn_nmt.data.labels import IGNORE_INDEX
from gcn_nmt.layers.linear import linear
from gcn_nmt.runtime.precision import get_compute_dtype


def get_logit_chunk_size(tensor: Tensor) -> int:
    """Return how many rows of logits fit the cache of a CPU or fill a GPU, by `tensor`'s device."""
    return 512 if tensor.is_cpu else 8192


def sum_cross_entropy(logits: Tensor, targets: Tensor, label_smoothing: float = 0.0) -> Tensor:
    """Sum the cross-entropy of `logits` [N, C] over the `targets` [N] that are annotated."""
    return F.cross_entropy(
        logits.float(),
        targets,
        ignore_index=IGNORE_INDEX,
        reduction="sum",
        label_smoothing=label_smoothing,
    )


def compute_output_loss(
    states: Tensor, weight: Tensor, targets: Tensor, label_smoothing: float
) -> tuple[Tensor, Tensor]:
    """Return the summed loss and negative log-likelihood of `softmax(states @ weight.T)`.

    Args:
        states: [N, D].
        weight: [V, D].
        targets: [N].
        label_smoothing: As in fairseq, the probability that is divided among the other tokens.
    """
    states = states.to(get_compute_dtype(states))
    return _OutputLoss.apply(states, weight, targets, label_smoothing, torch.is_grad_enabled())


def _compute_logits(
    states: Tensor, weight: Tensor, needs_grad: bool
) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, ...]]]:
    """Return the logits, and a function from their gradient to those of `states` and `weight`."""
    if not states.is_cpu:  # `torch.compile` cannot trace a nested backward pass
        return linear(states, weight), lambda grad: (grad @ weight, grad.T @ states)
    with torch.set_grad_enabled(needs_grad):  # autograd finds the backward pass of the CPU's kernel
        inputs = [tensor.detach().requires_grad_(needs_grad) for tensor in (states, weight)]
        logits = linear(*inputs)
    return logits, partial(torch.autograd.grad, logits, inputs)


class _OutputLoss(torch.autograd.Function):
    """Computes the gradients in the forward pass, one chunk of logits at a time."""

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        targets: Tensor,
        label_smoothing: float,
        needs_grad: bool,
    ) -> tuple[Tensor, Tensor]:
        uniform_probability = label_smoothing / (len(weight) - 1)
        target_probability = 1 - label_smoothing - uniform_probability  # on top of the uniform one
        cast_weight = weight.detach().to(states.dtype)
        state_grad = torch.empty_like(states)
        weight_grad = torch.zeros_like(weight)
        log_partition_sum = states.new_zeros((), dtype=torch.float32)
        target_logit_sum = states.new_zeros((), dtype=torch.float32)
        chunk_size = get_logit_chunk_size(states)
        with torch.autocast(states.device.type, enabled=False):
            for start in range(0, len(states), chunk_size):
                rows = slice(start, start + chunk_size)
                logits, backpropagate = _compute_logits(states[rows], cast_weight, needs_grad)
                probabilities = logits.softmax(1)
                # log Z = logit - log p for any token, and the largest p cannot underflow.
                log_partitions = logits.amax(1).float() - probabilities.amax(1).float().log()
                log_partition_sum += log_partitions.sum()
                target_cells = torch.arange(len(logits), device=logits.device), targets[rows]
                target_logit_sum += logits[target_cells].float().sum()
                if needs_grad:  # the gradient is the prediction minus the smoothed target
                    logit_grad = probabilities.sub_(uniform_probability)
                    logit_grad[target_cells] -= target_probability
                    chunk_grads = backpropagate(logit_grad)
                    state_grad[rows] = chunk_grads[0]
                    weight_grad += chunk_grads[1]
            logit_sum = states.float().sum(0) @ weight.float().sum(0)
        ctx.save_for_backward(state_grad, weight_grad)
        nll = log_partition_sum - target_logit_sum
        ctx.mark_non_differentiable(nll)
        loss = log_partition_sum - target_probability * target_logit_sum
        return loss - uniform_probability * logit_sum, nll

    @staticmethod
    def backward(ctx: Any, loss_grad: Tensor, _nll_grad: Tensor) -> tuple[Tensor | None, ...]:
        state_grad, weight_grad = ctx.saved_tensors
        return state_grad * loss_grad, weight_grad * loss_grad, None, None, None
