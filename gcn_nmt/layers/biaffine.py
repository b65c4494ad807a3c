"""Scores for ordered pairs of words: which arcs exist, and which labels they have.

Shapes: B sentences, N words in the batch, M words in the longest sentence, P pairs.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.feed_forward import GELU
from gcn_nmt.layers.linear import Linear, matmul_fp32
from gcn_nmt.layers.positions import bucket_offsets

_MAX_DISTANCE = 16  # larger offsets share an embedding
_OFFSET_COUNT = 2 * _MAX_DISTANCE + 1


class Biaffine(nn.Module):
    """The arc scorer of Dozat and Manning (2017), plus a term for the offset of the head:

    score(d, h) = dependent(x_d) . U head(x_h) + u . head(x_h) + dependent(x_d) . e_(h - d)
    """

    def __init__(self, input_size: int, hidden_size: int, dropout: float) -> None:
        super().__init__()
        # Projects each word as a dependent and as a head.
        self.roles = nn.Sequential(Linear(input_size, 2 * hidden_size), GELU(), Dropout(dropout))
        self.bilinear = Linear(hidden_size, hidden_size)
        self.offsets = Linear(hidden_size, _OFFSET_COUNT)
        nn.init.zeros_(self.bilinear.weight)

    def forward(self, word_states: Tensor) -> Tensor:
        """Map `word_states` [B, M, *] to scores [B, M dependents, M heads]."""
        dependents, heads = self.roles(word_states).chunk(2, -1)
        scores = matmul_fp32(self.bilinear(dependents), heads.mT) * heads.shape[-1] ** -0.25
        positions = torch.arange(word_states.shape[1], device=word_states.device)
        offset_ids = bucket_offsets(positions - positions[:, None], _MAX_DISTANCE)
        return scores + self.offsets(dependents).gather(2, offset_ids.expand_as(scores))


class PairClassifier(nn.Module):
    """Labels pairs of words, by a low-rank biaffine form with one hidden layer:

    scores(h, d) = V GELU(A x_h + B x_d + (C x_h) * (E x_d) + e_(h - d) + F features(h, d))
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_labels: int,
        dropout: float,
        num_features: int = 0,
    ) -> None:
        super().__init__()
        self.heads = Linear(input_size, 2 * hidden_size)
        self.dependents = Linear(input_size, 2 * hidden_size)
        self.offsets = nn.Parameter(torch.zeros(_OFFSET_COUNT, hidden_size))
        feature_weight = torch.randn(num_features, hidden_size) * 0.5  # F
        self.evidence = nn.Parameter(feature_weight, requires_grad=num_features > 0)
        self.output = nn.Sequential(GELU(), Dropout(dropout), Linear(hidden_size, num_labels))

    def forward(
        self, word_states: Tensor, heads: Tensor, dependents: Tensor, features: Tensor | None = None
    ) -> Tensor:
        """Return the scores [P, num_labels].

        Args:
            word_states: [N, input_size].
            heads: [P], the first word of each pair.
            dependents: [P], the second word of each pair.
            features: [P, num_features].
        """
        head_states = self.heads(word_states).index_select(0, heads)
        dependent_states = self.dependents(word_states).index_select(0, dependents)
        head_term, head_factor = head_states.chunk(2, -1)
        dependent_term, dependent_factor = dependent_states.chunk(2, -1)
        hidden = head_term + dependent_term + head_factor * dependent_factor
        offset_ids = bucket_offsets(heads - dependents, _MAX_DISTANCE)
        hidden = hidden + F.embedding(offset_ids, self.offsets.to(hidden.dtype))
        if features is not None:
            hidden = hidden + matmul_fp32(features, self.evidence).to(hidden.dtype)
        return self.output(hidden).float()
