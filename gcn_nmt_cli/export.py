"""`gcn-nmt export`."""

__lazy_modules__ = ["gcn_nmt.checkpoints.export"]

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from gcn_nmt.checkpoints.export import export_checkpoints
from gcn_nmt_cli.commands import add_command


def register(commands: Any) -> None:
    """Add the command to the subparsers `commands`."""
    example = "gcn-nmt export checkpoints/checkpoint2[0-4].pt -o model.safetensors"
    parser = add_command(commands, "export", _run_export, example)
    parser.add_argument(
        "checkpoints", nargs="+", type=Path, metavar="CHECKPOINT", help="checkpoints of one run"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="MODEL",
        help="the file to write; its suffix, .pt or .safetensors, selects the format",
    )


def _run_export(args: Namespace) -> None:
    """average checkpoints and remove the optimizer state"""
    export_checkpoints(args.checkpoints, args.output)
    size_megabytes = args.output.stat().st_size / 1e6
    print(f"{args.output}: {size_megabytes:.1f} MB", file=sys.stderr)
