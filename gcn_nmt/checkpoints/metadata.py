"""What a checkpoint records besides its weights."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.models.config import format_flag
from gcn_nmt.tasks.registry import get_task

FORMAT_VERSION = 3
METADATA_KEY = "gcn_nmt"
"""The key of the metadata in fairseq's task state, or in safetensors' metadata."""
_LATER_RELEASE = "the checkpoint was written by a later release; upgrade gcn-nmt"


@dataclass(frozen=True)
class CheckpointMetadata:
    """What is needed to rebuild a model."""

    schema: Schema
    options: dict[str, Any]
    """The fields of the model's config. It is empty for one of fairseq's own models."""
    longest_source: int = 0
    """The number of tokens in the longest training source. Format 1 does not record it."""
    multi_sentence_fraction: float = 0.0
    """The fraction of training sources that contain several sentences, from format 3 on."""
    shortlist: bytes | None = None
    """The lexical shortlist of a translation model, for `Shortlist.from_bytes`."""

    def build_config(self) -> Any:
        """Return the model's config. An option that the checkpoint lacks has its default."""
        return get_task(self.schema.task).load_config_class()(**self.options)

    def build_example_encoder(self) -> Any:
        """Return the `ExampleEncoder` of the model."""
        encoder_class = get_task(self.schema.task).load_example_encoder_class()
        return encoder_class(self.build_config(), self.schema)

    def find_mismatch(self, other: "CheckpointMetadata") -> str | None:
        """Return what makes `other` a different model, or None.

        Dropout rates and the initial gain may differ.
        """
        schema_mismatch = self.schema.find_mismatch(other.schema)
        if schema_mismatch:
            return schema_mismatch
        if bool(self.options) != bool(other.options):
            return "--arch"
        other_options = asdict(other.build_config())
        for name, value in asdict(self.build_config()).items():
            if value != other_options[name] and not name.endswith(("dropout", "gain")):
                return format_flag(name)
        return None

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that `torch.load` accepts with `weights_only=True`."""
        schema = {field.name: getattr(self.schema, field.name) for field in fields(Schema)}
        schema["segmenter"] = schema["segmenter"] or None  # the safe loader refuses empty bytes
        return {"format_version": FORMAT_VERSION, **vars(self), "schema": schema}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Read the result of `to_dict`, of this or any earlier format version."""
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(_LATER_RELEASE)
        segmenter = stored["schema"]["segmenter"] or b""
        schema = Schema(**stored["schema"] | {"segmenter": segmenter})
        option_fields = fields(get_task(schema.task).load_config_class())
        if stored["options"].keys() - {field.name for field in option_fields}:
            raise InputError(_LATER_RELEASE)
        return cls(
            schema,
            stored["options"],
            stored.get("longest_source", 0),
            stored.get("multi_sentence_fraction", 0.0),
            shortlist=stored.get("shortlist"),
        )
