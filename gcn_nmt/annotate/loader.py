"""Describe and load the components that a plan names."""

from pathlib import Path

from gcn_nmt.annotate.allennlp import AllenNLPLabeler
from gcn_nmt.annotate.builtin import BUILTIN, JointModel
from gcn_nmt.annotate.component import Component
from gcn_nmt.annotate.config import (
    ALLENNLP,
    BUILTIN_KIND,
    CHECKPOINT,
    SPACY,
    STANZA,
    AnnotatorConfig,
    get_component_kind,
    is_annotation_file,
    is_english,
)
from gcn_nmt.annotate.labeler import RoleLabeler
from gcn_nmt.annotate.resolver import (
    LABELER_FLAG,
    PARSER_FLAG,
    ComponentDescription,
    ComponentSpec,
)
from gcn_nmt.annotate.spacy import SpacyParser, is_installed_pipeline, read_pipeline_language
from gcn_nmt.annotate.stanza import StanzaParser
from gcn_nmt.checkpoints.checkpoint import Checkpoint, read_ensemble
from gcn_nmt.checkpoints.hub import locate_ensemble
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import ROLES, SYNTAX
from gcn_nmt.runtime.devices import select_device
from gcn_nmt.tasks.roles.encoding import TASK as ROLE_LABELING_TASK

_ANNOTATION_TASK = "annotation"
_GRAPHS_BY_FLAG = {PARSER_FLAG: SYNTAX, LABELER_FLAG: ROLES}
_NAME_TEMPLATES = {
    STANZA: "stanza:DIRECTORY",
    SPACY: "spacy:DIRECTORY",
    ALLENNLP: "allennlp[:ARCHIVE]",
}


class ComponentLoader:
    """Reads each checkpoint and loads each component once, when it is first requested."""

    def __init__(self, config: AnnotatorConfig) -> None:
        self._config = config
        self._checkpoints: dict[str, list[Checkpoint]] = {}
        self._components: dict[str, Component] = {}

    def describe_components(self, allow_files: bool) -> dict[str, ComponentDescription]:
        """Return, by name, a description of each checkpoint and spaCy pipeline in the config.

        Args:
            allow_files: Skip the names of annotation files, instead of reading them as checkpoints.
        """
        descriptions = {}
        for name in (self._config.parser, self._config.srl):
            if not name or (allow_files and is_annotation_file(name)):
                continue
            kind = get_component_kind(name)
            location = name.partition(":")[2]
            if kind == CHECKPOINT:
                descriptions[name] = self._describe_checkpoint(name)
            elif kind == SPACY and location:
                descriptions[name] = ComponentDescription(language=read_pipeline_language(location))
        return descriptions

    def load(self, spec: ComponentSpec, flag: str) -> Component:
        """Return the component of `spec`, which must produce the graph that `flag` asks for."""
        name = _require_loadable_name(spec, flag)
        if name not in self._components:
            self._components[name] = self._build_component(name, spec)
        component = self._components[name]
        graph = _GRAPHS_BY_FLAG[flag]
        if graph not in component.assigns:
            raise InputError(f"{flag} {name} produces no {graph!r} graph; specify another")
        required = spec.required_fingerprint
        if required and component.compute_fingerprint()["sha256"] != required["sha256"]:
            raise InputError(
                f"the model's training data had another release of the annotator {name}; "
                f"specify that release's files as {flag}, or {flag} {name} to accept this one"
            )
        return component

    def _describe_checkpoint(self, name: str) -> ComponentDescription:
        self._checkpoints[name] = self._read_checkpoints(name)
        schema = self._checkpoints[name][0].metadata.schema
        if schema.task == ROLE_LABELING_TASK:
            return ComponentDescription(assigns_roles=True, training_parser=schema.annotator)
        return ComponentDescription(assigns_roles=bool(schema.graphs.get(ROLES)))

    def _read_checkpoints(self, name: str) -> list[Checkpoint]:
        """Read the checkpoints `name`, or take those that were read for their description."""
        checkpoints = self._checkpoints.pop(name, None) or read_ensemble(_list_paths(name))
        task = checkpoints[0].metadata.schema.task
        is_one_annotator = task == _ANNOTATION_TASK and len(checkpoints) == 1
        if task != ROLE_LABELING_TASK and not is_one_annotator:
            raise InputError(
                f"{name} is not one annotator or a role labeler (its task is {task}); "
                "specify another model"
            )
        return checkpoints

    def _build_component(self, name: str, spec: ComponentSpec) -> Component:
        device = select_device(self._config.device)
        location = name.partition(":")[2]
        if spec.kind == STANZA:
            return StanzaParser(location, spec.language, device)
        if spec.kind == SPACY:
            return SpacyParser(location, spec.language)
        if spec.kind == ALLENNLP:
            return AllenNLPLabeler(location, device)
        if spec.kind == BUILTIN_KIND and not is_english(spec.language):
            raise InputError(
                f"the built-in annotator reads English, not {spec.language!r}; "
                "specify --parser stanza for Stanza's model, or supply your own parses"
            )
        paths = _list_paths(name)
        checkpoints = self._read_checkpoints(name)
        if checkpoints[0].metadata.schema.task == ROLE_LABELING_TASK:
            return RoleLabeler(paths, checkpoints, device, self._config.precision)
        return JointModel(paths[0], checkpoints[0], device, self._config.precision)


def _list_paths(name: str) -> list[Path]:
    if name == BUILTIN_KIND:
        return [BUILTIN]
    return locate_ensemble(name)


def _require_loadable_name(spec: ComponentSpec, flag: str) -> str:
    """Return the name of `spec`, unless it comes from a fingerprint and is not safe to load."""
    fingerprint = spec.required_fingerprint or {}
    is_recorded_pipeline = spec.kind == SPACY and "name" in fingerprint
    if spec.name and (not is_recorded_pipeline or is_installed_pipeline(fingerprint["name"])):
        return spec.name
    raise InputError(
        "the model's training data had an annotator of its own "
        f"({fingerprint.get('name') or spec.kind}, SHA-256 {fingerprint['sha256'][:12]}...); "
        f"specify it as {flag} {_NAME_TEMPLATES.get(spec.kind, 'CHECKPOINT')}"
    )
