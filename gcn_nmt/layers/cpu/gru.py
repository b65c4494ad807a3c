"""The GRU recurrence over a whole sequence, as one autograd node.

torch's CPU implementation records a dozen operations for each step, and accumulates the gradient
of U step by step. With `inputs` = W x, and a bias in each product:

    reset, update = sigmoid(W_rz x + U_rz h)
    candidate     = tanh(W_n x + reset * (U_n h))
    h'            = (1 - update) * candidate + update * h

Shapes: T steps, B sentences, H hidden size.
"""

from typing import Any

import torch
from torch import Tensor

from gcn_nmt.layers.cpu.int8 import apply_int8_linear, uses_int8


def run_recurrence(inputs: Tensor, initial_state: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Compute `GRURecurrence`, in int8 if the context selects it."""
    if not uses_int8(weight):
        return GRURecurrence.apply(inputs, initial_state, weight, bias)
    states = [initial_state]
    for projected in inputs.unbind():
        recurrent = apply_int8_linear(states[-1], weight, bias)
        states.append(_advance_state(projected, recurrent, states[-1]))
    return torch.stack(states[1:])


def _advance_state(
    projected: Tensor,
    recurrent: Tensor,
    state: Tensor,
    gate: Tensor | None = None,
    candidate: Tensor | None = None,
    next_state: Tensor | None = None,
) -> Tensor:
    """Return h' from W x, U h and h. The other arguments are buffers to write to."""
    hidden_size = state.shape[1]
    gate_size = 2 * hidden_size
    gate = torch.add(projected[:, :gate_size], recurrent[:, :gate_size], out=gate).sigmoid_()
    reset = gate[:, :hidden_size]
    candidate = torch.addcmul(
        projected[:, gate_size:], reset, recurrent[:, gate_size:], out=candidate
    )
    return torch.lerp(candidate.tanh_(), state, gate[:, hidden_size:], out=next_state)


class GRURecurrence(torch.autograd.Function):
    """Maps W x [T, B, 3H] and the initial state [B, H] to the state after each step [T, B, H]."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, initial_state: Tensor, weight: Tensor, bias: Tensor
    ) -> Tensor:
        step_count, batch_size, _ = inputs.shape
        hidden_size = initial_state.shape[1]
        gate_size = 2 * hidden_size
        states = initial_state.new_empty(step_count + 1, batch_size, hidden_size)
        states[0] = initial_state
        recurrent_terms = torch.empty_like(inputs)  # U h
        gates = inputs.new_empty(step_count, batch_size, gate_size)  # reset, then update
        candidates = torch.empty_like(states[1:])
        transposed_weight = weight.T
        steps = zip(inputs, recurrent_terms, gates, candidates, states, states[1:], strict=False)
        for projected, recurrent, gate, candidate, state, next_state in steps:
            torch.addmm(bias, state, transposed_weight, out=recurrent)
            _advance_state(projected, recurrent, state, gate, candidate, next_state)
        ctx.save_for_backward(weight, states, recurrent_terms, gates, candidates)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, output_grads: Tensor) -> tuple[Tensor, ...]:
        weight, states, recurrent_terms, gates, candidates = ctx.saved_tensors
        reset, update = gates.chunk(2, -1)
        previous_states = states[:-1]
        recurrent_candidate_terms = recurrent_terms.chunk(3, -1)[2]

        # The derivatives of h' by each pre-activation do not depend on later steps.
        by_candidate = torch.ops.aten.tanh_backward(1 - update, candidates)
        by_reset = torch.ops.aten.sigmoid_backward(by_candidate * recurrent_candidate_terms, reset)
        by_update = torch.ops.aten.sigmoid_backward(previous_states - candidates, update)
        grads = torch.stack([by_reset, by_update, by_candidate * reset], 2)  # [T, B, 3, H]

        state_grads = torch.zeros_like(states)
        state_grads[1:] = output_grads
        for step in reversed(range(len(grads))):
            next_grad = state_grads[step + 1]
            recurrent_grad = grads[step].mul_(next_grad[:, None]).flatten(1)
            state_grads[step].addcmul_(next_grad, update[step]).addmm_(recurrent_grad, weight)

        recurrent_grads = grads.view(-1, len(weight))
        weight_grad = recurrent_grads.T @ previous_states.flatten(0, 1)
        bias_grad = recurrent_grads.sum(0)
        # The gradient of W x differs from that of U h only in the candidate's part.
        torch.mul(by_candidate, state_grads[1:], out=grads[:, :, 2])
        return grads.flatten(2), state_grads[0], weight_grad, bias_grad
