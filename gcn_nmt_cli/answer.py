"""`gcn-nmt answer`."""

__lazy_modules__ = ["gcn_nmt.formats.questions", "gcn_nmt.pipelines.answerer"]

import json
from argparse import Namespace
from itertools import chain
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.formats.entity_records import PROBABILITY_DECIMALS
from gcn_nmt.formats.questions import read_questions
from gcn_nmt.pipelines.answerer import QuestionAnswerer
from gcn_nmt_cli.commands import (
    add_checkpoint_arguments,
    add_command,
    load_pipeline_from_args,
    show_progress,
)
from gcn_nmt_cli.streams import (
    add_file_arguments,
    list_input_paths,
    open_output,
    require_output_suffix,
    split_on_idle,
)


def register(commands: Any) -> None:
    """Add the command to the subparsers `commands`."""
    example = "gcn-nmt answer --path model.pt dev.json -o answers.jsonl"
    parser = add_command(commands, "answer", _run_answer, example)
    add_file_arguments(parser, "questions in WikiHop's format, as a JSON array or JSON Lines")
    add_checkpoint_arguments(parser)


def _run_answer(args: Namespace) -> None:
    """answer questions over documents, and write one JSON line per question"""
    require_output_suffix(args.output, "JSON Lines", [".jsonl", ".json"])
    if args.parser or args.srl:
        raise InputError("Entity-GCN needs no annotator; remove --parser and --srl")
    with open_output(args.output, list_input_paths(args), keep_partial=True) as file:
        answerer = load_pipeline_from_args(QuestionAnswerer, args)
        question_groups = split_on_idle(read_questions(args.file), args.file)
        answers = chain.from_iterable(map(answerer.answer, question_groups))
        for answer in show_progress(answers, "answer"):
            record = answer._asdict()
            record["probabilities"] = {
                candidate: round(probability, PROBABILITY_DECIMALS)
                for candidate, probability in answer.probabilities.items()
            }
            print(json.dumps(record), file=file, flush=True)
