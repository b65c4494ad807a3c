"""The accuracy of answers to multiple-choice questions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gcn_nmt.errors import InputError
from gcn_nmt.formats.questions import read_answers, read_questions
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.scoring.evaluation import EvaluationResult, Run


def normalize_answer(answer: str) -> str:
    """Return `answer` on one line, with single spaces."""
    return " ".join(answer.split())


def compute_accuracy(counts: list[int]) -> float:
    """Return the percentage for `counts`: the correct answers, and the questions."""
    correct_count, question_count = counts
    return 100 * correct_count / question_count


def evaluate_answers(gold: Path, files: Sequence[Path]) -> EvaluationResult:
    """Evaluate the answers in each of `files` by accuracy on the questions in `gold`."""
    question_ids = []
    references = []
    queries = []
    for question in read_questions(gold):
        if question.answer is None:
            raise InputError(f"{gold}: example {question.id!r} has no answer; specify labeled data")
        question_ids.append(question.id)
        references.append(normalize_answer(question.answer))
        queries.append(Sentence(tuple(question.query.split()), {"mentions": ()}))  # not parsed
    if not references:
        raise InputError(f"{gold} has no questions; specify another --gold")
    runs = {}
    for path in files:
        answers = list(map(normalize_answer, read_answers(path, question_ids)))
        counts = [
            (answer == reference, 1) for answer, reference in zip(answers, references, strict=True)
        ]
        runs[path] = Run(np.array(counts, float), answers)
    return EvaluationResult("accuracy", compute_accuracy, references, queries, runs)
