"""A sentence with typed spans of words, such as named entities or event triggers."""

from collections.abc import Iterable
from dataclasses import dataclass

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.instance import Entity
from gcn_nmt.graphs.sentence import Sentence

OUTSIDE = "O"
"""The BIO tag of a word that is in no span."""
MENTIONS = "ner"
"""The name of the tag that contains the BIO tags of the entity mentions that a model reads."""


@dataclass(frozen=True)
class TaggedSentence:
    """A sentence and its spans, which may nest or overlap in a corpus.

    Attributes:
        sentence: The words, with any graphs and tags.
        spans: Ranges of word indices with their types.
        is_labeled: False if the spans were never annotated.
    """

    sentence: Sentence
    spans: tuple[Entity, ...] = ()
    is_labeled: bool = True

    def __post_init__(self) -> None:
        word_count = len(self.sentence.words)
        for start, end, span_type in self.spans:
            if not 0 <= start < end <= word_count:
                raise InputError(
                    f"a span covers the words [{start}, {end}); "
                    f"expected 0 <= start < end <= {word_count}"
                )
            if not span_type.strip():
                raise InputError(f"the span of the words [{start}, {end}) has no type; add one")

    @property
    def bio_tags(self) -> tuple[str, ...]:
        """The tag of each word. Of overlapping spans, the longest has precedence."""
        tags = [OUTSIDE] * len(self.sentence.words)
        for start, end, span_type in select_disjoint_spans(self.spans):
            tags[start:end] = [f"I-{span_type}"] * (end - start)
            tags[start] = f"B-{span_type}"
        return tuple(tags)

    def format_spans(self) -> str:
        """Return the spans for a report, as in `Ada Byron (PER), London (LOC)`."""
        words = self.sentence.words
        return ", ".join(
            f"{' '.join(words[start:end])} ({span_type})" for start, end, span_type in self.spans
        )


def select_disjoint_spans(spans: Iterable[Entity]) -> list[Entity]:
    """Return, in word order, those of `spans` that overlap no longer or earlier selected span."""
    covered_words = set[int]()
    selected = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
        # A selected span is at least as long, so if it overlaps, it covers one of the ends.
        if span.start not in covered_words and span.end - 1 not in covered_words:
            covered_words.update(range(span.start, span.end))
            selected.append(span)
    return sorted(selected)
