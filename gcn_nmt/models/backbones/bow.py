"""The bag-of-words encoder of Bastings et al. (2017)."""

from torch import Tensor, nn

from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.positions import add_positions
from gcn_nmt.models.backbones.context import BackboneContext


class BagOfWords(nn.Module):
    """h_t = x_t + position(t), or x_t alone. Positions are sinusoidal; the paper learns them."""

    def __init__(self, dropout: float, with_positions: bool = True) -> None:
        super().__init__()
        self.with_positions = with_positions
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, context: BackboneContext) -> Tensor:
        """Map `states` [B, T, D] to the same shape."""
        return self.dropout(add_positions(states) if self.with_positions else states)
