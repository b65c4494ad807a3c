"""A model's weights and metadata, from a file of either kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from gcn_nmt.checkpoints.metadata import METADATA_KEY, CheckpointMetadata
from gcn_nmt.checkpoints.migration import migrate_weight_names
from gcn_nmt.checkpoints.state import WEIGHT_PREFIX, read_state
from gcn_nmt.errors import InputError
from gcn_nmt.tasks.registry import get_task


@dataclass(frozen=True)
class Checkpoint:
    """The metadata, and the weights under the names of the library's model."""

    metadata: CheckpointMetadata
    weights: dict[str, Tensor]

    def build_model(self, device: torch.device) -> Any:
        """Return the task's model with these weights, in evaluation mode on `device`."""
        schema = self.metadata.schema
        model_factory = get_task(schema.task).load_model_factory()
        with torch.random.fork_rng(devices=[]):  # preserves the caller's random state
            model = model_factory(self.metadata.build_config(), schema)
        model.load_state_dict(self.weights)
        return model.to(device).eval()


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a file that `fairseq-train` or `gcn-nmt export` wrote, or a quantized one."""
    try:
        state = read_state(path)
        metadata = CheckpointMetadata.from_dict(state["task_state"][METADATA_KEY])
        weights = {
            name.removeprefix(WEIGHT_PREFIX): weight for name, weight in state["model"].items()
        }
    except (KeyError, RuntimeError, TypeError, ValueError):
        raise InputError(f"{path} is damaged or is not a gcn-nmt checkpoint") from None
    return Checkpoint(metadata, migrate_weight_names(weights))


def read_ensemble(paths: Sequence[Path], task: str | None = None) -> list[Checkpoint]:
    """Read checkpoints of our models that have one schema, and if specified, are for `task`."""
    checkpoints = list(map(read_checkpoint, paths))
    if not checkpoints:
        raise InputError("specify at least one checkpoint")
    for path, checkpoint in zip(paths, checkpoints, strict=True):
        schema = checkpoint.metadata.schema
        if task not in (None, schema.task):
            raise InputError(f"{path} is a model for {schema.task}; expected one for {task}")
        if not checkpoint.metadata.options:
            raise InputError(f"{path} is one of fairseq's own models; use fairseq's commands")
        mismatch = schema.find_mismatch(checkpoints[0].metadata.schema)
        if mismatch:
            raise InputError(
                f"{path} has another {mismatch} than {paths[0]}; "
                "specify models of one data directory"
            )
    example_encoder = checkpoints[0].metadata.build_example_encoder()
    for checkpoint in checkpoints[1:]:
        example_encoder.require_same_encoding(checkpoint.metadata.build_config())
    return checkpoints
