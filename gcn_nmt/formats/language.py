"""Detection of text that is not English, by the absence of English function words."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# Words that are also frequent in other European languages, such as "a", "in" or "to", are excluded.
_FUNCTION_WORDS = frozenset(
    """the and of is are with that this it for you be have has not from at his their they we he she
    were which there what been would its our your my some while into""".split()
)
_WORD = re.compile(r"\w+")
_MIN_SENTENCE_CHARACTERS = 30  # a shorter English sentence often has no function word
_MIN_SENTENCE_COUNT = 3
_MIN_FOREIGN_FRACTION = 0.6


class FunctionWordCounts(NamedTuple):
    """The number of sentences that were tested, and of those with no English function word."""

    tested: int
    foreign: int

    @property
    def is_foreign(self) -> bool:
        """Whether the text is probably not English."""
        is_majority = self.foreign > _MIN_FOREIGN_FRACTION * self.tested
        return is_majority and self.tested >= _MIN_SENTENCE_COUNT

    def describe(self) -> str:
        """Return the counts as a clause."""
        return f"{self.foreign:,} of {self.tested:,} tested sentences have no common English word"


def count_function_words(sentences: Iterable[str]) -> FunctionWordCounts:
    """Test each of `sentences` that is long enough for an English function word."""
    tested_count = 0
    foreign_count = 0
    for sentence in sentences:
        if len(sentence) >= _MIN_SENTENCE_CHARACTERS:
            tested_count += 1
            foreign_count += _FUNCTION_WORDS.isdisjoint(_WORD.findall(sentence.lower()))
    return FunctionWordCounts(tested_count, foreign_count)
