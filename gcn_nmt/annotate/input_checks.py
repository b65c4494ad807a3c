"""Warnings about an annotator's input that is valid, but probably not what the user intended."""

import logging
from collections.abc import Sequence

from gcn_nmt.formats.language import FunctionWordCounts, count_function_words
from gcn_nmt.formats.preprocessing_markers import warn_about_markers
from gcn_nmt.graphs.sentence import SYNTAX, Sentence

logger = logging.getLogger(__name__)

_MAX_CHECKED_SENTENCES = 200
# These are stricter than for a corpus, since they are applied again after each batch.
_MIN_TESTED_SENTENCES = 5
_MIN_FOREIGN_FRACTION = 0.9


class InputChecker:
    """Checks the first unparsed sentences of a stream, and stops after its first warning."""

    def __init__(self) -> None:
        self._remaining_count = _MAX_CHECKED_SENTENCES
        self._counts = FunctionWordCounts(0, 0)

    def check_sentences(self, sentences: Sequence[Sentence], expects_english: bool) -> None:
        """Warn if the next `sentences` are preprocessed, or not English if `expects_english`."""
        if not self._remaining_count:
            return
        unparsed = [sentence for sentence in sentences if SYNTAX not in sentence.graphs]
        sample = unparsed[: self._remaining_count]
        self._remaining_count -= len(sample)
        texts = [sentence.text or " ".join(sentence.words) for sentence in sample]
        has_markers = warn_about_markers(texts, "checked input sentences")
        is_foreign = expects_english and self._warn_about_language(texts)
        if has_markers or is_foreign:
            self._remaining_count = 0

    def _warn_about_language(self, texts: Sequence[str]) -> bool:
        """Add `texts` to the counts, and return whether a warning was logged."""
        new_counts = count_function_words(texts)
        tested_count = self._counts.tested + new_counts.tested
        foreign_count = self._counts.foreign + new_counts.foreign
        self._counts = FunctionWordCounts(tested_count, foreign_count)
        if tested_count < _MIN_TESTED_SENTENCES:
            return False
        if foreign_count < _MIN_FOREIGN_FRACTION * tested_count:
            return False
        logger.warning(
            f"the input is probably not English: {self._counts.describe()}; the built-in annotator "
            "reads only English, so check the input, or specify a --parser for its language"
        )
        return True
