"""The checkpoint from which a run with `--finetune-from-model` takes its model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fairseq_plugins.stored_run import StartCheckpoint, find_start_checkpoint, read_stored_run
from gcn_nmt.checkpoints.metadata import CheckpointMetadata
from gcn_nmt.checkpoints.transfer import extend_schema
from gcn_nmt.data.schema import Schema
from gcn_nmt.tasks import annotation
from gcn_nmt.tasks.registry import get_task


@dataclass(frozen=True)
class BaseModel:
    """The model that a run fine-tunes. When that run resumes, it is its own last checkpoint.

    Attributes:
        start: The checkpoint.
        metadata: Its metadata.
        architecture: Its `--arch`, which selects the recipe unless the user specifies another.
    """

    start: StartCheckpoint
    metadata: CheckpointMetadata
    architecture: str

    @property
    def uses_pretrained_recipe(self) -> bool:
        """Whether `--pretrained` selected its backbone, which the preset does not expect."""
        schema = self.metadata.schema
        return schema.has_pretrained_tokenizer and schema.task != annotation.SPEC.name

    def extend_schema(self, data: Schema, training_words: Iterable[str]) -> Schema:
        """Return the schema of the fine-tuned model. Frozen word vectors get no new words."""
        new_words = () if self.metadata.options.get("static_vectors") else training_words
        return extend_schema(self.metadata.schema, data, new_words)


def find_base_model(settings: Mapping[str, Any]) -> BaseModel | None:
    """Return the base model of the flags `settings`, or None unless they fine-tune one of ours."""
    if not settings.get("finetune_from_model"):
        return None
    start = find_start_checkpoint(settings)
    assert start
    stored_run = read_stored_run(start.path)
    metadata = stored_run.read_model_metadata()
    if metadata is None:
        return None
    default_architecture = get_task(metadata.schema.task).default_architecture
    return BaseModel(start, metadata, stored_run.settings.get("arch", default_architecture))
