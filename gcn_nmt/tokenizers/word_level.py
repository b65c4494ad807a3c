"""Tokenizers with one token for each word."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from urllib.parse import quote

from gcn_nmt.tokenizers.base import SPECIAL_SYMBOLS, FairseqTokenizer


class WordLevelTokenizer(FairseqTokenizer):
    """Maps each of `words` to its own token, and any other word to `unk_id`."""

    def __init__(self, words: Sequence[str]) -> None:
        self._tokens = [*SPECIAL_SYMBOLS, *words]
        self._ids = {word: token_id for token_id, word in enumerate(words, self.special_count)}

    def __len__(self) -> int:
        return len(self._tokens)

    def encode_word(self, word: str) -> list[int]:
        return [self._ids.get(word, self.unk_id)]

    def decode(self, token_ids: Sequence[int]) -> str:
        words = [self._tokens[token_id] for token_id in token_ids if token_id >= self.unk_id]
        return " ".join(words)

    @cached_property
    def symbols(self) -> list[str]:
        symbols = list(SPECIAL_SYMBOLS)
        for word in self._ids:
            quoted_word = re.sub(r"[\s%]", lambda match: quote(match[0]), word)
            symbols.append(f"▁{quoted_word}")
        return symbols


class WordVectorTokenizer(WordLevelTokenizer):
    """For heads without a decoder: it adds no special token, and falls back to lower case."""

    suffix_ids = ()

    def encode_word(self, word: str) -> list[int]:
        return super().encode_word(word if word in self._ids else word.lower())


def select_frequent_words(
    words: Iterable[str], min_count: int, max_size: int | None = None
) -> list[str]:
    """Return up to `max_size` words with a count >= `min_count`, most frequent first."""
    return [word for word, count in Counter(words).most_common(max_size) if count >= min_count]
