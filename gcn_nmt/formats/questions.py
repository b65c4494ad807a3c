"""Questions in WikiHop's format, and a system's answers to them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.fairseq_output import parse_generated_records
from gcn_nmt.formats.json_records import decode_records, number_nonblank_lines
from gcn_nmt.formats.jsonl import parse_string, parse_strings
from gcn_nmt.formats.text import read_lines
from gcn_nmt.graphs.question import DocumentSpan, Question

_MAX_LINE_BYTES = 1_000_000_000  # one line can be a whole corpus
_EXPECTED_FIELDS = (
    'expected {"query": "relation subject", "candidates": ["a", "b"], "supports": ["text"]}, '
    'optionally with "id", "answer" and "coreference"'
)


def read_questions(path: Path | str) -> Iterator[Question]:
    """Yield the questions of a JSON array or of JSON Lines, compressed or not.

    A question without an id gets its position in the file, counted from 1.
    """
    path = Path(path)
    records = decode_records(number_nonblank_lines(read_lines(path, _MAX_LINE_BYTES)), path)
    for position, (line_number, record) in enumerate(records, 1):
        question_id = str(record.get("id", position) if isinstance(record, dict) else position)
        with add_error_location(path, line_number, question_id):
            question = _parse_question(record, question_id)
        yield question


def format_question(question: Question) -> str:
    """Return `question` as one line of JSON Lines."""
    return json.dumps(asdict(question)) + "\n"


def read_answers(path: Path, question_ids: Sequence[str]) -> list[str]:
    """Return the answer to each of `question_ids`.

    Args:
        path: The output of `gcn-nmt answer` or `fairseq-generate`, or one JSON object that maps
            each id to its answer.
        question_ids: The ids of the gold file, in order.
    """
    lines = list(read_lines(path, _MAX_LINE_BYTES))
    answers = parse_generated_records(lines, path)
    if not answers:
        answers = _order_answers(_parse_answers(lines, path), question_ids, path)
    if len(answers) != len(question_ids):
        raise InputError(
            f"{path} has {len(answers):,} answers; expected {len(question_ids):,}, "
            "one for each gold question"
        )
    return answers


def _parse_answers(lines: Iterable[str], path: Path) -> list[tuple[str, str]]:
    """Return the id and the text of each answer in JSON `lines`."""
    answers = []
    for line_number, record in decode_records(number_nonblank_lines(lines), path):
        match record:
            case {"id": question_id, "answer": str(answer)}:
                answers.append((str(question_id), answer))
            case dict() if all(isinstance(answer, str) for answer in record.values()):
                answers.extend(record.items())
            case _:
                raise InputError(
                    f'{path}:{line_number}: expected {{"id": "1", "answer": "text"}}, '
                    "or an object that maps each id to its answer"
                )
    return answers


def _order_answers(
    answers: Sequence[tuple[str, str]], question_ids: Sequence[str], path: Path
) -> list[str]:
    """Return the texts of `answers` in the order of `question_ids`."""
    if [question_id for question_id, _ in answers] == list(question_ids):  # ids may repeat
        return [answer for _, answer in answers]
    answers_by_id = dict(answers)
    if len(answers_by_id) < len(answers):
        raise InputError(f"{path} has two answers with one id; specify the output of one run")
    for question_id in question_ids:
        if question_id not in answers_by_id:
            raise InputError(
                f"{path} has no answer with the id {question_id!r}; "
                "specify the answers to the gold questions"
            )
    return [answers_by_id[question_id] for question_id in question_ids]


def _parse_question(record: Any, question_id: str) -> Question:
    try:
        answer = record.get("answer")
        clusters = record.get("coreference") or ()
        return Question(
            query=parse_string(record["query"]),
            candidates=parse_strings(record["candidates"]),
            supports=parse_strings(record["supports"]),
            answer=None if answer is None else parse_string(answer),
            id=parse_string(question_id),
            coreference=tuple(tuple(map(_parse_span, cluster)) for cluster in clusters),
        )
    except KeyError as error:
        raise InputError(f"the field {error} is missing; {_EXPECTED_FIELDS}") from None
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"a field has the wrong type; {_EXPECTED_FIELDS}") from None


def _parse_span(values: object) -> DocumentSpan:
    match values:
        case [int(document), int(start), int(end)]:
            return document, start, end
    raise TypeError
