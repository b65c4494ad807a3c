"""fairseq's parser has no defaults that depend on `--arch`, and accepts flags that it ignores.

It parses twice: first the shared flags, and then also those of the model, task, optimizer,
schedule and criterion. Adding those resets their defaults, so only `modify_parser`, which runs
before each pass, can set them. `--help` exits in the first pass, before it has the other flags.
"""

import sys
from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fairseq import options
from fairseq.options import parse_args_and_arch as original_parse

from fairseq_plugins.compat.process import configure_command_process
from fairseq_plugins.defaults import get_inference_defaults, get_training_defaults
from fairseq_plugins.finetuning import find_base_model
from fairseq_plugins.flag_checks import require_supported_flags
from fairseq_plugins.flag_table import Command
from fairseq_plugins.help_text import exit_with_help
from fairseq_plugins.presets import RECIPES
from fairseq_plugins.stored_run import EXPLICIT_NAMES_KEY
from gcn_nmt.checkpoints.hub import locate_ensemble
from gcn_nmt.data.directory import MANIFEST_FILE_NAME
from gcn_nmt.errors import InputError
from gcn_nmt.tasks.spec import Preset

_HELP_FLAGS = {"-h", "--help"}
_MODEL_GROUP_TITLE = "Model-specific configuration"
_UNSPECIFIED = object()


def patch_argument_parsing() -> None:
    """Make fairseq's commands parse with `parse_arguments`."""
    options.parse_args_and_arch = parse_arguments


def parse_arguments(
    parser: ArgumentParser,
    input_args: list[str] | None = None,
    parse_known: bool = False,
    suppress_defaults: bool = False,
    modify_parser: Callable[[ArgumentParser], None] | None = None,
    config_values: Mapping[str, Any] | None = None,
) -> Any:
    """Parse as `options.parse_args_and_arch` does, with our defaults and checks.

    Args:
        parser: That of one of fairseq's commands.
        input_args: The arguments. None means those of the process, which thus is a command.
        parse_known: Whether to also return the unknown arguments.
        suppress_defaults: Whether to return only the flags that were specified.
        modify_parser: The caller's function, which runs after our defaults are set.
        config_values: Settings from a configuration file, which count as specified flags.
    """
    command = identify_command(parser)
    if command is None or suppress_defaults:  # fairseq then calls this function again
        return original_parse(parser, input_args, parse_known, suppress_defaults, modify_parser)
    if input_args is None:
        configure_command_process()
        input_args = sys.argv[1:]
    resolver = _DefaultResolver(command, input_args, config_values or {})

    def prepare_pass(parser: ArgumentParser) -> None:
        resolver.set_defaults(parser)
        if modify_parser:
            modify_parser(parser)

    result = original_parse(parser, resolver.input_args, parse_known, False, prepare_pass)
    args = result[0] if parse_known else result
    if getattr(args, "path", None):
        args.path = ":".join(map(str, locate_ensemble(args.path)))
    require_supported_flags(command, args, resolver.changed_names, list_model_names(parser))
    if command is Command.TRAIN and args.arch in RECIPES:
        setattr(args, EXPLICIT_NAMES_KEY, sorted(resolver.explicit))
    if (
        command is Command.GENERATE
        and args.num_shards > 1
        and Path(args.data, MANIFEST_FILE_NAME).exists()
    ):
        # fairseq-generate ignores its two shard flags, and reads these instead.
        args.distributed_world_size = args.num_shards
        args.distributed_rank = args.shard_id
    return result


def identify_command(parser: ArgumentParser) -> Command | None:
    """Return the command that `parser` belongs to, or None for one that runs none of our tasks."""
    names = {action.dest for action in parser._actions}
    if "max_epoch" in names:
        return Command.TRAIN
    if "beam" in names:
        return Command.INTERACTIVE if "input" in names else Command.GENERATE
    is_validation = "path" in names and "save_dir" not in names and "context_window" not in names
    return Command.VALIDATE if is_validation else None


def list_model_names(parser: ArgumentParser) -> set[str]:
    """Return the names of the flags that the model of `--arch` added to `parser`."""
    names: set[str] = set()
    for group in parser._action_groups:
        if group.title == _MODEL_GROUP_TITLE:
            names.update(action.dest for action in group._group_actions)
    return names


class _DefaultResolver:
    """Sets the defaults before each pass of a parser, and records which flags were specified.

    Attributes:
        input_args: The arguments without the help flags.
        explicit: The value of each flag that was specified, by its name in Python.
        changed_names: Those of `explicit` whose value is neither fairseq's default nor ours.
    """

    def __init__(
        self, command: Command, input_args: list[str], config_values: Mapping[str, Any]
    ) -> None:
        self.input_args = [argument for argument in input_args if argument not in _HELP_FLAGS]
        self.explicit: dict[str, Any] = {}
        self.changed_names: set[str] = set()
        self._command = command
        self._config_values = config_values
        self._prints_help = self.input_args != input_args
        self._fairseq_defaults: dict[str, Any] = {}
        self._is_last_pass = False

    def set_defaults(self, parser: ArgumentParser) -> None:
        """Set the defaults of the flags that `parser` has at this pass."""
        for action in parser._actions:
            action.required &= not self._prints_help
            self._fairseq_defaults.setdefault(action.dest, _parse_default(action))
        self.explicit = {**self._config_values, **_parse_explicit_flags(parser, self.input_args)}
        defaults = self._get_defaults(parser)
        for name, value in {**defaults, **self._config_values}.items():
            if name in self._fairseq_defaults:
                parser.set_defaults(**{name: value})
            elif name in self._config_values and self._is_last_pass:
                raise InputError(f"the configuration has the unknown key {name!r}; remove it")
        if self._prints_help and self._is_last_pass:
            exit_with_help(parser, self.explicit.get("arch", defaults.get("arch")))
        self.changed_names = set()
        for name, value in self.explicit.items():
            fairseq_default = self._fairseq_defaults.get(name)
            if value not in (fairseq_default, defaults.get(name, fairseq_default)):
                self.changed_names.add(name)
        self._is_last_pass = True

    def _get_defaults(self, parser: ArgumentParser) -> Preset:
        settings = {**self._fairseq_defaults, **self.explicit}
        if self._command is not Command.TRAIN:
            return get_inference_defaults(settings["task"])
        if settings["arch"] is None and (base_model := find_base_model(settings)):
            settings["arch"] = base_model.architecture
        if settings["arch"] is None:
            if self._prints_help:
                exit_with_help(parser)
            raise InputError("--arch is missing; specify an architecture, such as gcn_birnn")
        return get_training_defaults(settings, self.explicit)


def _parse_explicit_flags(parser: ArgumentParser, input_args: list[str]) -> dict[str, Any]:
    """Return the values of only the flags in `input_args`."""
    # argparse sets no default for an attribute that the namespace already has.
    namespace = Namespace(**{action.dest: _UNSPECIFIED for action in parser._actions})
    parser.parse_known_args(input_args, namespace)
    return {name: value for name, value in vars(namespace).items() if value is not _UNSPECIFIED}


def _parse_default(action: Action) -> Any:
    """Return the value of the flag `action` when it is not specified."""
    if action.default is SUPPRESS:
        return None
    if isinstance(action.default, str) and callable(action.type):
        return action.type(action.default)
    return action.default
