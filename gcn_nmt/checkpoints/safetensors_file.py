"""A checkpoint as a safetensors file.

The tensors are the weights of the library's model, and `segmenter` has the tokenizer's bytes. An
int8 matrix has a scale for each row. The header has the checkpoint's metadata as JSON, and may
have the settings of the training run and a checksum of the tensors.
"""

import json
import zlib
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from gcn_nmt.checkpoints.metadata import METADATA_KEY

SAFETENSORS_SUFFIX = ".safetensors"
SCALE_SUFFIX = ":scale"
_TOKENIZER_KEY = "segmenter"
_SHORTLIST_KEY = "shortlist"
_RUN_KEY = "fairseq"
_CHECKSUM_KEY = "crc32"
_NAMESPACE_KEY = "<namespace>"


class SafetensorsContent(NamedTuple):
    """What a file contains."""

    metadata: dict[str, Any]
    """The result of `CheckpointMetadata.to_dict`."""
    weights: Mapping[str, Tensor]
    run: Mapping[str, Any]
    """The entries of fairseq's state that its commands need besides those two. May be empty."""


def serialize_safetensors(content: SafetensorsContent) -> bytes:
    """Return the bytes of a file with `content`."""
    schema = dict(content.metadata["schema"])
    tokenizer_model = schema.pop(_TOKENIZER_KEY)
    # The format has no shared storage, so tied weights are stored twice.
    tensors = {name: weight.contiguous().clone() for name, weight in content.weights.items()}
    metadata = content.metadata | {"schema": schema}
    shortlist = metadata.pop(_SHORTLIST_KEY, None)
    for key, value in {_TOKENIZER_KEY: tokenizer_model, _SHORTLIST_KEY: shortlist}.items():
        if value:
            tensors[key] = torch.frombuffer(bytearray(value), dtype=torch.uint8)
    header = {"format": "pt", METADATA_KEY: json.dumps(metadata)}
    if content.run:
        header[_RUN_KEY] = json.dumps(content.run, default=_encode_object)
        header[_CHECKSUM_KEY] = _compute_checksum(header, tensors)
    return save(tensors, header)


def read_safetensors(path: Path) -> SafetensorsContent:
    """Return the content of the file at `path`, with its weights dequantized.

    Raises:
        KeyError, SafetensorError, ValueError: The file is damaged, or has no metadata of ours.
    """
    path.open("rb").close()  # the library's own errors have no file name
    with safe_open(path, "pt") as file:
        header = file.metadata() or {}
    metadata = json.loads(header[METADATA_KEY])
    tensors = load_file(path)
    if _CHECKSUM_KEY in header and header[_CHECKSUM_KEY] != _compute_checksum(header, tensors):
        raise ValueError("the checksum differs")
    tokenizer_model = tensors.pop(_TOKENIZER_KEY, torch.empty(0))
    metadata["schema"][_TOKENIZER_KEY] = tokenizer_model.numpy().tobytes() or None
    shortlist = tensors.pop(_SHORTLIST_KEY, torch.empty(0))
    metadata[_SHORTLIST_KEY] = shortlist.numpy().tobytes() or None
    quantized_names = [name for name in tensors if name + SCALE_SUFFIX in tensors]
    for name in quantized_names:
        tensors[name] = tensors[name] * tensors.pop(name + SCALE_SUFFIX)
    run = json.loads(header.get(_RUN_KEY, "{}"), object_hook=_decode_object)
    return SafetensorsContent(metadata, tensors, run)


def _compute_checksum(header: Mapping[str, str], tensors: Mapping[str, Tensor]) -> str:
    checksum = zlib.crc32((header[METADATA_KEY] + header[_RUN_KEY]).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(name.encode(), checksum)
        checksum = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, checksum)
    return str(checksum)


def _encode_object(value: Namespace | Tensor) -> Any:
    return {_NAMESPACE_KEY: vars(value)} if isinstance(value, Namespace) else value.tolist()


def _decode_object(entries: dict[str, Any]) -> Any:
    return Namespace(**entries[_NAMESPACE_KEY]) if _NAMESPACE_KEY in entries else entries
