"""The interface that every tokenizer implements, and its output."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gcn_nmt.graphs.sentence import Sentence

IntArray = NDArray[np.integer[Any]]

NO_WORD = -1
"""The word id of a special token."""
SPECIAL_SYMBOLS = ("<s>", "<pad>", "</s>", "<unk>")
"""The first tokens of a fairseq dictionary."""


class Encoding(NamedTuple):
    """The tokens of one sentence. Every word has a token, except in `Seq2SeqTokenizer`."""

    token_ids: IntArray
    word_ids: IntArray
    """For each token, the index of its word, or `NO_WORD`."""

    @property
    def tokens_per_word(self) -> IntArray:
        """The number of tokens of each word."""
        return np.bincount(self.word_ids[self.word_ids != NO_WORD])


class Tokenizer(ABC):
    """Maps words to token ids, and owns its special ids."""

    pad_id: int
    unk_id: int
    prefix_ids: Sequence[int] = ()
    """The special tokens before each sentence."""
    suffix_ids: Sequence[int] = ()
    """The special tokens after each sentence."""

    @abstractmethod
    def __len__(self) -> int:
        """Return the size of the vocabulary."""

    @abstractmethod
    def encode_word(self, word: str) -> list[int]:
        """Return the token ids of `word`, at least one. The caller must not modify the list."""

    def encode_words(self, words: Sequence[str]) -> Encoding:
        """Encode the `words` of one sentence, with the special tokens around them."""
        return self.join_words([self.encode_word(word) for word in words])

    def encode_sentence(self, sentence: Sentence) -> Encoding:
        """Encode the words of `sentence`. A subclass may also read its spacing."""
        return self.encode_words(sentence.words)

    def join_words(self, token_ids_by_word: Sequence[list[int]]) -> Encoding:
        """Concatenate the token ids of each word, with the special tokens around them."""
        token_ids = [*self.prefix_ids, *chain.from_iterable(token_ids_by_word), *self.suffix_ids]
        word_ids = [NO_WORD] * len(self.prefix_ids)
        for word_index, word_token_ids in enumerate(token_ids_by_word):
            word_ids += [word_index] * len(word_token_ids)
        word_ids += [NO_WORD] * len(self.suffix_ids)
        return Encoding(np.array(token_ids), np.array(word_ids))


class FairseqTokenizer(Tokenizer):
    """A tokenizer whose ids are those of a fairseq dictionary, and that can also decode."""

    bos_id = 0
    pad_id = 1
    eos_id = 2
    unk_id = 3
    special_count = 4
    suffix_ids: Sequence[int] = (eos_id,)

    @abstractmethod
    def decode(self, token_ids: Sequence[int]) -> str:
        """Return the text of `token_ids`, as one line."""

    @property
    @abstractmethod
    def symbols(self) -> list[str]:
        """The name of each token in a fairseq dictionary, where names contain no whitespace."""

    def decode_words(self, encoding: Encoding) -> list[str]:
        """Return the words of `encoding`."""
        word_ends = encoding.tokens_per_word.cumsum()
        *token_ids_by_word, _suffix_ids = np.split(encoding.token_ids, word_ends)
        return [self.decode(token_ids.tolist()) for token_ids in token_ids_by_word]


class SubwordTokenizer(FairseqTokenizer):
    """A tokenizer that also encodes the target side of translation."""

    model: bytes
    """Its serialized form."""

    @abstractmethod
    def encode(self, text: str) -> list[int]:
        """Return the token ids of a target sentence, followed by `eos_id`."""

    def encode_reference(self, text: str) -> list[int]:
        """Like `encode`, with ids from which `decode` restores `text` exactly."""
        return self.encode(text)

    @property
    def output_size(self) -> int:
        """The number of leading ids that a model can generate."""
        return len(self)
