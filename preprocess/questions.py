"""`prepare qa`: a data directory of questions in WikiHop's format."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.formats.questions import format_question, read_questions
from gcn_nmt.graphs.mentions import MAX_MENTIONS, find_mentions, normalize_name
from gcn_nmt.graphs.question import Question
from gcn_nmt.tasks.qa import SPEC
from gcn_nmt.tasks.qa.config import EDGE_TYPES, MENTIONS
from preprocess.records import write_record_directory
from preprocess.staging import FilesBySplit, replace_directory_atomically

logger = logging.getLogger(__name__)

_UNANSWERABLE = "without a mention of the answer"


def prepare_questions(files: FilesBySplit, destination: Path) -> DatasetDirectory:
    """Write the questions in `files` to `destination`. A test set may lack all its answers."""
    schema = Schema(SPEC.name, b"", {MENTIONS: list(EDGE_TYPES)})
    with replace_directory_atomically(destination, files) as staging_directory:
        questions = {split: _read_split(split, paths) for split, paths in files.items()}
        statistics = {split: _count_mentions(split, questions[split]) for split in questions}
        if statistics["train"][_UNANSWERABLE] == statistics["train"]["examples"]:
            raise InputError(
                "no training answer occurs in its documents; "
                "expected candidates that the documents contain as whole words"
            )
        write_record_directory(staging_directory, schema, questions, format_question, statistics)
    return DatasetDirectory.open(destination)


def _read_split(split: str, paths: Sequence[Path]) -> list[Question]:
    questions = list(chain.from_iterable(map(read_questions, paths)))
    if not questions:
        raise InputError(f"{paths[0]} has no questions; specify another --{split}")
    unlabeled_ids = [question.id for question in questions if question.answer is None]
    if unlabeled_ids and (split != "test" or len(unlabeled_ids) < len(questions)):
        raise InputError(
            f'--{split}: example {unlabeled_ids[0]!r} has no "answer"; '
            "only a test set may lack answers, and then all of them"
        )
    return questions


def _count_mentions(split: str, questions: Sequence[Question]) -> dict[str, int]:
    """Return the manifest's entry for `split`."""
    counts = Counter(examples=len(questions))
    truncated_count = 0
    for question in questions:
        mention_set = find_mentions(question)
        names = {mention.name for mention in mention_set.mentions}
        counts["documents"] += len(question.supports)
        counts["mentions"] += len(mention_set.mentions)
        counts["without a mention of the subject"] += normalize_name(question.subject) not in names
        if question.answer is not None:
            counts[_UNANSWERABLE] += normalize_name(question.answer) not in names
        truncated_count += mention_set.dropped_count > 0
    if truncated_count:
        logger.warning(
            f"{truncated_count:,} {split} questions have more than {MAX_MENTIONS:,} mentions; "
            "the last mentions of their most frequent names are ignored"
        )
    return dict(counts)
