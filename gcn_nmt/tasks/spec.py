"""The description of a task, by which every command finds its parts.

Parts are import strings (`module:attribute`), so that listing the tasks does not import torch.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

type Preset = Mapping[str, Any]
"""Default values of fairseq's flags and of model options, by their names in Python."""

TRAINING_DEFAULTS: Preset = {
    "criterion": "head_loss",
    "optimizer": "averaged_adam",
    "adam_betas": "(0.9, 0.98)",
    "lr_scheduler": "inverse_sqrt",
    "clip_norm": 1.0,
    "maximize_best_checkpoint_metric": True,
    # Validate and save after each epoch, and within the long epochs of a large corpus.
    "save_interval_updates": 5000,
    "keep_interval_updates": 1,
    "keep_last_epochs": 1,
}
"""The base of every preset."""


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    """One head on the shared encoder.

    Attributes:
        name: fairseq's `--task`, which data directories and checkpoints record.
        command_name: The word after `gcn-nmt prepare`, `score` and `compare`.
        config: An `EncoderConfig` subclass. Each field becomes a flag.
        example_encoder: An `ExampleEncoder` subclass.
        model: Builds a `HeadModel` from a config and a schema.
        metric: A `Metric` subclass, for validation and `fairseq-generate`.
        presets: A mapping from each `--arch` to its `Preset`.
        default_architecture: The `--arch` of a study that specifies none.
        preparer: `(files_by_split, destination, **options) -> DatasetDirectory`.
        evaluator: Scores output files: `(gold, files, **options) -> EvaluationResult`.
        pipeline: A `Pipeline` subclass, which runs a checkpoint on raw input.
    """

    name: str
    command_name: str
    config: str
    example_encoder: str
    model: str
    metric: str
    presets: str
    default_architecture: str
    preparer: str | None = None
    evaluator: str | None = None
    pipeline: str | None = None

    def load_config_class(self) -> Any:
        """Import `config`."""
        return resolve_name(self.config)

    def load_example_encoder_class(self) -> Any:
        """Import `example_encoder`."""
        return resolve_name(self.example_encoder)

    def load_model_factory(self) -> Callable[..., Any]:
        """Import `model`."""
        return resolve_name(self.model)

    def load_metric_class(self) -> Any:
        """Import `metric`."""
        return resolve_name(self.metric)

    def load_presets(self) -> Mapping[str, Preset]:
        """Import `presets`."""
        return resolve_name(self.presets)
