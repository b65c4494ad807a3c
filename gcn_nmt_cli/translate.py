"""`gcn-nmt translate`."""

__lazy_modules__ = ["gcn_nmt.pipelines.translator"]

from argparse import BooleanOptionalAction, Namespace
from collections.abc import Iterator
from typing import Any

from gcn_nmt.pipelines.translator import Translator
from gcn_nmt_cli.commands import (
    add_checkpoint_arguments,
    add_command,
    load_pipeline_from_args,
    show_progress,
)
from gcn_nmt_cli.streams import (
    add_stream_arguments,
    list_input_paths,
    open_output,
    read_input,
    require_output_suffix,
    split_on_idle,
)


def register(commands: Any) -> None:
    """Add the command to the subparsers `commands`."""
    example = "gcn-nmt translate --path checkpoints/checkpoint_best.pt news.en -o news.de"
    parser = add_command(commands, "translate", _run_translate, example)
    add_stream_arguments(parser)
    parser.add_argument("--beam", type=int, default=5, help="the beam size (default: 5)")
    parser.add_argument(
        "--lenpen",
        type=float,
        default=1.0,
        help="the length penalty; above 1 favors longer translations (default: 1)",
    )
    parser.add_argument(
        "--nbest",
        type=int,
        metavar="N",
        help="write N rows for each input line: line number, TAB, score, TAB, translation",
    )
    parser.add_argument(
        "--split-sentences",
        action=BooleanOptionalAction,
        help="translate each sentence of a line separately, and join the results in one line "
        "(default: yes, unless many training sources had several sentences)",
    )
    parser.add_argument(
        "--no-shortlist",
        dest="shortlist",
        action="store_false",
        help="search the whole vocabulary, and not each sentence's lexical shortlist",
    )
    add_checkpoint_arguments(parser)


def _run_translate(args: Namespace) -> None:
    """translate raw text, or sentences with their own graphs"""
    require_output_suffix(args.output, "plain text", [".md", ".tex", ".tsv"])
    with open_output(args.output, list_input_paths(args), keep_partial=True) as file:
        translator = load_pipeline_from_args(Translator, args)
        results = show_progress(_translate_input(translator, args), "translate")
        for line_number, translations in enumerate(results, 1):
            for text, score in translations:
                print(f"{line_number}\t{score:.4f}\t{text}" if args.nbest else text, file=file)
            file.flush()


def _translate_input(translator: "Translator", args: Namespace) -> Iterator[list[Any]]:
    count = 1 if args.nbest is None else args.nbest
    for lines in split_on_idle(read_input(args), args.file):
        yield from translator.nbest(
            lines, count, args.beam, args.lenpen, args.split_sentences, args.shortlist
        )
