"""The quantization of the built-in annotator: int8 matrices with a scale for each row."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from gcn_nmt.checkpoints.metadata import CheckpointMetadata
from gcn_nmt.checkpoints.safetensors_file import (
    SCALE_SUFFIX,
    SafetensorsContent,
    serialize_safetensors,
)

_MIN_QUANTIZED_SIZE = 50_000  # smaller tensors take little space, and are more sensitive


def write_quantized(
    metadata: CheckpointMetadata, weights: Mapping[str, Tensor], path: Path
) -> None:
    """Write `metadata` and `weights` to `path` as safetensors, with each large matrix in int8."""
    tensors = {}
    for name, weight in weights.items():
        if weight.dim() == 2 and weight.numel() >= _MIN_QUANTIZED_SIZE:
            scale = weight.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            tensors[name + SCALE_SUFFIX] = scale
            weight = (weight / scale).round().to(torch.int8)
        tensors[name] = weight
    path.write_bytes(serialize_safetensors(SafetensorsContent(metadata.to_dict(), tensors, {})))
