"""`--cuda-graphs`: a forward and backward pass that a GPU replays without launching each kernel."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map

from gcn_nmt.data.collation import Batch

type Losses = dict[str, Tensor]


class _Capture(NamedTuple):
    """A graph, and the tensors that it reads and writes."""

    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    losses: Losses


class ReplayedStep:
    """Captures one CUDA graph for each shape of batch. The graphs share their memory.

    Args:
        model: Its gradients are accumulated, as by `backward`.
        compute_losses: The forward pass. Its result has the key `loss`.
    """

    def __init__(self, model: nn.Module, compute_losses: Callable[[Batch], Losses]) -> None:
        self._compute_losses = compute_losses
        self._parameters = [weight for weight in model.parameters() if weight.requires_grad]
        self._gradients = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._captures: dict[tuple[torch.Size, ...], _Capture] = {}
        self._stream = torch.cuda.Stream()
        self._memory_pool = torch.cuda.graph_pool_handle()

    def run(self, batch: Batch) -> Losses:
        """Add the gradients of `batch` to the model's, and return its losses."""
        inputs = tree_leaves(batch)
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self._captures:
            self._captures[shapes] = self._capture_graph(batch)
        capture = self._captures[shapes]
        if self._parameters[0].grad is None:  # the first batch of an update
            torch._foreach_zero_(self._gradients)
            for parameter, gradient in zip(self._parameters, self._gradients, strict=True):
                parameter.grad = gradient
        torch._foreach_copy_(capture.inputs, inputs)
        capture.graph.replay()
        return {name: loss.clone() for name, loss in capture.losses.items()}

    def _capture_graph(self, batch: Batch) -> _Capture:
        static_batch = tree_map(torch.clone, batch)
        graph = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        # A resumed run captures at other updates, so capturing must not consume random numbers.
        with torch.random.fork_rng([torch.cuda.current_device()]), torch.cuda.stream(self._stream):
            self._compute_gradients(static_batch)  # the libraries cannot initialize during capture
            # The data loader's thread allocates pinned memory meanwhile.
            graph.capture_begin(self._memory_pool, capture_error_mode="thread_local")
            losses, gradients = self._compute_gradients(static_batch)
            torch._foreach_add_(self._gradients, gradients)
            graph.capture_end()
        torch.cuda.current_stream().wait_stream(self._stream)
        return _Capture(graph, tree_leaves(static_batch), losses)

    def _compute_gradients(self, batch: Batch) -> tuple[Losses, tuple[Tensor, ...]]:
        losses = self._compute_losses(batch)
        gradients = torch.autograd.grad(losses["loss"], self._parameters, materialize_grads=True)
        return {name: loss.detach() for name, loss in losses.items()}, gradients
