"""`prepare --reuse`: the schema and the annotator of a checkpoint or of a data directory."""

from dataclasses import replace
from pathlib import Path

from gcn_nmt.annotate.config import NONE, AnnotatorConfig
from gcn_nmt.annotate.resolver import (
    LABELER_FLAG,
    PARSER_FLAG,
    ComponentSpec,
    InputKind,
    resolve_plan,
)
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.checkpoints.hub import CHECKPOINT_SUFFIXES, locate_checkpoint
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError


def has_schema(path: Path) -> bool:
    """Return whether `path` names a checkpoint or a directory, and not a tokenizer's file."""
    return path.is_dir() or locate_checkpoint(path).suffix in CHECKPOINT_SUFFIXES


def read_reused_schema(path: Path, task: str) -> Schema:
    """Return the schema of the checkpoint or data directory `path`, which must be for `task`."""
    location = locate_checkpoint(path)
    if location.is_dir():
        schema = DatasetDirectory.open(location).schema
    else:
        schema = read_checkpoint(location).metadata.schema
    if schema.task != task:
        raise InputError(f"--reuse {path} is for {schema.task}; expected one for {task}")
    return schema


def inherit_annotator(config: AnnotatorConfig, schema: Schema) -> AnnotatorConfig:
    """Return `config` with the language of `schema`, and by default also with its annotator."""
    plan = resolve_plan(config, schema.provenance, InputKind.DIRECT, descriptions={})
    config = replace(config, language=plan.language)
    if config.parser:
        return config
    config = replace(config, parser=_get_component_name(plan.parser, PARSER_FLAG))
    if plan.labeler is plan.parser:
        return config
    return replace(config, srl=_get_component_name(plan.labeler, LABELER_FLAG))


def _get_component_name(spec: ComponentSpec | None, flag: str) -> str:
    if spec is None:
        return NONE
    if spec.name is None:
        raise InputError(
            f"the data of --reuse had an annotator of its own ({spec.kind}); specify it as {flag}"
        )
    return spec.name
