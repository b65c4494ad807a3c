"""Unicode normalization of the text that components read.

To *compose* is to convert to NFC, which changes no character's appearance. To *normalize* is also
to replace full-width forms, Latin ligatures and mathematical letters with ordinary characters.
Full NFKC is not used: it would rewrite "…", "½" and "º", which treebanks contain.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from gcn_nmt.graphs.sentence import TOKEN, Sentence

_PRESENTATION_FORMS = re.compile(
    r"[\u3000\uff01-\uff5e\uffe0-\uffe6\ufb00-\ufb06\U0001d400-\U0001d7ff]+"
)
# Kana, Han and Hangul. Full-width forms are the norm in such text, and in its treebanks.
_EAST_ASIAN_SCRIPTS = re.compile(r"[\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


@dataclass(frozen=True)
class NormalizedText:
    """The normalized form of a line, aligned with the original.

    Attributes:
        original: The line.
        text: Its normalized form.
        offsets: The offset in `original` of each offset in `text`, including the end.
    """

    original: str
    text: str
    offsets: Sequence[int]

    @classmethod
    def from_line(cls, line: str) -> Self:
        """Normalize `line`."""
        normalize = _select_normalizer(line)
        if line.isascii() or normalize(line) == line:
            return cls(line, line, range(len(line) + 1))
        normalized_clusters = []
        offsets = []
        start = 0
        for end in range(1, len(line) + 1):
            if end == len(line) or _is_cluster_boundary(line, start, end):
                cluster = normalize(line[start:end])
                normalized_clusters.append(cluster)
                offsets += [start] * len(cluster)
                start = end
        return cls(line, "".join(normalized_clusters), [*offsets, len(line)])

    def restore_words(self, sentence: Sentence) -> Sentence:
        """Return `sentence`, a tokenization of `text`, with the characters of `original`.

        The words of a multiword token, such as "zu" and "dem" of "zum", stay normalized.
        """
        if self.text == self.original:
            return sentence
        tokens = sentence.tags.get(TOKEN, sentence.words)
        original_tokens = []
        end = 0
        for token in tokens:
            start = self.text.find(token, end)
            end = start + len(token)
            if start < 0 or (token and self.offsets[start] == self.offsets[end]):
                return sentence  # a token has no characters of its own in the original
            original_tokens.append(self.original[self.offsets[start] : self.offsets[end]])
        words = tuple(
            original_token if word == token else word
            for word, token, original_token in zip(
                sentence.words, tokens, original_tokens, strict=True
            )
        )
        tags = {TOKEN: tuple(original_tokens)} if TOKEN in sentence.tags else {}
        return Sentence(words, {}, tags, self.original)


def compose_text(text: str) -> str:
    """Return `text` in NFC."""
    return unicodedata.normalize("NFC", text)


def compose_sentence(sentence: Sentence) -> Sentence:
    """Return `sentence` with its words, text, tags and CoNLL-U fields in NFC, as UD requires."""
    metadata = sentence.metadata
    extra_rows = [_convert_all(row, compose_text) for row in metadata.extra_rows]
    composed_metadata = replace(
        metadata,
        comments=_convert_all(metadata.comments, compose_text),
        misc=_convert_all(metadata.misc, compose_text),
        extra_rows=tuple(extra_rows),
    )
    return replace(_convert_sentence(sentence, compose_text), metadata=composed_metadata)


def normalize_sentence(sentence: Sentence) -> Sentence:
    """Return `sentence` with normalized words, text and tags."""
    characters = " ".join(sentence.words)
    if characters.isascii():
        return sentence
    return _convert_sentence(sentence, _select_normalizer(characters))


def _select_normalizer(text: str) -> Callable[[str], str]:
    return compose_text if _EAST_ASIAN_SCRIPTS.search(text) else _normalize_text


def _normalize_text(text: str) -> str:
    plain_text = _PRESENTATION_FORMS.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return compose_text(plain_text)


def _is_cluster_boundary(line: str, start: int, end: int) -> bool:
    """Return whether the character at `end` is normalized independently of `line[start:end]`."""
    character = line[end]
    if unicodedata.combining(character):
        return False
    cluster = line[start:end]  # Hangul jamo and some vowel signs compose without being combining
    return compose_text(cluster + character) == compose_text(cluster) + compose_text(character)


def _convert_sentence(sentence: Sentence, convert: Callable[[str], str]) -> Sentence:
    words = _convert_all(sentence.words, convert)
    tags = {name: _convert_all(values, convert) for name, values in sentence.tags.items()}
    text = sentence.text and convert(sentence.text)
    return replace(sentence, words=words, tags=tags, text=text)


def _convert_all(values: Sequence[str], convert: Callable[[str], str]) -> tuple[str, ...]:
    return tuple(map(convert, values))
