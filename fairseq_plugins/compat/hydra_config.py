"""`fairseq-hydra-train` uses no parser, so `model._name` would select a model without its recipe.

Its configuration is therefore converted to flags and back, which also applies their checks.
"""

import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from fairseq import options
from fairseq.dataclass.configs import FairseqConfig
from fairseq.dataclass.utils import convert_namespace_to_omegaconf, omegaconf_no_object_check
from fairseq.registry import REGISTRIES
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from fairseq_plugins.compat.arguments import parse_arguments
from fairseq_plugins.compat.process import configure_command_process
from fairseq_plugins.presets import RECIPES
from gcn_nmt.errors import InputError
from gcn_nmt_startup import CONFIG_HOOKS

_HYDRA_ONLY_KEYS = ("reset_logging", "suppress_crashes")


def register_config_hook() -> None:
    """Make `apply_recipe` run before fairseq completes a training configuration."""
    CONFIG_HOOKS.append(apply_recipe)


def apply_recipe(cfg: DictConfig) -> None:
    """Complete hydra's `cfg` in place with the recipe of its model, if that is one of ours."""
    if not HydraConfig.initialized():
        return
    configure_command_process()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # hydra then passes an error on to `sys.excepthook`
    if not isinstance(cfg.model, DictConfig) or cfg.model.get("_name") not in RECIPES:
        return
    values = _collect_specified_values(cfg)
    if "data" not in values:
        raise InputError("task.data is missing; specify a directory from gcn-nmt prepare")
    hydra_only_values = {key: values.pop(key, False) for key in _HYDRA_ONLY_KEYS}
    input_args = [str(values.pop("data"))]
    args = parse_arguments(options.get_training_parser(), input_args, config_values=values)
    vars(args).update(hydra_only_values)
    complete_cfg = convert_namespace_to_omegaconf(args)
    with omegaconf_no_object_check():
        for section in fields(FairseqConfig):
            if is_dataclass(section.type):  # its type is fixed, so it cannot be replaced
                cfg[section.name].merge_with(complete_cfg[section.name])
            else:
                cfg[section.name] = complete_cfg[section.name]


def _collect_specified_values(cfg: DictConfig) -> dict[str, Any]:
    """Return the values in `cfg` that the user specified, by the names of their flags."""
    specified_paths = _list_specified_paths()
    values = {}
    for section_name, section in cfg.items_ex(resolve=False):
        if not isinstance(section, DictConfig):
            continue
        defaults = _get_section_defaults(str(section_name), section)
        for key, raw_value in _to_dict(section).items():
            is_specified = f"{section_name!s}.{key}" in specified_paths
            is_default = key in defaults and raw_value == defaults[key]
            if (is_default and not is_specified) or OmegaConf.is_missing(section, key):
                continue
            value = section[key] if OmegaConf.is_interpolation(section, key) else raw_value
            if key != "_name":
                values[key] = OmegaConf.to_container(value) if OmegaConf.is_config(value) else value
            elif value is not None:
                values["arch" if section_name == "model" else str(section_name)] = value
    return values


def _get_section_defaults(section_name: str, section: DictConfig) -> dict[str, Any]:
    """Return the values that `section` has if the user specifies none."""
    section_type = OmegaConf.get_type(section)
    if not is_dataclass(section_type):
        return {}
    defaults = _to_dict(OmegaConf.structured(section_type))
    if section_name in REGISTRIES:
        defaults["_name"] = REGISTRIES[section_name]["default"]
    return defaults


def _list_specified_paths() -> set[str]:
    """Return each `section.key` that an override or the main configuration file names."""
    hydra_config = HydraConfig.get()
    paths = set()
    for override in hydra_config.overrides.task:
        path = override.partition("=")[0].lstrip("+")
        paths.add(path if "." in path else f"{path}._name")
    file_name = f"{str(hydra_config.job.config_name).removesuffix('.yaml')}.yaml"
    for source in hydra_config.runtime.config_sources:
        config_path = Path(source.path, file_name)
        if source.schema != "file" or not config_path.is_file():
            continue
        for section_name, section in _to_dict(OmegaConf.load(config_path)).items():
            if isinstance(section, dict):
                paths.update(f"{section_name}.{key}" for key in section)
    return paths


def _to_dict(config: Any) -> Any:
    """Return `config` as plain values, with its interpolations unresolved."""
    return OmegaConf.to_container(config, enum_to_str=True)
