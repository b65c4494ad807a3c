"""What a backbone receives besides its input states.

Shapes: B sentences, T tokens, H heads.
"""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor


class BackboneContext(NamedTuple):
    """The padding of a batch, and the points at which graphs enter a backbone."""

    token_mask: Tensor  # [B, T]
    token_index: Tensor  # the indices in B * T at which `token_mask` is true
    attention_bias: Tensor | None = None  # [num_layers, B or 1, H, T, T]
    input_hook: Callable[[Tensor], Tensor] | None = None
    """Transforms the embeddings."""
    middle_hook: Callable[[Tensor], Tensor] | None = None
    """Transforms the states between the lower and the upper half of the layers."""

    def run_middle_hook(self, states: Tensor, layer_index: int, num_layers: int) -> Tensor:
        """Return the input of the layer at `layer_index`, given the output `states` below it."""
        if self.middle_hook and layer_index == num_layers // 2:
            return self.middle_hook(states)
        return states
