"""Selection of a torch device."""

import torch

from gcn_nmt.errors import InputError


def select_device(name: str | None) -> torch.device:
    """Return the device called `name`; if `name` is None, a GPU if there is one, else the CPU."""
    default_name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name or default_name).device
    except (AssertionError, ImportError, RuntimeError):
        raise InputError(f"this machine has no device {name!r}; specify --device cpu") from None
