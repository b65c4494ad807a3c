"""Self-attention on packed tokens, for inference.

torch's fused kernel reads strided heads and stores no weights, so the tokens are copied twice
instead of five times.

Shapes: B sentences, T tokens in the longest, N tokens in the batch, D hidden size, H heads.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from gcn_nmt.layers.dense_batch import gather_rows


def attend_packed(projected: Tensor, token_index: Tensor, mask: Tensor, num_heads: int) -> Tensor:
    """Return the context [N, D] of each token.

    Args:
        projected: [N, 3D], the queries, keys and values.
        token_index: [N], the index of each token in B * T.
        mask: [B, T], true at the keys to attend to.
        num_heads: H.
    """
    source_rows = token_index.new_zeros(mask.numel())  # padding repeats the first token
    source_rows[token_index] = torch.arange(len(token_index))
    heads = projected.index_select(0, source_rows).view(*mask.shape, 3, num_heads, -1)
    queries, keys, values = heads.permute(2, 0, 3, 1, 4)
    contexts = F.scaled_dot_product_attention(queries, keys, values, mask[:, None, None])
    return gather_rows(contexts.transpose(1, 2), token_index).flatten(1)
