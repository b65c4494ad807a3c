"""What commands share: their declaration, common flags, pipeline loading and the progress bar."""

__lazy_modules__ = [
    "gcn_nmt.annotate.config",
    "gcn_nmt.checkpoints.hub",
    "gcn_nmt.runtime.process",
    "preprocess.reuse",
    "tqdm",
]

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from tqdm import tqdm

from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.checkpoints.hub import locate_ensemble
from gcn_nmt.runtime.process import tune_process
from preprocess.reuse import inherit_annotator, read_reused_schema

SPLITS = ("train", "valid", "test")


def build_help_arguments(description: str | None, example: str) -> dict[str, Any]:
    """Return the keyword arguments of a parser whose help has `description` and `example`."""
    return {
        "description": description,
        "epilog": f"example:\n  {example}",
        "formatter_class": RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def add_group(commands: Any, name: str, description: str, example: str) -> Any:
    """Add the command `name` to the subparsers `commands`, and return its own subparsers."""
    help_arguments = build_help_arguments(description, example)
    parser = commands.add_parser(name, help=description, **help_arguments)
    return parser.add_subparsers(metavar="WHAT", required=True)


def add_command(
    commands: Any, name: str, run: Callable[[Namespace], None], example: str
) -> ArgumentParser:
    """Add a command, and return its parser.

    Args:
        commands: The result of `add_subparsers` or `add_group`.
        name: The command's name.
        run: Runs the command. Its docstring is the command's help.
        example: A shell command that ends the help.
    """
    help_arguments = build_help_arguments(run.__doc__, example)
    parser = commands.add_parser(name, help=run.__doc__, **help_arguments)
    parser.set_defaults(run=run)
    return parser


def add_annotator_arguments(
    parser: ArgumentParser, files: bool = False, roles: bool = True, language: bool = True
) -> None:
    """Add the flags that `get_annotator_config` reads.

    Args:
        parser: The command's parser.
        files: Whether `--parser` and `--srl` also accept a file of annotations.
        roles: Whether to add `--srl`.
        language: Whether to add `--language`.
    """
    if language:
        parser.add_argument(
            "-l",
            "--language",
            default="en",
            help="the language of the text, unless a checkpoint records it (default: en)",
        )
    file_help = "; or a FILE of annotations, where {} is the input file's name" if files else ""
    parser.add_argument(
        "--parser",
        help="the dependency parser: builtin, stanza[:DIRECTORY], spacy[:PIPELINE], CHECKPOINT "
        f"or none{file_help}",
    )
    if roles:
        parser.add_argument(
            "--srl",
            help="the role labeler: builtin, allennlp[:ARCHIVE], CHECKPOINT[:CHECKPOINT] "
            f"or none{file_help}",
        )
    parser.add_argument("--device", help="a torch device (default: a GPU, if there is one)")
    parser.add_argument(
        "--precision",
        choices=["auto", "bf16", "fp32", "int8"],
        default="auto",
        help="default: auto, which is int8 for annotation and translation on an x86 CPU, "
        "and otherwise bf16 if the processor supports it",
    )


def add_checkpoint_arguments(parser: ArgumentParser) -> None:
    """Add the flags that `load_pipeline_from_args` reads."""
    parser.add_argument(
        "--path",
        required=True,
        metavar="CHECKPOINT[:CHECKPOINT]",
        help="a checkpoint or a Hugging Face Hub repository, or several as an ensemble",
    )
    add_annotator_arguments(parser, language=False)


def add_reuse_argument(parser: ArgumentParser, task: str) -> None:
    """Add `--reuse` to the `prepare` command of `task`. `get_annotator_config` reads it."""
    parser.add_argument(
        "--reuse",
        type=Path,
        metavar="CHECKPOINT_OR_DATA",
        help="prepare the data as that of this model or data directory was, for fine-tuning",
    )
    parser.set_defaults(reused_task=task)


def get_annotator_config(args: Namespace) -> "AnnotatorConfig":
    """Return the config in `args`. A field for which the command has no flag has its default."""
    names = [field.name for field in fields(AnnotatorConfig) if field.name in args]
    config = AnnotatorConfig(**{name: getattr(args, name) for name in names})
    if "reused_task" in args and args.reuse:
        return inherit_annotator(config, read_reused_schema(args.reuse, args.reused_task))
    return config


def get_checkpoint_paths(args: Namespace) -> list[Path]:
    """Return the files of the checkpoints in `--path`."""
    return locate_ensemble(args.path)


def get_split_paths(args: Namespace) -> dict[str, Any]:
    """Return the values of those of `--train`, `--valid` and `--test` that are specified."""
    return {split: getattr(args, split) for split in SPLITS if getattr(args, split)}


def load_pipeline_from_args(pipeline_class: Any, args: Namespace, **options: Any) -> Any:
    """Tune the process, and load `--path` into a `pipeline_class`, whose `load` gets `options`."""
    tune_process()
    paths = get_checkpoint_paths(args)
    return pipeline_class.load(paths, args.device, args.precision, args.parser, args.srl, **options)


def show_progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Iterate over `items` with a progress bar on standard error, if that is a terminal."""
    return tqdm(items, description, total, unit=" sentences", disable=None, smoothing=0)
