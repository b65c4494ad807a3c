"""Multi-head scaled dot-product attention (Vaswani et al. 2017).

Shapes: B sentences, H heads, Q queries, K keys, D hidden size.
"""

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from gcn_nmt.layers.linear import matmul_fp32

# cuDNN's kernel, which torch prefers on recent GPUs, builds a plan for each new shape.
_FUSED_BACKENDS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def split_heads(states: Tensor, num_heads: int) -> Tensor:
    """Reshape `states` [B, K, D] to a contiguous tensor [B, H, K, D / H], in fp32 on a CPU."""
    head_states = states.unflatten(-1, (num_heads, -1)).transpose(1, 2)
    dtype = torch.float32 if states.is_cpu else states.dtype
    return head_states.to(dtype, memory_format=torch.contiguous_format).contiguous()


def compute_attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor,
    bias: Tensor | None = None,
    *,
    needs_weights: bool = True,
) -> tuple[Tensor, Tensor]:
    """Compute softmax(q k / sqrt(D / H) + bias) v.

    Args:
        queries: [*, D] in any shape, with those of each sentence in turn. The hypotheses of a beam
            thus share one copy of their keys.
        keys: [B, H, K, D / H].
        values: [B, H, K, D / H].
        mask: [B, K] or [B, Q, K], true at the keys to attend to.
        bias: Broadcastable to [B, H, Q, K].
        needs_weights: If false, and always in training, a GPU runs a fused kernel.

    Returns:
        The contexts, in the shape of `queries`, and the weights [B, H, Q, K]. The fused kernel
        stores no weights, so their last dimension is then empty.
    """
    batch_size, num_heads, key_count, head_dim = keys.shape
    head_queries = split_heads(queries.reshape(batch_size, -1, num_heads * head_dim), num_heads)
    additive_mask = torch.where(mask, 0.0, -torch.inf).view(batch_size, 1, -1, key_count)
    if bias is not None:
        additive_mask = additive_mask + bias
    is_fused = not keys.is_cpu and (queries.requires_grad or not needs_weights)
    attend = attend_fused if is_fused else attend_explicitly
    contexts, weights = attend(head_queries, keys, values, additive_mask)
    contexts = contexts.transpose(1, 2).to(queries.dtype, memory_format=torch.contiguous_format)
    return contexts.reshape(queries.shape), weights


def attend_explicitly(
    queries: Tensor, keys: Tensor, values: Tensor, additive_mask: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the contexts [B, H, Q, D / H] and the weights of `queries` [B, H, Q, D / H]."""
    scores = matmul_fp32(queries, keys.mT)
    weights = torch.add(additive_mask, scores, alpha=keys.shape[-1] ** -0.5).softmax(-1)
    return matmul_fp32(weights, values), weights


def attend_fused(
    queries: Tensor, keys: Tensor, values: Tensor, additive_mask: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the contexts of `attend_explicitly`, and empty weights."""
    with sdpa_kernel(_FUSED_BACKENDS):
        contexts = F.scaled_dot_product_attention(
            queries, keys, values, additive_mask.to(queries.dtype).contiguous()
        )
    return contexts, contexts.new_empty(*contexts.shape[:-1], 0)
