"""The user's choice of a parser and a role labeler, and the syntax of their names.

builtin | none | CHECKPOINT[:CHECKPOINT] | stanza[:DIRECTORY] | spacy[:PIPELINE]
| allennlp[:ARCHIVE] | an annotation file
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from gcn_nmt.runtime.precision import Precision

# The kinds of component. A fingerprint stores one of these as its "kind".
ALLENNLP = "allennlp"
BUILTIN_KIND = "builtin"
CHECKPOINT = "checkpoint"
FILE = "file"
NONE = "none"
SPACY = "spacy"
STANZA = "stanza"

_CHECKPOINT_SUFFIXES = (".pt", ".safetensors")


@dataclass(frozen=True)
class AnnotatorConfig:
    """The options of an annotator. Each field has the name of its command-line flag.

    Attributes:
        parser: The name of the source of trees, or None for the default.
        srl: The name of the source of semantic roles, or None for the default.
        language: The language of the text, unless a checkpoint records it.
        keep_predicates: Label the predicates that the input has, instead of detecting them.
        device: A torch device. The default is a GPU if there is one.
        precision: The precision of matrix products.
    """

    parser: str | None = None
    srl: str | None = None
    language: str = "en"
    keep_predicates: bool = False
    device: str | None = None
    precision: Precision = "auto"

    @classmethod
    def from_names(cls, parser: Path | str | None, srl: Path | str | None, **options: Any) -> Self:
        """Build a config from names that may be paths. `options` are the other fields."""
        parser_name = str(parser) if parser else None
        labeler_name = str(srl) if srl else None
        return cls(parser_name, labeler_name, **options)

    @property
    def file_fingerprint(self) -> dict[str, str]:
        """The fingerprint of parses that came with the data."""
        return build_file_fingerprint(self.language)


def build_file_fingerprint(language: str) -> dict[str, str]:
    """Return the fingerprint of parses in `language` that no component produced."""
    if is_english(language):
        return {"kind": FILE}
    return {"kind": FILE, "language": language}


def is_english(language: str) -> bool:
    """Return whether `language` is a code for English, such as "en", "eng" or "en_GB"."""
    return language.lower().partition("_")[0] in ("en", "eng")


def get_component_kind(name: str) -> str:
    """Return the kind of the component `name`. A name that is no keyword is a checkpoint's path."""
    prefix = name.partition(":")[0]
    if prefix in (ALLENNLP, SPACY, STANZA) or name in (BUILTIN_KIND, NONE):
        return prefix
    return CHECKPOINT


def is_annotation_file(name: str | None) -> bool:
    """Return whether `name` is the path of precomputed annotations, and not a component."""
    if not name or name.endswith(_CHECKPOINT_SUFFIXES):
        return False
    return get_component_kind(name) == CHECKPOINT
