"""The numeric precision of matrix products."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Literal

import torch

from gcn_nmt.errors import InputError

Precision = Literal["auto", "bf16", "fp32", "int8"]


class _ThreadState(threading.local):
    is_int8_enabled = False


_thread_state = _ThreadState()


def has_bf16(device: torch.device) -> bool:
    """Return whether `device` has bf16 instructions. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def has_int8(device: torch.device) -> bool:
    """Return whether `device` is an x86 processor with vector instructions for int8 products."""
    return device.type == "cpu" and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def prefer_int8(precision: Precision, device: torch.device) -> Precision:
    """Resolve `auto` to `int8` if `device` has it. For models whose accuracy in int8 is known."""
    return "int8" if precision == "auto" and has_int8(device) else precision


def autocast(precision: Precision, device: torch.device) -> AbstractContextManager[object]:
    """Return a context in which matrix products on `device` run at `precision`.

    With `int8`, the context computes no gradients, and everything but large products is in fp32.
    """
    if precision == "int8":
        return _enable_int8(device)
    if precision != "auto":
        return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bf16")
    if device.type == "cuda" and not has_bf16(device):
        return torch.autocast("cuda", torch.float16)  # training then needs a loss scaler
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device))


def is_int8_enabled() -> bool:
    """Return whether this thread is in the context of `autocast("int8", ...)`."""
    return _thread_state.is_int8_enabled


def get_compute_dtype(tensor: torch.Tensor) -> torch.dtype:
    """Return the dtype in which a matrix product of `tensor` runs in the current context."""
    device_type = tensor.device.type
    if torch.is_autocast_enabled(device_type):
        return torch.get_autocast_dtype(device_type)
    return tensor.dtype


@contextmanager
def _enable_int8(device: torch.device) -> Iterator[None]:
    if not has_int8(device):
        raise InputError(
            f"--precision int8 needs an x86 CPU with AVX2, and the device {device} is not one; "
            "specify --precision auto"
        )
    was_enabled = _thread_state.is_int8_enabled
    _thread_state.is_int8_enabled = True
    try:
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            yield
    finally:
        _thread_state.is_int8_enabled = was_enabled
