"""The whole state that `fairseq-train` saves: weights, optimizer, configuration and metadata."""

import io
import pickle
import zipfile
import zlib
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from gcn_nmt.checkpoints.metadata import METADATA_KEY
from gcn_nmt.checkpoints.safetensors_file import (
    SAFETENSORS_SUFFIX,
    SafetensorsContent,
    read_safetensors,
    serialize_safetensors,
)
from gcn_nmt.errors import InputError
from gcn_nmt.io.atomic_write import write_atomically

WEIGHT_PREFIX = "network."
"""The plugin's models contain the library's model under this name."""
_EXPORTED_EXTRA_KEYS = ("train_iterator", "val_loss")


@contextmanager
def wrap_load_errors(path: Path) -> Iterator[None]:
    """Verify the checksums of `path`, and convert the errors of `torch.load` to `InputError`."""
    try:
        if zipfile.is_zipfile(path):  # torch writes checksums, and never reads them
            with zipfile.ZipFile(path) as archive:
                if archive.testzip():
                    raise zipfile.BadZipFile
        yield
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except pickle.UnpicklingError:
        if not zipfile.is_zipfile(path):
            raise _build_damage_error(path) from None
        raise InputError(f"{path} contains more than tensors and plain values; refused") from None
    except (EOFError, OSError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error):
        raise _build_damage_error(path) from None


def read_state(path: Path) -> dict[str, Any]:
    """Return the content of the file at `path`, with memory-mapped tensors."""
    if path.suffix == SAFETENSORS_SUFFIX:
        return _read_safetensors_state(path)
    torch.serialization.add_safe_globals([Namespace])  # how fairseq stores a model's flags
    with wrap_load_errors(path):
        return torch.load(path, map_location="cpu", weights_only=True, mmap=True)


def write_state(state: dict[str, Any], path: Path) -> None:
    """Write `state` to `path` atomically. A safetensors file omits the optimizer's state."""
    buffer = io.BytesIO()  # so that a full disk raises OSError
    if path.suffix == SAFETENSORS_SUFFIX:
        buffer.write(serialize_safetensors(_select_exported_content(state)))
    else:
        torch.save(state, buffer)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(buffer.getbuffer())


def _read_safetensors_state(path: Path) -> dict[str, Any]:
    try:
        metadata, weights, run = read_safetensors(path)
    except (KeyError, RuntimeError, SafetensorError, TypeError, ValueError):
        raise InputError(f"{path} is damaged or is not a gcn-nmt checkpoint") from None
    model_state = {WEIGHT_PREFIX + name: weight for name, weight in weights.items()}
    return {**run, "model": model_state, "task_state": {METADATA_KEY: metadata}}


def _select_exported_content(state: dict[str, Any]) -> SafetensorsContent:
    weights = {name.removeprefix(WEIGHT_PREFIX): weight for name, weight in state["model"].items()}
    extra_state = state.get("extra_state", {})
    run = {
        "cfg": state.get("cfg"),
        "optimizer_history": state.get("optimizer_history", [])[-1:],
        "extra_state": {key: extra_state.get(key) for key in _EXPORTED_EXTRA_KEYS},
    }
    return SafetensorsContent(state["task_state"][METADATA_KEY], weights, run)


def _build_damage_error(path: Path) -> InputError:
    return InputError(f"{path} is damaged or is not a checkpoint; use another copy")
