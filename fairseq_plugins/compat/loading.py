"""fairseq's checkpoints do not pass torch's safe loader, and a damaged one ends in a traceback.

A checkpoint stores a model's flags in a `Namespace`, and a resumed state reaches the other ranks
with placeholders for tensors. Both types are harmless. That state also contains its configuration
as omegaconf objects, which no rank needs to receive. And fairseq reads no safetensors file.
"""

from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils
from fairseq.dataclass.utils import overwrite_args_by_name
from fairseq.distributed import utils as distributed_utils
from omegaconf import OmegaConf

from fairseq_plugins.stored_run import is_verified
from gcn_nmt.checkpoints.safetensors_file import SAFETENSORS_SUFFIX
from gcn_nmt.checkpoints.state import read_state, wrap_load_errors
from gcn_nmt.errors import InputError


def patch_checkpoint_loading() -> None:
    """Allow the two types, and verify the checksums of a checkpoint that is not yet verified."""
    torch.serialization.add_safe_globals([Namespace, distributed_utils._TensorPlaceholder])
    original_load = checkpoint_utils.load_checkpoint_to_cpu
    original_broadcast = distributed_utils.broadcast_object

    def load_checkpoint_to_cpu(path: str, *args: Any, **kwargs: Any) -> Any:
        if Path(path).suffix == SAFETENSORS_SUFFIX:
            return _load_safetensors(Path(path), *args, **kwargs)
        if is_verified(Path(path)):
            return original_load(path, *args, **kwargs)
        with wrap_load_errors(Path(path)):
            return original_load(path, *args, **kwargs)

    def broadcast_object(value: Any, *args: Any, **kwargs: Any) -> Any:
        is_checkpoint = isinstance(value, dict) and "cfg" in value
        if is_checkpoint:
            value = value | {"cfg": None}
        return original_broadcast(value, *args, **kwargs)

    checkpoint_utils.load_checkpoint_to_cpu = load_checkpoint_to_cpu
    distributed_utils.broadcast_object = broadcast_object


def _load_safetensors(
    path: Path, arg_overrides: dict[str, Any] | None = None, load_on_all_ranks: bool = False
) -> dict[str, Any]:
    """Return the state of an exported file, as `load_checkpoint_to_cpu` does for fairseq's own."""
    state = read_state(path)
    if not state.get("cfg"):
        raise InputError(
            f"{path} has no fairseq configuration; use it with gcn-nmt or --finetune-from-model"
        )
    state["cfg"] = OmegaConf.create(state["cfg"], flags={"allow_objects": True})
    if arg_overrides is not None:
        overwrite_args_by_name(state["cfg"], arg_overrides)
    return checkpoint_utils._upgrade_state_dict(state)
