"""Run a fairseq command so that it can load checkpoints safely without our plugin.

    python benchmarks/fairseq_launcher.py [--deferred] [--repetitions N] train|generate|... FLAGS...

fairseq stores a model's flags in an `argparse.Namespace`, which torch's safe loader refuses unless
the class is on its allow-list. Nothing else differs from fairseq's own executables.
"""

import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from importlib import import_module

import torch


def allow_fairseq_checkpoints() -> None:
    """Add the class of a checkpoint's flags to the allow-list of `torch.load`."""
    torch.serialization.add_safe_globals([Namespace])


def build_launcher_command(name: str, *launcher_flags: str) -> list[str]:
    """Return the command line that runs `fairseq-NAME` through this script."""
    return [sys.executable, __file__, *launcher_flags, name]


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument(
        "--deferred",
        action="store_true",
        help="import fairseq, and then wait for a line on standard input",
    )
    parser.add_argument("--repetitions", type=int, default=1, help="runs in the same process")
    parser.add_argument("name", choices=["train", "generate", "interactive"])
    parser.add_argument("flags", nargs=REMAINDER)
    args = parser.parse_args()

    allow_fairseq_checkpoints()
    sys.argv = [f"fairseq-{args.name}", *args.flags]
    module = import_module(f"fairseq_cli.{args.name}")
    if args.deferred and not sys.stdin.readline():
        sys.exit("standard input was closed; expected a line that starts the command")
    for _ in range(args.repetitions):
        module.cli_main()


if __name__ == "__main__":
    main()
