"""Checkpoint averaging and conversion."""

from collections.abc import Sequence
from pathlib import Path

from gcn_nmt.checkpoints.checkpoint import read_ensemble
from gcn_nmt.checkpoints.metadata import METADATA_KEY
from gcn_nmt.checkpoints.safetensors_file import SAFETENSORS_SUFFIX
from gcn_nmt.checkpoints.state import WEIGHT_PREFIX, read_state, write_state
from gcn_nmt.errors import InputError
from gcn_nmt.io.overwrite_guard import require_distinct_output


def export_checkpoints(paths: Sequence[Path], destination: Path) -> None:
    """Write the mean of the weights at `paths` to `destination`, without the optimizer.

    The suffix of `destination` selects fairseq's format or safetensors.
    """
    if destination.suffix not in (".pt", SAFETENSORS_SUFFIX):
        raise InputError(f"-o is {destination}; expected a name that ends in .pt or .safetensors")
    require_distinct_output(destination, paths, "-o")
    first, *others = read_ensemble(paths)
    for path, other in zip(paths[1:], others, strict=True):
        mismatch = other.metadata.find_mismatch(first.metadata)
        if mismatch:
            raise InputError(
                f"{path} has another {mismatch} than {paths[0]}; specify checkpoints of one run"
            )
    state = read_state(paths[0])
    state.pop("last_optimizer_state", None)
    state["task_state"][METADATA_KEY] = first.metadata.to_dict()
    state["model"] = {}
    for name, weight in first.weights.items():
        total = sum((other.weights[name] for other in others), weight.double())
        state["model"][WEIGHT_PREFIX + name] = (total / len(paths)).to(weight.dtype)
    write_state(state, destination)
