"""Features of a word's spelling, which generalize to words that have no embedding."""

import re
from collections.abc import Iterable
from functools import lru_cache

from gcn_nmt.tokenizers.word_level import select_frequent_words

SPELLING_TAGS = ("<shape>", "<prefix>", "<suffix>")
"""The label sets of the features, in the order of `compute_spelling_features`."""
_AFFIX_LENGTH = 3
_MIN_WORD_TYPES = 5  # a rarer feature would only identify its words
_MAX_LABELS = 2000
_LONG_RUN = re.compile(r"(.)\1{2,}")


@lru_cache(maxsize=100_000)
def compute_spelling_features(word: str) -> tuple[str, str, str]:
    """Return the shape, prefix and suffix of `word`: `XxXxx`, `mcd` and `ald` for `McDonald`."""
    shape = _LONG_RUN.sub(r"\1\1", "".join(map(_classify_character, word)))
    lowercased = word.lower()
    return shape, lowercased[:_AFFIX_LENGTH], lowercased[-_AFFIX_LENGTH:]


def collect_spelling_labels(words: Iterable[str]) -> dict[str, list[str]]:
    """Return, for each of `SPELLING_TAGS`, the values that several distinct `words` have."""
    features = [compute_spelling_features(word) for word in sorted(set(words))]
    labels = {}
    for name, values in zip(SPELLING_TAGS, zip(*features, strict=True), strict=True):
        labels[name] = select_frequent_words(values, _MIN_WORD_TYPES, _MAX_LABELS)
    return labels


def _classify_character(character: str) -> str:
    if character.isalpha():
        return "X" if character.isupper() else "x"
    return "d" if character.isdigit() else character
