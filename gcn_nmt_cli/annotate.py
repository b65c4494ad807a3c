"""`gcn-nmt annotate`."""

__lazy_modules__ = [
    "gcn_nmt.annotate.annotator",
    "gcn_nmt.annotate.output",
    "gcn_nmt.annotate.precomputed",
    "gcn_nmt.annotate.resolver",
    "gcn_nmt.runtime.process",
]

from argparse import Namespace
from itertools import chain
from typing import Any

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.output import OUTPUT_SUFFIXES, select_output_format, write_annotations
from gcn_nmt.annotate.precomputed import AnnotationFiles
from gcn_nmt.annotate.resolver import InputKind
from gcn_nmt.errors import InputError
from gcn_nmt.formats.sentences import WRITERS
from gcn_nmt.runtime.process import tune_process
from gcn_nmt_cli.commands import (
    add_annotator_arguments,
    add_command,
    get_annotator_config,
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
    example = "gcn-nmt annotate news.en -o news.en.conllu"
    parser = add_command(commands, "annotate", _annotate, example)
    add_stream_arguments(parser)
    parser.add_argument(
        "--format", choices=list(WRITERS), help="default: by the name of --output, or else conllu"
    )
    parser.add_argument(
        "--split-sentences",
        action="store_true",
        help="write one record per sentence, instead of one per line",
    )
    parser.add_argument(
        "--keep-predicates",
        action="store_true",
        help="label the predicates that FILE has, instead of detecting them",
    )
    add_annotator_arguments(parser, files=True)


def _annotate(args: Namespace) -> None:
    """add tags, lemmas, dependency trees and semantic roles to text"""
    config = get_annotator_config(args)
    files = AnnotationFiles.from_config(config, args.file)
    annotation_path = files.parses or files.roles
    if annotation_path and args.split_sentences:
        raise InputError(
            f"--split-sentences cannot be used with the annotation file {annotation_path}, "
            "which has one record per line; split the text first"
        )
    input_paths = [*list_input_paths(args), files.parses, files.roles]
    output = open_output(args.output, input_paths, keep_partial=True)
    require_output_suffix(args.output, "CoNLL-U, CoNLL-2009 or JSON Lines", OUTPUT_SUFFIXES)
    output_format = select_output_format(args.output, args.format)

    tune_process()
    annotator = Annotator(config, None, InputKind.CORPUS if annotation_path else InputKind.DIRECT)
    line_groups = split_on_idle(files.attach_parses(read_input(args)), args.file)
    sentence_groups = (annotator.annotate(lines, args.split_sentences) for lines in line_groups)
    sentences = files.attach_roles(chain.from_iterable(sentence_groups))
    with output as file:
        write_annotations(show_progress(sentences, "annotate"), file, output_format)
