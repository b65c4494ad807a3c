"""The command tree, and the reporting of errors and warnings.

Each command module lists the modules that import torch or numpy in `__lazy_modules__`, so that
`--help` does not import them.
"""

__lazy_modules__ = ["importlib.metadata"]

import importlib.metadata
import logging
import os
import signal
import sys
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from gcn_nmt.errors import InputError, format_error_message
from gcn_nmt_cli import (
    annotate,
    answer,
    compare,
    export,
    extract,
    info,
    prepare,
    score,
    show,
    tag,
    translate,
)
from gcn_nmt_cli.commands import add_command, build_help_arguments

_COMMAND_MODULES = (
    prepare,
    annotate,
    translate,
    extract,
    tag,
    answer,
    export,
    info,
    score,
    compare,
    show,
)
# A shell reports these exit statuses for a process that the signal ends.
_INTERRUPTED_STATUS = 128 + signal.SIGINT
_BROKEN_PIPE_STATUS = 128 + signal.SIGPIPE


class _VersionAction(Action):
    """Prints the version. argparse's own action would look it up at every start."""

    def __call__(self, parser: ArgumentParser, *_args: object, **_kwargs: object) -> None:
        print(importlib.metadata.version("gcn-nmt"))
        parser.exit()


class _LogFormatter(logging.Formatter):
    """Formats a record as `gcn-nmt: warning: MESSAGE`."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"gcn-nmt: {record.levelname.lower()}: {record.message}"


def build_parser() -> ArgumentParser:
    """Return the parser of `gcn-nmt` and all its subcommands."""
    example = 'echo "A dog runs." | gcn-nmt annotate'
    help_arguments = build_help_arguments("Linguistic graphs in neural models.", example)
    parser = ArgumentParser("gcn-nmt", **help_arguments)
    parser.add_argument(
        "--version", action=_VersionAction, nargs=0, help="print the version and exit"
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in _COMMAND_MODULES:
        module.register(commands)
    plugin_example = 'fairseq-train --user-dir "$(gcn-nmt plugin-dir)" ...'
    add_command(commands, "plugin-dir", _print_plugin_directory, plugin_example)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default `sys.argv`, and return its exit status."""
    args = build_parser().parse_args(arguments)
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    try:
        with _print_logged_warnings():
            args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output at exit, which would raise the error again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE_STATUS
    except (InputError, KeyboardInterrupt, OSError) as error:
        print(format_error_message(error), file=sys.stderr)
        return _INTERRUPTED_STATUS if isinstance(error, KeyboardInterrupt) else 1
    return 0


@contextmanager
def _print_logged_warnings() -> Iterator[None]:
    """Add a root log handler, which also keeps fairseq's import from configuring logging."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setLevel(logging.WARNING)
    handler.setFormatter(_LogFormatter())
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


def _print_plugin_directory(_args: Namespace) -> None:
    """print the directory to specify as fairseq's --user-dir"""
    spec = find_spec("fairseq_plugins")
    assert spec and spec.origin
    print(Path(spec.origin).parent)
