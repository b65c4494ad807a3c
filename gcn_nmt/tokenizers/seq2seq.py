"""The tokenizer of a pretrained translation model, with the ids of a fairseq dictionary."""

import json
import re
from base64 import b64decode, b64encode
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain
from typing import Any, Self

import numpy as np
import sentencepiece
import tokenizers

from gcn_nmt.graphs.sentence import TOKEN, Sentence, strip_whitespace
from gcn_nmt.tokenizers.base import NO_WORD, SPECIAL_SYMBOLS, Encoding, SubwordTokenizer
from gcn_nmt.tokenizers.sentencepiece import escape_whitespace

_SPACE = "▁"
_BYTE_COUNT = 256
_VOCAB_SIZE_MULTIPLE = 64  # otherwise each step of a search would copy its scores to pad them
_CACHED_WORDS = 2**17
_EMPTY_WORD = "_"

type Segmenter = Callable[[str], list[str]]
"""Splits text into subwords."""


class Seq2SeqTokenizer(SubwordTokenizer):
    """Produces the subwords of the model's own tokenizer, regardless of the word boundaries.

    The ids are, in order: fairseq's special tokens, the model's other tokens, one token for each
    byte, and unused ones. The model never generates a byte: those only keep references exact.

    A subword may cover several words, as in "cannot". It then belongs to the last word that ends
    in it, and the other words have no token.
    """

    def __init__(self, model: bytes) -> None:
        """Load `model`, which `from_vocabulary` serialized."""
        self.model = model
        self._stored = json.loads(model)
        self._subwords = [*SPECIAL_SYMBOLS, *self._stored["subwords"]]
        self._first_byte_id = len(self._subwords)
        self._ids = {subword: token_id for token_id, subword in enumerate(self._subwords)}
        self.prefix_ids = [self._ids[subword] for subword in self._stored["source_prefix"]]
        self._control_ids = set(range(self.special_count))
        self._control_ids.update(self._ids[name] for name in self._stored["control_tokens"])
        self._segment_source = _load_segmenter(self._stored["segmenters"][0])

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return type(self), (self.model,)  # the caches cannot be pickled

    @classmethod
    def from_vocabulary(
        cls,
        model_type: str,
        subwords: Sequence[str],
        control_tokens: Collection[str],
        segmenters: Sequence[bytes],
        source_prefix: str,
    ) -> Self:
        """Build a tokenizer.

        Args:
            model_type: The model's family, as in its Hugging Face configuration.
            subwords: The model's tokens, without `SPECIAL_SYMBOLS`.
            control_tokens: Those of `subwords` that are not text, such as language codes.
            segmenters: A `tokenizer.json` or a sentencepiece model, and another for the target
                if that differs.
            source_prefix: Text or control tokens, separated by spaces, to precede each source.
        """
        segment = _load_segmenter(b64encode(segmenters[0]).decode())
        prefix = []
        for word in source_prefix.split():
            prefix += [word] if word in control_tokens else segment(word)
        vocabulary = set(subwords)
        stored = {
            "model_type": model_type,
            "subwords": subwords,
            "control_tokens": sorted(control_tokens),
            "segmenters": [b64encode(segmenter).decode() for segmenter in segmenters],
            "source_prefix": [name if name in vocabulary else "<unk>" for name in prefix],
        }
        return cls(json.dumps(stored).encode())

    def __len__(self) -> int:
        size = self._first_byte_id + _BYTE_COUNT
        return size + -size % _VOCAB_SIZE_MULTIPLE

    def encode_word(self, word: str) -> list[int]:
        return self._get_ids(self._segment_source(word)) or [self.unk_id]

    def encode_words(self, words: Sequence[str]) -> Encoding:
        return self.encode_sentence(Sentence(tuple(words)))

    def encode_sentence(self, sentence: Sentence) -> Encoding:
        """Encode the text of `sentence`. One without words gets no prefix, and so stays blank."""
        if not sentence.words:
            return Encoding(np.array([self.eos_id]), np.array([NO_WORD]))
        token_ids = list(self.prefix_ids)
        word_ids = [NO_WORD] * len(token_ids)
        for start, end, text in _split_at_spaces(sentence):
            subwords = self._segment_source(text) or ["<unk>"]
            token_ids += self._get_ids(subwords)
            word_ids += [start + index for index in _align(subwords, sentence.words[start:end])]
        return Encoding(np.array([*token_ids, self.eos_id]), np.array([*word_ids, NO_WORD]))

    def encode(self, text: str) -> list[int]:
        subwords = chain.from_iterable(map(self._segment_target, text.split()))
        return [*self._get_ids(list(subwords)), self.eos_id]

    def encode_reference(self, text: str) -> list[int]:
        """Like `encode`, but with bytes for each word that the model's subwords would change."""
        token_ids = []
        for word in text.split(" "):
            word_token_ids = self._get_ids(self._segment_target(word))
            spaced_word = f" {word}".encode()
            if self._join_bytes(word_token_ids) != spaced_word:
                word_token_ids = [self._first_byte_id + byte for byte in spaced_word]
            token_ids += word_token_ids
        return [*token_ids, self.eos_id] if text else [self.eos_id]

    def decode(self, token_ids: Sequence[int]) -> str:
        text = self._join_bytes(token_ids).decode(errors="replace")
        return re.sub("[\n\0]", " ", text).removeprefix(" ")

    def decode_words(self, encoding: Encoding) -> list[str]:
        """Return the text of each word's tokens, or "_" if that is empty."""
        texts = [""] * len(encoding.tokens_per_word)
        for token_id, word_id in zip(*encoding, strict=True):
            if word_id != NO_WORD:
                texts[word_id] += self.decode([token_id])
        return [text or _EMPTY_WORD for text in texts]

    @property
    def output_size(self) -> int:
        return self._first_byte_id

    @cached_property
    def symbols(self) -> list[str]:
        reserved = [f"<reserved:{index}>" for index in range(len(self) - self._first_byte_id)]
        return [*map(escape_whitespace, self._subwords), *reserved]

    @cached_property
    def _segment_target(self) -> Segmenter:
        _source, *target = self._stored["segmenters"]
        return _load_segmenter(*target) if target else self._segment_source

    def _get_ids(self, subwords: Sequence[str]) -> list[int]:
        """Return the ids of `subwords` of text, which are never those of control tokens."""
        token_ids = [self._ids.get(subword, self.unk_id) for subword in subwords]
        return [self.unk_id if index in self._control_ids else index for index in token_ids]

    def _join_bytes(self, token_ids: Sequence[int]) -> bytes:
        content = bytearray()
        for token_id in token_ids:
            byte = token_id - self._first_byte_id
            if 0 <= byte < _BYTE_COUNT:
                content.append(byte)
            elif byte < 0 and token_id not in self._control_ids:
                content += self._subwords[token_id].replace(_SPACE, " ").encode()
        return bytes(content)


