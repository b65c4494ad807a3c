"""What a checkpoint or a data directory contains, as plain values and as text."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gcn_nmt.checkpoints.hub import locate_checkpoint
from gcn_nmt.checkpoints.metadata import METADATA_KEY, CheckpointMetadata
from gcn_nmt.checkpoints.state import read_state
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.models.config import GRAPH_OPTIONS, format_flag

_SIZE_UNITS = ("pairs", "examples", "sentences")
_MAX_LISTED_LABELS = 8


def read_description(name: Path | str) -> tuple[dict[str, Any], dict[str, str]]:
    """Describe a checkpoint, a Hub repository or a data directory.

    Returns:
        The complete description as JSON values, and a summary as the text of each heading.
    """
    path = locate_checkpoint(name)
    if path.is_dir() and any(path.glob("checkpoint*.pt")):
        raise InputError(f"{path} is a --save-dir; specify one of its checkpoints")
    if path.is_dir():
        return _describe_directory(DatasetDirectory.open(path))
    return _describe_checkpoint(path)


def describe_splits(directory: DatasetDirectory) -> str:
    """Return the size of each split, such as `train 29,000 pairs, valid 1,014 pairs`."""
    entries = []
    for split, statistics in directory.splits.items():
        sizes = [f"{statistics[unit]:,} {unit}" for unit in _SIZE_UNITS if unit in statistics]
        entries.append(" ".join([split, *sizes[:1]]))
    return ", ".join(entries)


def describe_network(metadata: CheckpointMetadata) -> str:
    """Return the kinds and sizes of the backbone and of any decoder."""
    config = metadata.build_config()
    text = f"{config.base_encoder} encoder ({config.encoder_layers} x {config.backbone_size})"
    if hasattr(config, "decoder"):
        text += f", {config.decoder} decoder"
    return f"{text}, {len(metadata.schema.tokenizer):,} source tokens"


def describe_graph_options(metadata: CheckpointMetadata) -> str:
    """Return the flags through which the model reads annotations, or `none`."""
    options = asdict(metadata.build_config())
    names = [name for name in (*GRAPH_OPTIONS, "graph_control") if options[name] != "none"]
    if "graph_layers" in names:
        names.append("graph_position")
    return " ".join(f"{format_flag(name)} {options[name]}" for name in names) or "none"


def _describe_directory(directory: DatasetDirectory) -> tuple[dict[str, Any], dict[str, str]]:
    schema_values, schema_lines = _describe_schema(directory.schema)
    values = {"kind": "data", "path": str(directory.path), "splits": directory.splits}
    lines = {"data directory": str(directory.path), "splits": describe_splits(directory)}
    return values | schema_values, lines | schema_lines


def _describe_checkpoint(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    state = read_state(path)
    try:
        metadata = CheckpointMetadata.from_dict(state["task_state"][METADATA_KEY])
    except (IndexError, KeyError, TypeError):
        raise InputError(f"{path} is damaged or is not a gcn-nmt checkpoint") from None
    flags = (state.get("cfg") or {}).get("model")
    [last_history] = state.get("optimizer_history", [])[-1:] or [{}]
    values = {
        "kind": "checkpoint",
        "path": str(path),
        "architecture": getattr(flags, "arch", None),
        "stored_values": sum(weight.numel() for weight in state["model"].values()),
        "updates": last_history.get("num_updates"),
        "validation_metric": getattr(flags, "best_checkpoint_metric", None),
        "validation_score": state.get("extra_state", {}).get("val_loss"),
        "resumable": "last_optimizer_state" in state,
        "options": asdict(metadata.build_config()) if metadata.options else {},
    }
    lines = {"checkpoint": str(path), "architecture": values["architecture"] or "not recorded"}
    if metadata.options:
        lines["model"] = describe_network(metadata)
        lines["graph options"] = describe_graph_options(metadata)
    lines["stored values"] = f"{values['stored_values']:,}"
    if values["updates"] is not None:
        optimizer_text = "with" if values["resumable"] else "without"
        lines["training"] = f"{values['updates']:,} updates, {optimizer_text} the optimizer's state"
    if values["validation_score"] is not None:
        lines["validation"] = f"{values['validation_metric']} {values['validation_score']}"
    schema_values, schema_lines = _describe_schema(metadata.schema)
    return values | schema_values, lines | schema_lines


def _describe_schema(schema: Schema) -> tuple[dict[str, Any], dict[str, str]]:
    has_vocabulary = bool(schema.segmenter) or schema.words is not None
    values = {
        "task": schema.task,
        "languages": schema.languages,
        "vocabulary_size": len(schema.tokenizer) if has_vocabulary else None,
        "annotator": schema.annotator,
        "graphs": schema.graphs,
        "tags": schema.tags,
    }
    lines = {"task": " ".join([schema.task, "-".join(schema.languages)]).strip()}
    if has_vocabulary:
        unit = "subwords" if schema.words is None else "words"
        lines["vocabulary"] = f"{values['vocabulary_size']:,} {unit}"
    if schema.annotator:
        lines["annotator"] = _format_fingerprint(schema.annotator)
    for kind, label_sets in {"graph": schema.graphs, "tag": schema.tags}.items():
        for name, labels in label_sets.items():
            lines[f"{kind} {name}"] = _format_labels(labels)
    return values, lines


def _format_fingerprint(fingerprint: Mapping[str, str]) -> str:
    entries = [f"{key} {value}" for key, value in fingerprint.items() if "sha256" not in key]
    return ", ".join(entries)


def _format_labels(labels: list[str]) -> str:
    listed = [" ".join(label.split()) for label in labels[:_MAX_LISTED_LABELS]]
    if len(labels) > len(listed):
        listed.append("...")
    return f"{len(labels):,} labels ({', '.join(listed)})"
