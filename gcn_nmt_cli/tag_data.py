"""`gcn-nmt prepare tags` and `gcn-nmt score tags`."""

__lazy_modules__ = [
    "gcn_nmt.reports.scores",
    "preprocess.label_sets",
    "preprocess.records",
    "preprocess.tags",
]

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gcn_nmt.reports.scores import build_tag_report
from gcn_nmt_cli.commands import (
    SPLITS,
    add_annotator_arguments,
    add_command,
    get_annotator_config,
    get_split_paths,
    show_progress,
)
from preprocess.label_sets import describe_omitted_annotations
from preprocess.records import describe_counts
from preprocess.tags import describe_span_types, prepare_tags

_INPUT_HELP = "columns of words and tags, CoNLL-U, JSON, or a corpus of entities and relations"


def register_prepare_command(commands: Any) -> None:
    """Add `tags` to the subparsers `commands` of `prepare`."""
    example = "gcn-nmt prepare tags --train train.conll --valid dev.conll --destdir data"
    parser = add_command(commands, "tags", _prepare_tags, example)
    for split in SPLITS:
        parser.add_argument(
            f"--{split}",
            type=Path,
            nargs="+",
            action="extend",
            required=split != "test",
            metavar="FILE",
            help="need not have tags" if split == "test" else _INPUT_HELP,
        )
    add_label_column_argument(parser)
    parser.add_argument(
        "--entity-column",
        type=int,
        metavar="N",
        help="a column of entity mentions, which a model reads with --entity-pooling",
    )
    add_annotator_arguments(parser)


def register_score_command(commands: Any) -> None:
    """Add `tags` to the subparsers `commands` of `score`."""
    example = "gcn-nmt score tags --gold test.conll --pred ours.jsonl"
    parser = add_command(commands, "tags", _score_tags, example)
    parser.add_argument("--gold", type=Path, required=True, help=_INPUT_HELP)
    parser.add_argument(
        "--pred",
        type=Path,
        required=True,
        help="the output of tag or fairseq-generate, or columns of which the last is predicted",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_label_column_argument(parser)


def add_label_column_argument(parser: ArgumentParser) -> None:
    """Add `--label-column`."""
    parser.add_argument(
        "--label-column",
        type=int,
        metavar="N",
        help="the column of gold span tags, counted from 1 (default: the last that has tags)",
    )


def _prepare_tags(args: Namespace) -> None:
    """parse sentences with named entities or event triggers"""
    directory = prepare_tags(
        get_split_paths(args),
        args.destdir,
        label_column=args.label_column,
        entity_column=args.entity_column,
        annotator_config=get_annotator_config(args),
        progress=show_progress,
    )
    lines = [describe_counts(directory), describe_span_types(directory)]
    print("\n".join([*lines, *describe_omitted_annotations(directory)]), file=sys.stderr)


def _score_tags(args: Namespace) -> None:
    """conlleval's precision, recall and F1 of spans, by type"""
    print(build_tag_report(args.gold, args.pred, args.label_column).format(args.json))
