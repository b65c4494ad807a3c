"""`gcn-nmt info`."""

__lazy_modules__ = ["gcn_nmt.checkpoints.description"]

import json
from argparse import Namespace
from typing import Any

from gcn_nmt.checkpoints.description import read_description
from gcn_nmt_cli.commands import add_command


def register(commands: Any) -> None:
    """Add the command to the subparsers `commands`."""
    parser = add_command(commands, "info", _run_info, "gcn-nmt info checkpoints/checkpoint_best.pt")
    parser.add_argument(
        "name",
        metavar="CHECKPOINT_OR_DATA",
        help="a checkpoint, a Hugging Face Hub repository or a data directory",
    )
    parser.add_argument("--json", action="store_true", help="print every option and label as JSON")


def _run_info(args: Namespace) -> None:
    """describe a checkpoint or a data directory"""
    values, summary = read_description(args.name)
    if args.json:
        print(json.dumps(values, indent=1, ensure_ascii=False))
        return
    heading_width = max(map(len, summary))
    for heading, text in summary.items():
        print(f"{heading:{heading_width}}  {text}")
