"""The default of each flag of a fairseq command, from the recipe or from the resumed run."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from fairseq_plugins.finetuning import find_base_model
from fairseq_plugins.presets import BATCHING_DEFAULTS, RECIPES, adapt_to_fine_tuning, get_recipe
from fairseq_plugins.resume_checks import RESET_BY_SETTING
from fairseq_plugins.stored_run import EXPLICIT_NAMES_KEY, find_start_checkpoint, read_stored_run
from fairseq_plugins.translation import OUTPUT_LIMIT
from gcn_nmt.checkpoints.transfer import get_inherited_options
from gcn_nmt.errors import InputError
from gcn_nmt.models.config import format_flag
from gcn_nmt.runtime.precision import has_bf16
from gcn_nmt.tasks import annotation, translation
from gcn_nmt.tasks.registry import list_tasks
from gcn_nmt.tasks.spec import Preset

logger = logging.getLogger(__name__)

COUPLED_OPTIONS = ({"batch_size", "max_tokens"}, {"max_epoch", "max_update"})
"""Specifying one flag of a group removes the defaults of the others, which would limit it."""
# A replay runs no hooks, by which torch's wrapper would reduce the gradients. It also leaves the
# host too little time to collate.
_CUDA_GRAPH_DEFAULTS: Preset = {"ddp_backend": "legacy_ddp", "num_workers": 2}
_MINIMIZED_METRICS = {"loss", "nll_loss", "ppl"}
_NON_PRESET_NAMES = {"seed", "graph_control", "graph_control_seed", "static_vectors"}
"""No preset sets these, so a resumed run must specify them as its first command did."""


def get_training_defaults(settings: Mapping[str, Any], explicit: Mapping[str, Any]) -> Preset:
    """Return the defaults of `fairseq-train`. fairseq's architectures have none.

    Args:
        settings: The value of each flag that the parser has so far, by its name in Python.
        explicit: The part of `settings` that the user specified.
    """
    if settings["arch"] not in RECIPES:
        return {}
    recipe = get_run_recipe(settings, explicit)
    stored_defaults = _get_stored_defaults(settings, recipe)
    if explicit.get("cuda_graphs"):
        recipe = {**recipe, **_CUDA_GRAPH_DEFAULTS}
    removed_names = _expand_coupled_names(set(explicit))
    if explicit.get("best_checkpoint_metric") in _MINIMIZED_METRICS:
        removed_names.add("maximize_best_checkpoint_metric")

    defaults = {}
    changes = []
    for name, value in {**recipe, **stored_defaults}.items():
        if name not in removed_names:
            defaults[name] = value
            if recipe.get(name, value) != value:
                changes.append(f"{format_flag(name)} {value}")
    if changes and settings.get("data"):  # only the last pass of the parser has `data`
        logger.info(
            "using the checkpoint's settings instead of the preset's: %s", " ".join(changes)
        )
    # Also when false: the first pass lacks `--precision`, and its defaults stay in the parser.
    defaults["amp"] = _needs_loss_scaler(settings)
    return defaults


def get_inference_defaults(task: str | None) -> Preset:
    """Return the defaults of the commands that load a model of `task`. Other tasks have none."""
    if task in (None, translation.SPEC.name):
        decoding = {"task": translation.SPEC.name, "max_tokens": 8000, "scoring": "sacrebleu"}
        return {**BATCHING_DEFAULTS, **decoding, **OUTPUT_LIMIT}
    for spec in list_tasks():
        if spec.name == task:
            scoring = {} if spec is annotation.SPEC else {"scoring": spec.command_name}
            return {**BATCHING_DEFAULTS, "max_tokens": 4000, **scoring}
    return {}


def get_run_recipe(settings: Mapping[str, Any], explicit: Mapping[str, Any]) -> Preset:
    """Return the recipe of `--arch`. In fine-tuning, the base model supplies the architecture."""
    architecture = settings["arch"]
    data = Path(settings.get("data") or ".")
    base_model = find_base_model(settings)
    if base_model is None:
        return get_recipe(architecture, data, bool(settings.get("pretrained")), explicit)
    base_task = base_model.metadata.schema.task
    if RECIPES[architecture]["task"] != base_task:
        raise InputError(
            f"{base_model.start.path} is a model for {base_task}, and --arch {architecture} is "
            f"not; remove --arch, or specify another {base_model.start.flag}"
        )
    options = get_inherited_options(base_model.metadata)
    pretrained = base_model.uses_pretrained_recipe
    recipe = get_recipe(architecture, data, pretrained, {**options, **explicit})
    return {**adapt_to_fine_tuning(recipe), **options, "arch": architecture}


def _get_stored_defaults(settings: Mapping[str, Any], recipe: Preset) -> Preset:
    """Return the settings of the checkpoint that the run resumes, which replace those of `recipe`.

    A run thus resumes after its preset has changed. A flag that the stored run had specified is
    excluded: a command that omits it describes another run, which the resume check refuses.
    """
    start = find_start_checkpoint(settings)
    if start is None or start.is_fine_tuning:
        return {}
    stored_run = read_stored_run(start.path)
    metadata = stored_run.read_model_metadata()
    if metadata is None or stored_run.settings.get("arch") != settings["arch"]:
        return {}
    stored_settings = asdict(metadata.build_config())
    excluded_names = set(_NON_PRESET_NAMES)
    for name in {"patience"}.union(recipe, RESET_BY_SETTING, *COUPLED_OPTIONS):
        if name in stored_run.settings:
            stored_settings.setdefault(name, stored_run.settings[name])
    stored_explicit_names = set(stored_run.settings.get(EXPLICIT_NAMES_KEY, ()))
    excluded_names.update(_expand_coupled_names(stored_explicit_names))
    return {name: value for name, value in stored_settings.items() if name not in excluded_names}


def _expand_coupled_names(names: set[str]) -> set[str]:
    """Return `names`, and every name that is coupled to one of them."""
    groups = [group for group in COUPLED_OPTIONS if group & names]
    return names.union(*groups)


def _needs_loss_scaler(settings: Mapping[str, Any]) -> bool:
    """Return whether `--precision auto` means fp16, as it does on a GPU without bf16."""
    if settings["cpu"] or not torch.cuda.is_available():
        return False
    is_auto = str(settings.get("precision", "auto")) == "auto"
    is_fp16 = settings["fp16"] or settings["memory_efficient_fp16"]
    return is_auto and not is_fp16 and not has_bf16(torch.device("cuda"))
