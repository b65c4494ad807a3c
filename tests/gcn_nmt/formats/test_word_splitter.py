from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gcn_nmt.formats.text import MAX_LINE_BYTES
from gcn_nmt.formats.word_splitter import find_word_spans

FAMILY_EMOJI = "👨\u200d👩\u200d👧"
FRAGMENTS = [*"aAsI10.,:-'’/@_()& \t\u200b\u200d\u0301🇩👩", "n't", "cannot", "Mr", "www.", "km"]


def split_words(text):
    return [text[start:end] for start, end in find_word_spans(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("He left. She stayed.", "He left . She stayed ."),
        ("I can't, and Ida's cat won’t.", "I ca n't , and Ida 's cat wo n’t ."),
        ("Cannot, gonna, dont, he'd've", "Can not , gon na , do nt , he 'd 've"),
        ("its hosts were ill", "its hosts were ill"),
        ("O'Hara read the twins' 'map'", "O'Hara read the twins ' ' map '"),
        ("a well-fed non-smoker's e-mail", "a well - fed non-smoker 's e-mail"),
        ("(see https://example.org/a-b?c=1).", "( see https://example.org/a-b?c=1 ) ."),
        ("<ida.k@example.org>, notes.txt", "< ida.k@example.org > , notes.txt"),
        ("$1,250.50 or 3% on 04/05/2021 at 9:15pm", "$ 1,250.50 or 3 % on 04/05/2021 at 9:15 pm"),
        ("her 2nd 5km run, 10-12 laps", "her 2nd 5 km run , 10 - 12 laps"),
        ("Dr. J. Okoro of the U.S. sat. So did I.", "Dr. J. Okoro of the U.S. sat . So did I ."),
        ("pears, figs, etc.", "pears , figs , etc ."),
        ('"We moved to the U.K."', '" We moved to the U.K . "'),
        ("Well...what?! Fine--go:-)", "Well ... what ?! Fine -- go :-)"),
        ("R&D and/or Q&amp;A", "R&D and / or Q &amp; A"),
        ("a\tb\xa0c\u2028d\x85e\rf", "a b c d e f"),
        (f"hi{FAMILY_EMOJI}👍🏽❤\ufe0f🇩🇪🇫🇷!", f"hi {FAMILY_EMOJI} 👍🏽 ❤\ufe0f 🇩🇪 🇫🇷 !"),
        ("\ufeffsoft\xadware\u200b, cafe\u0301's", "\ufeffsoft\xadware\u200b , cafe\u0301 's"),
        ("Größe, हिन्दी। 你好。", "Größe , हिन्दी । 你好 。"),
    ],
)
def test_word_splitter_follows_the_treebank_conventions(text, expected):
    assert split_words(text) == expected.split()


@pytest.mark.parametrize("word", ["<s>", "</s>", "<pad>", "<unk>", "_", "#", "▁", "\u200b"])
def test_word_splitter_keeps_special_symbols_whole(word):
    assert split_words(f"one {word} two") == ["one", word, "two"]


@settings(max_examples=300)
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_word_spans_cover_exactly_the_non_whitespace(text):
    spans = find_word_spans(text)
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert all(left[1] <= right[0] for left, right in pairwise(spans))
    assert "".join(split_words(text)) == "".join(char for char in text if not char.isspace())


@pytest.mark.parametrize("unit", ["a", "1", "a.", "-", "a-", "e-", "a@", "1,", "'", "\u0301"])
def test_word_splitter_handles_an_unspaced_line_of_the_maximum_length(unit):
    text = unit * (MAX_LINE_BYTES // len(unit))
    assert "".join(split_words(text)) == text
