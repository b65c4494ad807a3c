"""Stored data directories and checkpoints with mentions or extra nodes give their stored output."""

import json
from pathlib import Path

import pytest

from fairseq_plugins.study.sources import read_translation_sources
from gcn_nmt import QuestionAnswerer, Translator
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.formats.questions import read_questions
from gcn_nmt.formats.sentences import read_sentences

FIXTURES = Path(__file__).parent / "fixtures"


def test_entity_gcn_reproduces_stored_probabilities():
    fixture = FIXTURES / "questions"
    directory = DatasetDirectory.open(fixture / "data", "question_answering")
    answerer = QuestionAnswerer.load(fixture / "model.pt", precision="fp32")
    answers = answerer(read_questions(directory.path / "valid.jsonl"))
    expected = json.loads((fixture / "expected.json").read_text())
    for answer, probabilities in zip(answers, expected, strict=True):
        assert answer.probabilities == pytest.approx(probabilities, abs=1e-5)


def test_translator_reproduces_stored_scores_with_extra_nodes():
    fixture = FIXTURES / "extra_nodes"
    sources = list(read_translation_sources(DatasetDirectory.open(fixture / "data"), "valid"))
    originals = read_sentences(fixture / "valid.en.penman")
    assert [source.extra_nodes for source in sources] == [item.extra_nodes for item in originals]
    translator = Translator.load(fixture / "model.pt", precision="fp32")
    expected = json.loads((fixture / "expected.json").read_text())
    for [translation], (text, score) in zip(translator.nbest(sources, 1), expected, strict=True):
        assert translation.text == text
        assert translation.score == pytest.approx(score, abs=1e-4)
