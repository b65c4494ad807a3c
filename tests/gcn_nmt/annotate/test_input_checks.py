"""The warnings about the input of `annotate`, `translate` and `extract`, which share them."""

from pathlib import Path

import pytest

from gcn_nmt import Annotator, Translator
from gcn_nmt.annotate.config import AnnotatorConfig

MODELS = Path(__file__).parents[2] / "fixtures" / "release_0_5_0" / "models"
ENGLISH = "The old dog sleeps in front of the house."
GERMAN = "Der alte Hund schläft vor dem großen Haus."


def feed_one_line_at_a_time(lines, **options):
    annotator = Annotator(AnnotatorConfig(**options))
    for line in lines:
        annotator.complete([line], set())


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([GERMAN] * 9, "not English: 5 of 5 tested sentences"),
        ([ENGLISH, "A ken@@ nel .", "A ken@@ nel ."], "split into BPE subwords"),
    ],
)
def test_annotator_warns_once(caplog, lines, expected):
    feed_one_line_at_a_time(lines)
    [message] = caplog.messages
    assert expected in message


def test_annotator_accepts_english_with_some_foreign_lines(caplog):
    feed_one_line_at_a_time([GERMAN, GERMAN, GERMAN, ENGLISH] * 5)
    assert not caplog.records


def test_annotator_accepts_german_without_the_builtin_parser(caplog):
    feed_one_line_at_a_time([GERMAN] * 9, parser="none", srl="none")
    assert not caplog.records


def test_translator_warns_about_german_as_english_source(caplog):
    Translator.load(MODELS / "gcn_birnn" / "checkpoint_last.pt")([GERMAN] * 5, beam=1)
    [message] = caplog.messages
    assert "probably not English" in message


def test_annotator_names_the_type_of_a_line_that_is_no_text():
    with pytest.raises(TypeError, match="has type float; expected str or Sentence"):
        Annotator(AnnotatorConfig())([ENGLISH, float("nan")])
