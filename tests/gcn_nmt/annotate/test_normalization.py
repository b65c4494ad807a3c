"""Decomposed accents, full-width forms and ligatures."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt import Sentence
from gcn_nmt.annotate.normalization import NormalizedText, normalize_sentence
from gcn_nmt.annotate.segmentation import segment_lines, tokenize_lines
from gcn_nmt.graphs.sentence import is_blank, strip_whitespace

PLAIN_TEXT = "The fine chef didn't open Dr. Lee's cafe, so we left."
ACCENTED_TEXT = "Zoë's fiancé opened a café."
ALPHABET = "aeA .!'ａＡ．！＇\u3000ﬁ\u0301\u0323\u0338=\u200b猫\u1100\u1161\u11a8\u09c7\u09be𝐀"


def convert_to_full_width(text):
    full_width_forms = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
    return text.translate(full_width_forms | {ord(" "): 0x3000})


@pytest.mark.parametrize(
    ("text", "variant"),
    [
        (PLAIN_TEXT, convert_to_full_width(PLAIN_TEXT)),
        (PLAIN_TEXT, PLAIN_TEXT.replace("fi", "ﬁ")),
        (ACCENTED_TEXT, unicodedata.normalize("NFD", ACCENTED_TEXT)),
    ],
    ids=["full width", "ligature", "decomposed"],
)
def test_complete_annotates_a_variant_as_plain_text_and_keeps_its_characters(
    annotator, text, variant
):
    expected = annotator(text)
    [actual] = annotator.complete([variant], {"syn", "sem"})
    assert actual.graphs == expected.graphs
    assert actual.tags == expected.tags
    assert actual.text == variant
    assert "".join(actual.words) == strip_whitespace(variant)
    assert annotator(Sentence(actual.words)).graphs == expected.graphs


def test_annotate_composes_raw_text(annotator):
    assert annotator(unicodedata.normalize("NFD", ACCENTED_TEXT)) == annotator(ACCENTED_TEXT)


@pytest.mark.parametrize("text", ["他来了，３天后（ＡＢＣ）。", "Wait… ½ of the 1º™"])
def test_normalization_keeps_chinese_text_and_ordinary_symbols(text):
    assert NormalizedText.from_line(text).text == text
    assert normalize_sentence(Sentence(tuple(text.split()))).words == tuple(text.split())


def test_restore_words_keeps_the_words_of_a_multiword_token():
    line = NormalizedText.from_line("ｚｕｍ Cafe\u0301")
    tokenized = Sentence(("zu", "dem", "Café"), {}, {"token": ("zum", "", "Café")})
    actual = line.restore_words(tokenized)
    assert actual.words == ("zu", "dem", "Cafe\u0301")
    assert actual.tokens == ["ｚｕｍ", "Cafe\u0301"]


@given(st.text(ALPHABET).filter(lambda text: not is_blank(text)))
def test_segmentation_loses_no_character(text):
    assert unicodedata.is_normalized("NFC", NormalizedText.from_line(text).text)
    [sentence] = tokenize_lines([text], None)
    assert strip_whitespace(*sentence.words) == strip_whitespace(text)
    [sentence_texts] = segment_lines([text], None, "en")
    assert strip_whitespace(*sentence_texts) == strip_whitespace(text)
    assert not any(map(is_blank, sentence_texts))
