"""Decide which parser and role labeler to use. This module reads no file and loads no model.

A *fingerprint* identifies the annotator of a data directory, and its checkpoints store it too. It
has the parser's "kind" and "sha256", possibly a "name" and a "language", and the same keys with
the prefix "srl_" if the role labeler is another component.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from gcn_nmt.annotate.config import (
    BUILTIN_KIND,
    CHECKPOINT,
    FILE,
    NONE,
    SPACY,
    STANZA,
    AnnotatorConfig,
    get_component_kind,
    is_annotation_file,
    is_english,
)
from gcn_nmt.graphs.sentence import ROLES, SYNTAX

LABELER_PREFIX = "srl_"
PARSER_FLAG = "--parser"
LABELER_FLAG = "--srl"

type Fingerprint = Mapping[str, str]


class InputKind(Enum):
    """How the caller supplies an annotator's input."""

    DIRECT = auto()
    """Text or sentences. Each name in the config must be that of a component."""
    CORPUS = auto()
    """A file. A name may be that of annotations, which the caller attaches (`AnnotationFiles`)."""
    PARSED_CORPUS = auto()
    """As `CORPUS`, and the records keep their own parses unless a parser is specified."""


@dataclass(frozen=True)
class ComponentDescription:
    """What the files of a checkpoint or a spaCy pipeline state about it.

    Attributes:
        assigns_roles: Whether it predicts semantic roles.
        language: Its language, if it states one.
        training_parser: For a role labeler that reads trees, the fingerprint of their parser.
    """

    assigns_roles: bool = False
    language: str | None = None
    training_parser: Fingerprint | None = None


@dataclass(frozen=True)
class ComponentSpec:
    """A component to load.

    Attributes:
        kind: One of the kinds in `gcn_nmt.annotate.config`.
        name: Its name, as in `--parser`. None if a fingerprint requires it but cannot locate it,
            which is an error only if the component is ever needed.
        language: The language to load it for.
        required_fingerprint: The fingerprint that it must have, unless the user specified it.
    """

    kind: str
    name: str | None
    language: str
    required_fingerprint: Fingerprint | None = None


@dataclass(frozen=True)
class AnnotationPlan:
    """The components of an annotator.

    Attributes:
        parser: The source of trees and tags, if any.
        labeler: The source of roles, if any. It is `parser` if one model predicts both.
        language: The language of the text.
        keeps_parses: Whether a sentence that has a tree keeps it, although there is a parser.
    """

    parser: ComponentSpec | None
    labeler: ComponentSpec | None
    language: str
    keeps_parses: bool = False

    @property
    def generated_graphs(self) -> list[str]:
        """The graphs that the components add to raw text."""
        specs = {SYNTAX: self.parser, ROLES: self.labeler}
        return [graph for graph, spec in specs.items() if spec]

    @property
    def parser_tokenizes(self) -> bool:
        """Whether the parser splits words and sentences itself. Otherwise our rules do."""
        return self.parser is not None and self.parser.kind in (SPACY, STANZA)


def resolve_plan(
    config: AnnotatorConfig,
    training_fingerprint: Fingerprint | None,
    input_kind: InputKind,
    descriptions: Mapping[str, ComponentDescription],
) -> AnnotationPlan:
    """Return the components to use.

    Each is the one that `config` names, or else the one in `training_fingerprint`. The default
    parser is that of the role labeler's training data, or the built-in one. The default role
    labeler is the parser itself if it is one of our models, or the built-in one for English.

    Args:
        config: The user's options.
        training_fingerprint: If the output is a model's input, the annotator of its training data.
        input_kind: How the input is supplied.
        descriptions: By name, a description of each checkpoint and spaCy pipeline in `config`.
    """
    recorded = training_fingerprint or {}
    language = recorded.get("language", config.language)
    labeler_fingerprint = _extract_labeler_fingerprint(recorded)
    parser_name, labeler_name = _select_names(config, input_kind, bool(labeler_fingerprint))
    parser_description = descriptions.get(parser_name or "")
    labeler_description = descriptions.get(labeler_name or "", ComponentDescription())
    labeler_training_parser = labeler_description.training_parser or {}

    if parser_name:
        parser = _build_named_spec(parser_name, language)
    elif training_fingerprint is not None:
        parser = _build_recorded_spec(training_fingerprint, language)
    else:
        labeler_language = labeler_training_parser.get("language", language)
        builtin_parser = _build_named_spec(BUILTIN_KIND, labeler_language)
        parser = _build_recorded_spec(labeler_training_parser, language) or builtin_parser

    if labeler_name:
        labeler = _build_named_spec(labeler_name, language)
    elif labeler_fingerprint:
        labeler = _build_recorded_spec(labeler_fingerprint, language)
    elif parser is None and recorded:
        labeler = None  # the training data came with all of its annotations
    else:
        labeler = _select_default_labeler(parser, parser_description, language)

    # A labeler that was trained on its data's own parses should read such parses too.
    keeps_parses = not parser_name and labeler_training_parser.get("kind") == FILE
    return AnnotationPlan(parser, labeler, language, keeps_parses)


def _select_names(
    config: AnnotatorConfig, input_kind: InputKind, has_recorded_labeler: bool
) -> tuple[str | None, str | None]:
    """Return the parser's and the labeler's names, with `NONE` for what the input supplies."""
    parser_name = config.parser
    labeler_name = config.srl
    if input_kind is InputKind.DIRECT:
        return parser_name, labeler_name
    if is_annotation_file(labeler_name):
        labeler_name = NONE
    if is_annotation_file(parser_name):
        return NONE, labeler_name or NONE  # the file's parses keep their own roles
    if input_kind is InputKind.PARSED_CORPUS and not parser_name:
        default_labeler_name = None if has_recorded_labeler else NONE
        return NONE, labeler_name or default_labeler_name
    return parser_name, labeler_name


def _select_default_labeler(
    parser: ComponentSpec | None, description: ComponentDescription | None, language: str
) -> ComponentSpec | None:
    """Return the role labeler that suits `parser`, which has `description`."""
    if parser and parser.kind in (BUILTIN_KIND, CHECKPOINT):
        lacks_roles = description is not None and not description.assigns_roles
        return None if lacks_roles else parser
    if description and description.language:
        language = description.language
    return _build_named_spec(BUILTIN_KIND, language) if is_english(language) else None


def _extract_labeler_fingerprint(fingerprint: Fingerprint) -> dict[str, str]:
    return {
        key.removeprefix(LABELER_PREFIX): value
        for key, value in fingerprint.items()
        if key.startswith(LABELER_PREFIX)
    }


def _build_named_spec(name: str, language: str) -> ComponentSpec | None:
    if name == NONE:
        return None
    return ComponentSpec(get_component_kind(name), name, language)


def _build_recorded_spec(fingerprint: Fingerprint, language: str) -> ComponentSpec | None:
    """Return the component that has `fingerprint`. A fingerprint never supplies a path."""
    kind = fingerprint.get("kind", FILE)
    if kind in (FILE, NONE):
        return None
    package_name = fingerprint.get("name")
    name = None
    if kind == BUILTIN_KIND or (kind == STANZA and package_name == ""):
        name = kind
    elif kind == SPACY and package_name:
        name = f"{SPACY}:{package_name}"
    return ComponentSpec(kind, name, fingerprint.get("language", language), fingerprint)
