import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt import InputError, Question
from gcn_nmt.formats.questions import format_question, read_answers, read_questions

RECORD = {"query": "r s", "candidates": ["a", "b"], "supports": ["s a."], "annotations": []}
NAMES = st.text(min_size=1, max_size=5).filter(str.strip)


@given(NAMES, st.lists(NAMES, min_size=1, max_size=3), st.text(max_size=9), st.text(max_size=3))
def test_question_round_trips(tmp_path_factory, query, candidates, document, question_id):
    supports = (document, "It is.")
    clusters = (((1, 0, 2),),)
    question = Question(query, tuple(candidates), supports, candidates[0], question_id, clusters)
    path = tmp_path_factory.getbasetemp() / "questions.jsonl"
    path.write_text(format_question(question) * 2)
    assert list(read_questions(path)) == [question] * 2


def test_array_equals_json_lines(tmp_path):
    array = "\ufeff" + json.dumps([RECORD] * 2, indent=1).replace("\n", "\r\n")
    (tmp_path / "array.json.gz").write_bytes(gzip.compress(array.encode()))
    (tmp_path / "lines").write_text(f"{json.dumps(RECORD)}\n\n" * 2)
    questions = list(read_questions(tmp_path / "array.json.gz"))
    assert [question.id for question in questions] == ["1", "2"]
    assert questions == list(read_questions(tmp_path / "lines"))


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"question": "Who?"}, "example 1: the field 'query' is missing"),
        (RECORD | {"supports": "text", "id": "q7"}, "example q7: a field has the wrong type"),
    ],
)
def test_malformed_record_is_refused(record, message, tmp_path):
    (tmp_path / "questions").write_text(json.dumps([record]))
    with pytest.raises(InputError, match=message):
        list(read_questions(tmp_path / "questions"))


@pytest.mark.parametrize(
    "text",
    [
        '{"id": 2, "answer": "b"}\n{"id": "1", "answer": "a"}\n',
        '{\n "2": "b",\n "1": "a"\n}\n',
        "D-1\t-0.1\tb\nD-0\t-0.2\ta\n",
    ],
)
def test_answers_follow_gold_order(text, tmp_path):
    (tmp_path / "answers").write_text(text)
    assert read_answers(tmp_path / "answers", ["1", "2"]) == ["a", "b"]
    with pytest.raises(InputError, match=r"no answer with the id '3'|has 2 answers; expected 3"):
        read_answers(tmp_path / "answers", ["1", "2", "3"])
