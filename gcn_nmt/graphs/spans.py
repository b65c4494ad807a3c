"""Semantic roles over spans of words, and their conversion to arcs between head words."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.pruning import find_path_to_root
from gcn_nmt.graphs.sentence import (
    FRAME,
    ROLES,
    ROOT,
    SYNTAX,
    TOKEN,
    Arc,
    Sentence,
    strip_whitespace,
)

PREDICATE_LABEL = "V"
PREDICATE_LABELS = {PREDICATE_LABEL, "C-V"}
"""The labels of a predicate and of its continuation, which are not arguments."""


class Span(NamedTuple):
    """The words from index `start` up to, but not including, `end`."""

    start: int
    end: int
    label: str


class SpanFrames(NamedTuple):
    """The output of a span-based role labeler for one sentence.

    Attributes:
        words: The labeler's own tokenization.
        frames: The spans of each predicate. The span labeled `V` is the predicate itself.
        names: The roleset of each frame, or nothing if the labeler predicts no rolesets.
    """

    words: tuple[str, ...]
    frames: tuple[tuple[Span, ...], ...]
    names: tuple[str, ...] = ()

    @classmethod
    def from_sentence(cls, sentence: Sentence) -> "SpanFrames":
        """Convert the roles of `sentence` to spans that each cover one surface token."""
        tokens = sentence.tags.get(TOKEN, sentence.words)
        token_starts = []  # for each word, the index of the first word of its token
        token_start = 0
        for index, token in enumerate(tokens):
            if token:
                token_start = index
            token_starts.append(token_start)
        frames = []
        names = []
        for predicate, name, arguments in sentence.frames:
            roles = [(predicate, PREDICATE_LABEL), *arguments]
            spans = [Span(token_starts[index], index + 1, label) for index, label in roles]
            frames.append(tuple(spans))
            names.append(name)
        return cls(tokens, tuple(frames), tuple(names))

    @property
    def tokens(self) -> tuple[str, ...]:
        """The surface tokens, as in `Sentence.tokens`."""
        return self.words


def convert_spans_to_arcs(span_frames: SpanFrames, sentence: Sentence) -> Sentence:
    """Return the words of `sentence` with the role graph and the frames of `span_frames`.

    The two tokenizations are aligned by their characters. The tree of `sentence` determines the
    head word of each span.
    """
    span_offsets = _compute_offsets(span_frames.words)
    word_offsets = _compute_offsets(_select_matching_forms(span_frames.words, sentence))
    heads = {arc.dependent: arc.head for arc in sentence.graphs.get(SYNTAX, ())}
    lemmas = sentence.tags.get("lemma", sentence.words)
    frame_names = [""] * len(sentence.words)
    arcs = set()
    for spans, name in zip_longest(span_frames.frames, span_frames.names):
        roles = []
        for start, end, label in spans:
            words = _find_overlapping_words(span_offsets[start], span_offsets[end], word_offsets)
            if words:
                roles.append((find_span_head(words, heads), label))
        predicate = next((word for word, label in roles if label == PREDICATE_LABEL), None)
        if predicate is None:
            continue
        frame_names[predicate] = name or lemmas[predicate] or sentence.words[predicate]
        for word, label in roles:
            if label not in PREDICATE_LABELS:
                arcs.add(Arc(predicate, word, label))
    return Sentence(sentence.words, {ROLES: tuple(sorted(arcs))}, {FRAME: tuple(frame_names)})


def find_span_head(span: range, heads: Mapping[int, int]) -> int:
    """Return the word of `span` whose head is outside it; of several, the first shallowest one."""
    candidates = [word for word in span if heads.get(word, ROOT) not in span]
    return min(candidates or span, key=lambda word: len(find_path_to_root(word, heads)))


def _select_matching_forms(span_words: Sequence[str], sentence: Sentence) -> Sequence[str]:
    """Return the words or the `token` tag of `sentence`: that with the text of `span_words`."""
    characters = strip_whitespace(*span_words)
    for forms in (sentence.words, sentence.tags.get(TOKEN, ())):
        if strip_whitespace(*forms) == characters:
            return forms
    raise InputError("the words do not spell the text; expected the roles of the same line")


def _compute_offsets(words: Sequence[str]) -> list[int]:
    """Return the start of each word and the end of the last, in non-whitespace characters."""
    lengths = [len(strip_whitespace(word)) for word in words]
    return list(accumulate(lengths, initial=0))


def _find_overlapping_words(start: int, end: int, word_offsets: Sequence[int]) -> range:
    """Return the indices of the words that overlap the characters from `start` up to `end`.

    The later words of a multiword token have no characters, and are included with its first.
    """
    first_word = bisect_right(word_offsets, start) - 1
    end_word = max(bisect_left(word_offsets, end), bisect_right(word_offsets, end) - 1)
    return range(first_word, end_word)
