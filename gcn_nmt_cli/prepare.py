"""`gcn-nmt prepare`, with one command for each task that has a preparer."""

__lazy_modules__ = [
    "preprocess.label_sets",
    "preprocess.records",
    "preprocess.relations.prepare",
    "preprocess.relations.summary",
]

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.tasks.registry import list_tasks
from gcn_nmt_cli import prepare_translation, tag_data
from gcn_nmt_cli.commands import (
    SPLITS,
    add_annotator_arguments,
    add_command,
    add_group,
    add_reuse_argument,
    get_annotator_config,
    get_split_paths,
    show_progress,
)
from gcn_nmt_cli.metric_arguments import add_metric_arguments
from preprocess.label_sets import describe_omitted_annotations
from preprocess.preparers import load_preparer
from preprocess.records import describe_counts
from preprocess.relations.prepare import RelationDataConfig, prepare_folds
from preprocess.relations.summary import describe_folds, describe_relation_data

_DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# `prepare translation` has its own --reuse. The other commands have no annotator and no ids.
_REUSING_COMMANDS = ("treebank", "relations", "roles", "tags")


def register(parent: Any) -> None:
    """Add `prepare` and its commands to the subparsers `parent`."""
    example = "gcn-nmt prepare demo --destdir data-bin/demo"
    commands = add_group(parent, "prepare", "convert a corpus to a data directory", example)
    prepare_translation.register(commands)
    _add_treebank_command(commands)
    _add_relations_command(commands)
    _add_roles_command(commands)
    tag_data.register_prepare_command(commands)
    _add_qa_command(commands)
    for spec in list_tasks():
        if spec.preparer and spec.command_name not in commands.choices:
            _add_generic_command(commands, spec.command_name)
        if spec.command_name in _REUSING_COMMANDS:
            add_reuse_argument(commands.choices[spec.command_name], spec.name)
    for parser in commands.choices.values():
        parser.add_argument(
            "--destdir", type=Path, required=True, help="the data directory to write"
        )


def _add_treebank_command(commands: Any) -> None:
    parser = add_command(
        commands,
        "treebank",
        _run_treebank,
        "gcn-nmt prepare treebank --train ud.conllu up.conllu --valid dev.conllu --destdir data",
    )
    _add_split_arguments(parser, "CoNLL-U for tags and trees, Universal Propositions for roles")
    parser.add_argument(
        "--pretrained",
        metavar="NAME_OR_DIRECTORY",
        help=f"the Hugging Face encoder to start from ({_DEFAULT_ENCODER})",
    )


def _add_relations_command(commands: Any) -> None:
    parser = add_command(
        commands,
        "relations",
        _run_relations,
        "gcn-nmt prepare relations --train TRAIN_FILE.TXT --test TEST_FILE_FULL.TXT --destdir data",
    )
    training_data = parser.add_mutually_exclusive_group(required=True)
    _add_file_argument(
        training_data,
        "--train",
        "SemEval's files, marked-up lines, CSV, brat, or JSON as of TACRED, SpERT and others",
    )
    _add_file_argument(
        training_data,
        "--folds",
        "each file is the test set of one DESTDIR/foldN; a single file is split into five",
    )
    _add_file_argument(parser, "--valid", "default: a tenth of --train")
    _add_file_argument(parser, "--test", "need not have labels")
    parser.add_argument(
        "--dev-split",
        choices=["disjoint", "random"],
        default="disjoint",
        help="a held-out dev set shares no entity tuple with training, or is random (%(default)s)",
    )
    parser.add_argument(
        "--disjoint", action="store_true", help="redraw --folds so that they share no entity tuple"
    )
    parser.add_argument("--reparse", action="store_true", help="also parse examples with a tree")
    add_metric_arguments(parser)
    add_annotator_arguments(parser)


def _add_roles_command(commands: Any) -> None:
    parser = add_command(
        commands,
        "roles",
        _run_roles,
        "gcn-nmt prepare roles --train train.conllu --valid dev.conllu --destdir data",
    )
    _add_split_arguments(parser, "CoNLL-2009 or Universal Propositions")
    parser.add_argument(
        "--gold-columns",
        action="store_true",
        help="train on the gold columns of CoNLL-2009, instead of the predicted ones",
    )
    add_annotator_arguments(parser, roles=False)


def _add_qa_command(commands: Any) -> None:
    example = "gcn-nmt prepare qa --train train.json --valid dev.json --destdir data"
    parser = add_command(commands, "qa", _run_qa, example)
    _add_split_arguments(parser, "WikiHop's JSON, as an array or as JSON Lines")


def _add_generic_command(commands: Any, command_name: str) -> None:
    example = f"gcn-nmt prepare {command_name} --train train.jsonl --valid dev.jsonl --destdir data"
    parser = add_command(commands, command_name, _run_installed_task, example)
    parser.set_defaults(task=command_name)
    _add_split_arguments(parser, "in the format that the task reads")


def _add_split_arguments(parser: ArgumentParser, help: str) -> None:
    for split in SPLITS:
        _add_file_argument(parser, f"--{split}", help, required=split != "test")


def _add_file_argument(parser: Any, flag: str, help: str, required: bool = False) -> None:
    parser.add_argument(
        flag, type=Path, nargs="+", action="extend", required=required, metavar="FILE", help=help
    )


def _run_treebank(args: Namespace) -> None:
    """prepare trees and roles for training an annotator"""
    if args.reuse and args.pretrained:
        raise InputError("--reuse determines the encoder; omit --pretrained")
    pretrained = args.pretrained or _DEFAULT_ENCODER
    directory = _run_preparer("treebank", args, pretrained=pretrained, reuse=args.reuse)
    print(describe_counts(directory), file=sys.stderr)


def _run_roles(args: Namespace) -> None:
    """prepare a proposition bank; English gold trees are parsed again unless --parser is none"""
    directory = _run_preparer(
        "roles",
        args,
        annotator_config=get_annotator_config(args),
        gold_columns=args.gold_columns,
        progress=show_progress,
    )
    lines = [describe_counts(directory), *describe_omitted_annotations(directory)]
    print("\n".join(lines), file=sys.stderr)


def _run_relations(args: Namespace) -> None:
    """parse and split examples of relations"""
    if args.folds and (args.valid or args.test):
        raise InputError("--folds creates its own dev and test sets; omit --valid and --test")
    config = RelationDataConfig(
        annotator=get_annotator_config(args),
        reparse=args.reparse,
        disjoint_folds=args.disjoint,
        dev_split=args.dev_split,
        metric=args.metric,
        negative_label=args.negative_label,
    )
    if args.folds:
        folds = prepare_folds(args.folds, args.destdir, config, show_progress)
        print(describe_folds(folds), file=sys.stderr)
    else:
        directory = _run_preparer("relations", args, config=config, progress=show_progress)
        print(describe_relation_data(directory), file=sys.stderr)


def _run_qa(args: Namespace) -> None:
    """prepare multiple-choice questions over documents"""
    print(describe_counts(_run_preparer("qa", args)), file=sys.stderr)


def _run_installed_task(args: Namespace) -> None:
    """prepare data for a task that another package provides"""
    print(describe_counts(_run_preparer(args.task, args)), file=sys.stderr)


def _run_preparer(task: str, args: Namespace, **options: Any) -> Any:
    """Call the preparer of `task` on the split files in `args`, and return its data directory."""
    return load_preparer(task)(get_split_paths(args), args.destdir, **options)
