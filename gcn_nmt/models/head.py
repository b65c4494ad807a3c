"""The interfaces that every task's model and example encoder implement."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn

from gcn_nmt.data.collation import Batch, collate
from gcn_nmt.data.examples import Example
from gcn_nmt.data.label_coverage import LabelCoverage
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.models.config import format_flag
from gcn_nmt.models.encoder import GraphEncoder


@dataclass(frozen=True)
class ExampleEncoder:
    """Converts a task's records to examples, and examples to batches. It has no weights."""

    encoding_options: ClassVar[tuple[str, ...]] = ()
    """The options of `config` that change the examples."""
    config: Any
    schema: Schema

    def require_same_encoding(self, config: Any) -> None:
        """Raise `InputError` unless a model with `config` can read this encoder's batches."""
        for name in self.encoding_options:
            if getattr(config, name) != getattr(self.config, name):
                raise InputError(
                    f"the checkpoints differ in {format_flag(name)}, which changes their input; "
                    "specify checkpoints that agree in it"
                )

    def collate(self, examples: Sequence[Example]) -> Batch:
        """Join `examples` into a batch."""
        return collate(examples, self.schema.tokenizer.pad_id)


class HeadModel(nn.Module, ABC):
    """A `GraphEncoder` with the head of one task. It is built from a config and a schema.

    Calling it on a batch returns the head's outputs, from which the loss is computed.
    """

    pretrained_prefix: ClassVar[str | tuple[str, ...]] = "encoder.backbone.base."
    """The prefix of the parameters that a pretrained backbone trains at the base learning rate."""
    encoder: GraphEncoder
    requires: list[str]
    """The graphs and tags that its input must have."""

    @abstractmethod
    def compute_losses(
        self, outputs: Any, batch: Batch, label_smoothing: float
    ) -> dict[str, Tensor]:
        """Return the summed `loss`, and optionally the unsmoothed `nll_loss`."""


def build_label_coverage(models: Sequence[HeadModel], schema: Schema) -> LabelCoverage:
    """Return the check of an input's arc labels against those that `models` were trained on."""
    required_names = {name for model in models for name in model.requires}
    known_labels = {name: schema.graphs[name] for name in schema.graphs if name in required_names}
    reads_labels = any(model.encoder.reads_arc_labels for model in models)
    return LabelCoverage(known_labels, warn_only=not reads_labels)
