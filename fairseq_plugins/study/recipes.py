"""The recipe of a variant, and flags that restore it after an upgrade changed the preset."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from fairseq.dataclass.configs import CheckpointConfig, DatasetConfig, OptimizationConfig

from fairseq_plugins.defaults import COUPLED_OPTIONS, get_run_recipe
from fairseq_plugins.finetuning import find_base_model
from fairseq_plugins.presets import RECIPES
from fairseq_plugins.study.flags import TrainingFlags, has_flag
from gcn_nmt.errors import InputError
from gcn_nmt.models.config import EncoderConfig, format_flag
from gcn_nmt.tasks.spec import Preset


def get_current_recipe(flags: TrainingFlags, data: Path, explicit: Mapping[str, Any]) -> Preset:
    """Return the recipe of `fairseq-train`, with the types that it has after it is stored as JSON.

    Args:
        flags: They select the architecture, and any pretrained or base model.
        data: The data directory.
        explicit: The options to which the recipe is adapted.
    """
    if flags.architecture not in RECIPES:
        return {}
    settings = _build_checkpoint_settings(flags.base_model_name)
    settings |= {"arch": flags.architecture, "data": data, "pretrained": flags.is_pretrained}
    return json.loads(json.dumps(get_run_recipe(settings, explicit)))


def find_base_architecture(base_model_name: str | None) -> str | None:
    """Return the `--arch` of the checkpoint `base_model_name`, if that is one of our models."""
    base_model = find_base_model(_build_checkpoint_settings(base_model_name))
    return base_model.architecture if base_model else None


def _build_checkpoint_settings(base_model_name: str | None) -> dict[str, Any]:
    """Return fairseq's checkpoint options for a run that has saved nothing."""
    defaults = {option.name: option.default for option in fields(CheckpointConfig)}
    return defaults | {"save_dir": os.devnull, "finetune_from_model": base_model_name}


def adapt_stored_recipe(stored: Preset, current: Preset, adapted: Preset) -> Preset:
    """Adapt a study's recipe to the flags of one variant.

    Args:
        stored: The recipe with which the study began, which is not adapted to any flag.
        current: The same recipe in this release.
        adapted: `current`, adapted to the variant's flags.
    """
    recipe = dict(adapted)
    for name in current.keys() - stored.keys():
        recipe.pop(name, None)
    conflicting_names = current.keys() - adapted.keys()
    for name, value in stored.items():
        if value != current.get(name) and name not in conflicting_names:
            recipe[name] = value
    return recipe


def build_recipe_flags(
    stored_recipe: Preset,
    current_recipe: Preset,
    variant_flags: Sequence[str],
    config_class: type[EncoderConfig],
) -> list[str]:
    """Return the flags that turn `current_recipe` into `stored_recipe`.

    Args:
        stored_recipe: The recipe with which the study began.
        current_recipe: The recipe that `fairseq-train` applies in this release.
        variant_flags: The flags that will follow the result, and that override both recipes.
        config_class: The model's options. One that `stored_recipe` lacks is reset to its default.
    """
    model_defaults = {option.name: option.default for option in fields(config_class)}
    defaults: dict[str, Any] = {}
    for fairseq_class in (CheckpointConfig, DatasetConfig, OptimizationConfig):
        defaults |= {option.name: option.default for option in fields(fairseq_class)}
    defaults |= model_defaults
    stored_values = {name: defaults.get(name) for name in current_recipe} | dict(stored_recipe)
    changed_values = {
        name: value for name, value in stored_values.items() if value != current_recipe.get(name)
    }
    for group in COUPLED_OPTIONS:
        # One flag of a group disables the defaults of the others, so pass all of them or none.
        is_changed = any(name in changed_values for name in group)
        changed_values = {name: changed_values[name] for name in changed_values.keys() - group}
        if is_changed and not any(has_flag(variant_flags, name) for name in group):
            changed_values |= {
                name: stored_recipe[name] for name in group if stored_recipe.get(name)
            }
    return [
        _format_option(name, value, is_model_option=name in model_defaults)
        for name, value in sorted(changed_values.items())
    ]


def _format_option(name: str, value: Any, is_model_option: bool) -> str:
    """Return the flag that sets the option `name` to `value`."""
    if value is True:
        return format_flag(name)
    if value is False and is_model_option:
        return format_flag(f"no_{name}")
    if isinstance(value, list):
        return f"{format_flag(name)}={','.join(map(str, value))}"
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return f"{format_flag(name)}={value}"
    raise InputError(
        f"the study began with another recipe, and no flag can reset {format_flag(name)} to its "
        "value there; specify another --workdir"
    )
