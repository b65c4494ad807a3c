"""The `--help` of fairseq's commands, with the default that each flag has in the chosen recipe."""

import re
from argparse import SUPPRESS, Action, ArgumentParser, BooleanOptionalAction
from dataclasses import fields
from typing import Any, NoReturn

from fairseq_plugins.presets import RECIPES
from gcn_nmt.tasks.registry import get_task

_STATED_DEFAULT = re.compile(r"\s*\(default[:=][^()]*\)")


def exit_with_help(parser: ArgumentParser, architecture: str | None = None) -> NoReturn:
    """Print the help of `parser`, whose defaults are those of the recipe of `architecture`."""
    model_defaults = _get_model_defaults(architecture)
    for action in parser._actions:
        if action.help is SUPPRESS or not action.option_strings:
            continue
        help_text = action.help or ""
        default = action.default
        if default is SUPPRESS and not _STATED_DEFAULT.search(help_text):
            default = model_defaults.get(action.dest)
        description = _format_default(action, default)
        if description is not None:
            help_text = _STATED_DEFAULT.sub("", help_text.replace("%(default)s", ""))
            action.help = f"{help_text} (default: {description.replace('%', '%%')})".lstrip()
    parser.print_help()
    parser.exit()


def _get_model_defaults(architecture: str | None) -> dict[str, Any]:
    """Return the values that the model of `architecture` uses for the options its recipe omits."""
    if architecture not in RECIPES:
        return {}
    config_class = get_task(RECIPES[architecture]["task"]).load_config_class()
    return {option.name: option.default for option in fields(config_class)}


def _format_default(action: Action, default: Any) -> str | None:
    """Return `default` as a user would type it, or None if it means that the flag is absent."""
    if default in (None, SUPPRESS, ""):
        return None
    if isinstance(action, BooleanOptionalAction):
        return "on" if default else "off"
    if action.nargs == 0:
        return "on" if default == action.const else None
    if isinstance(default, list | tuple):
        return ",".join(map(str, default))
    return str(default)
