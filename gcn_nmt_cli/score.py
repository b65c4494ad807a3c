"""`gcn-nmt score`."""

__lazy_modules__ = ["gcn_nmt.reports.scores"]

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gcn_nmt.reports.evaluators import list_evaluated_tasks
from gcn_nmt.reports.scores import (
    build_parse_report,
    build_relation_report,
    build_role_report,
    build_task_report,
    build_translation_report,
)
from gcn_nmt_cli import tag_data
from gcn_nmt_cli.commands import add_command, add_group
from gcn_nmt_cli.metric_arguments import add_metric_arguments

_SAME_OR_GENERATED = "the same format, or the output of fairseq-generate"


def register(parent: Any) -> None:
    """Add `score` and its subcommands to the subparsers `parent`."""
    example = "gcn-nmt score translation --gold test.de --pred ours.de"
    commands = add_group(parent, "score", "compare predictions with gold annotations", example)
    _add_score_command(commands, "translation", _score_translation, "de", "plain text")
    _add_score_command(
        commands,
        "parses",
        _score_parses,
        "conllu",
        gold_help="CoNLL-U, Universal Propositions or *.jsonl",
        prediction_help="the same format",
    )
    _add_score_command(commands, "roles", _score_roles, "conllu", "any file with roles")
    relations = _add_score_command(
        commands,
        "relations",
        _score_relations,
        "jsonl",
        gold_help="any labeled input of prepare relations, or a table of ids and labels",
        prediction_help="such a table, or the output of extract or fairseq-generate",
    )
    add_metric_arguments(relations)
    tag_data.register_score_command(commands)
    for task in list_evaluated_tasks():
        if task not in commands.choices:
            parser = _add_score_command(
                commands, task, _score_task, "jsonl", "the gold annotations"
            )
            parser.set_defaults(task=task)


def _add_score_command(
    commands: Any,
    name: str,
    run: Callable[[Namespace], None],
    example_suffix: str,
    gold_help: str,
    prediction_help: str = _SAME_OR_GENERATED,
) -> ArgumentParser:
    example = f"gcn-nmt score {name} --gold test.{example_suffix} --pred ours.{example_suffix}"
    parser = add_command(commands, name, run, example)
    parser.add_argument("--gold", type=Path, required=True, help=gold_help)
    parser.add_argument("--pred", type=Path, required=True, help=prediction_help)
    parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def _score_task(args: Namespace) -> None:
    """the primary metric of this task"""
    print(build_task_report(args.task, args.gold, args.pred).format(args.json))


def _score_translation(args: Namespace) -> None:
    """sacreBLEU's BLEU and chrF, with their signatures"""
    print(build_translation_report(args.gold, args.pred).format(args.json))


def _score_parses(args: Namespace) -> None:
    """F1 of words, tags, lemmas, trees, predicates and arguments"""
    print(build_parse_report(args.gold, args.pred).format(args.json))


def _score_roles(args: Namespace) -> None:
    """CoNLL-2009's labeled F1 and argument F1, by role and by distance"""
    print(build_role_report(args.gold, args.pred).format(args.json))


def _score_relations(args: Namespace) -> None:
    """SemEval's macro-F1, TACRED's micro-F1 and accuracy; or end-to-end strict F1 and entity F1"""
    report = build_relation_report(args.gold, args.pred, args.metric, args.negative_label)
    print(report.format(args.json))
