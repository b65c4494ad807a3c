"""`gcn-nmt study`."""

__lazy_modules__ = ["gcn_nmt.reports.comparison_page", "gcn_nmt.reports.comparison_tables"]

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.reports.comparison_page import write_plots
from gcn_nmt.reports.comparison_tables import format_comparison
from gcn_nmt_cli.commands import add_command


def register(commands: Any) -> None:
    """Add `study` to the subparsers `commands`."""
    example = 'gcn-nmt study data --workdir study --flags="--arch gcn_birnn --max-epoch 10"'
    parser = add_command(commands, "study", _run_study, example)
    parser.add_argument("data", type=Path, help="a data directory")
    parser.add_argument("--workdir", type=Path, required=True, help="for the runs and the report")
    parser.add_argument("--flags", default="", help="for every fairseq-train, such as --arch")
    parser.add_argument(
        "--variant",
        action="append",
        default=[],
        metavar="NAME=FLAGS",
        help="the first is the baseline (default: no-graph, graph, random and chain)",
    )
    parser.add_argument("--seeds", type=int, default=3, help="runs of each variant (default: 3)")
    parser.add_argument("--jobs", type=int, default=1, help="concurrent runs (default: 1)")
    parser.add_argument(
        "--split",
        choices=["valid", "test"],
        default="test",
        help="the split to evaluate; use valid to select among variants (default: test)",
    )
    add_output_arguments(parser)


def add_output_arguments(parser: ArgumentParser) -> None:
    """Add `--format` and `--plots`, which `compare` has too."""
    parser.add_argument(
        "--format",
        choices=["text", "markdown", "latex", "csv", "json"],
        default="text",
        help="of standard output (default: text)",
    )
    parser.add_argument("--plots", type=Path, metavar="DIRECTORY", help="also write plots as PDF")


def _run_study(args: Namespace) -> None:
    """train variants with several seeds, then compare them"""
    # Importing the plugin patches fairseq, which no other command may do on any Python version.
    from fairseq_plugins.study import get_default_variants, run_study

    common_flags = _split_flags(args.flags, "--flags")
    own_flags: dict[str, list[str]] = {}
    for variant in args.variant:
        name, _, flags = variant.partition("=")
        if name in own_flags:
            raise InputError(f"two variants have one name, {name!r}; specify distinct names")
        own_flags[name] = _split_flags(flags, "--variant")
    own_flags = own_flags or get_default_variants(args.data, common_flags, args.workdir)
    variants = {name: common_flags + flags for name, flags in own_flags.items()}
    comparison = run_study(args.data, args.workdir, variants, args.seeds, args.split, args.jobs)
    print(format_comparison(comparison, args.format))
    if args.plots:
        write_plots(comparison, args.plots)


def _split_flags(text: str, option: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise InputError(f"{option} {text!r} has an unclosed quote; close it") from None