def find_model_type(model: bytes) -> str | None:
    """Return the family of a serialized `Seq2SeqTokenizer`, or None for any other `model`."""
    match = re.match(rb'{"model_type": "(\w+)"', model)
    return match[1].decode() if match else None


def _load_segmenter(stored: str) -> Segmenter:
    """Load a `tokenizer.json` or a sentencepiece model from its base64 encoding `stored`."""
    model = b64decode(stored)
    segment: Any
    if model.startswith(b"{"):
        tokenizer = tokenizers.Tokenizer.from_buffer(model)
        tokenizer.encode_special_tokens = True

        def segment(text: str) -> list[str]:
            return tokenizer.encode(text, add_special_tokens=False).tokens
    else:
        segment = sentencepiece.SentencePieceProcessor(model_proto=model).encode_as_pieces
    return lru_cache(maxsize=_CACHED_WORDS)(segment)


def _split_at_spaces(sentence: Sentence) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the end and the text of each run of words that has no space in it."""
    joined_indices = sentence.joined
    start = 0
    text = ""
    is_space_pending = False
    for index, token in enumerate(sentence.tags.get(TOKEN, sentence.words)):
        if not token:  # a later word of a multiword token
            continue
        if is_space_pending:
            yield start, index, text
            start = index
            text = ""
        text += token
        is_space_pending = index not in joined_indices
    yield start, len(sentence.words), text


def _align(subwords: Sequence[str], words: Sequence[str]) -> list[int]:
    """Return the index in `words` of each of `subwords`, by their lengths in characters."""
    word_ends = list(accumulate(len(strip_whitespace(word)) for word in words))
    last_index = len(words) - 1
    indices = []
    end = 0
    for subword in subwords[:-1]:
        first_index = bisect_right(word_ends, end)
        end += len(subword.replace(_SPACE, ""))
        last_ended_index = bisect_right(word_ends, end) - 1
        indices.append(min(max(first_index, last_ended_index), last_index))
    return [*indices, last_index]  # collation takes the word count from the last token
