import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gcn_nmt.formats.sentence_splitter import split_sentences
from gcn_nmt.graphs.sentence import strip_whitespace

FRAGMENTS = [*"aB1 .!?\"'“”()。é😀\n\t\xa0\u200b\ud800", ". ", "Mr", "He left", "[1]"]


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", []),
        ("en", ["Good morning"]),
        ("en", ["He left.", "She stayed!", "Why?"]),
        ("en", ['"A dog runs."', '"A cat sits."', "“A bird sings.”", "It is late."]),
        ("en", ["Dr. J. Okoro of the U.S. paid $3.50 on Jan. 5.", "Mr. Lee did not."]),
        ("en", ['"Why?" she asked.']),
        ("en", ['"Why?" Ana asked.', "“Go!” Mr. Lee said quietly, and left.", "It rained."]),
        ("en", ['"Why?"', "Ana left.", '"Go!"', 'Ben said, "No."']),
        ("en", ["He left.[1]", "She stayed.[2][3]", "It rained."]),
        ("en", ["1. Open the door.", "2.\tGo in."]),
        ("en", ['She said: "A dog runs.', "It doesn't stop.", 'It is late."', "We left."]),
        ("en", ["(He ran.", "She sat.)"]),
        ("en", ["Open Notes.Final now."]),
        ("de_DE", ["Er kam am 3. Oktober z. B. mit Dr. Maier.", "„Gut.“", "Sie ging."]),
        ("zh", ["他走了。", "她留下了。"]),
        ("src", ["A dog runs.", "Mr. Lee is late."]),
    ],
)
def test_split_sentences_finds_the_boundaries(language, expected):
    assert split_sentences(" ".join(expected), language) == expected


def test_split_sentences_keeps_no_break_spaces():
    actual = split_sentences("We met Ana\xa0B. Lee.\xa0She left.")
    assert actual == ["We met Ana\xa0B. Lee.", "She left."]


@settings(max_examples=300)
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_split_sentences_loses_no_character(text):
    sentences = split_sentences(text)
    assert strip_whitespace(*sentences) == strip_whitespace(text)
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)
