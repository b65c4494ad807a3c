"""The nodes of Entity-GCN's graph: the mentions of a question's candidates and of its subject.

De Cao, Aziz and Titov (2019), "Question answering by reasoning across documents with graph
convolutional networks".
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gcn_nmt.graphs.question import Question

MAX_MENTIONS = 1_000
"""The number of mentions that a question keeps. Its graph is complete, so its size is quadratic."""
NO_CLUSTER = -1

# `\w` omits combining marks, such as the vowel signs of Devanagari.
_MARKS = "".join(char for char in map(chr, range(0x10000)) if unicodedata.category(char)[0] == "M")
# Names and documents must be split alike in any context, which the English rules do not ensure.
_WORD = re.compile(rf"[\w{_MARKS}]+|\S")

type Name = tuple[str, ...]
"""The normalized words of a candidate or a subject."""


class Mention(NamedTuple):
    """The words [`start`, `end`) of the document at the index `document`, which refer to `name`."""

    document: int
    start: int
    end: int
    name: Name
    is_exact: bool = True
    """False if only coreference links the words to `name`."""
    cluster: int = NO_CLUSTER
    """The index of its coreference cluster."""


class MentionSet(NamedTuple):
    """The words of each document of a question, and their mentions in the order of the text."""

    documents: list[list[str]]
    mentions: list[Mention]
    dropped_count: int
    """The number of mentions beyond `MAX_MENTIONS`."""


def split_text(text: str) -> list[str]:
    """Split `text` into runs of letters and digits, and single other characters."""
    return _WORD.findall(text)


def normalize_name(text: str) -> Name:
    """Return the form in which `text` is matched: its words, case-folded and in NFC."""
    return _normalize_words(split_text(text))


def find_mentions(question: Question) -> MentionSet:
    """Find each occurrence of a candidate or the subject, and the spans that corefer with one."""
    names = {normalize_name(text) for text in (question.subject, *question.candidates)} - {()}
    lengths_by_first_word = defaultdict[str, set[int]](set)
    for name in names:
        lengths_by_first_word[name[0]].add(len(name))
    documents = [split_text(text) for text in question.supports]
    mentions = []
    for document, words in enumerate(map(_normalize_words, documents)):
        for start, word in enumerate(words):
            for length in lengths_by_first_word.get(word, ()):
                span_words = words[start : start + length]
                if len(span_words) == length and span_words in names:
                    mentions.append(Mention(document, start, start + length, span_words))
    if question.coreference:
        mentions = _add_coreferent_mentions(question, mentions)
    kept_mentions = _limit_mentions(sorted(mentions))
    return MentionSet(documents, kept_mentions, len(mentions) - len(kept_mentions))


def _normalize_words(words: Sequence[str]) -> Name:
    return tuple(unicodedata.normalize("NFC", " ".join(words).casefold()).split())


def _add_coreferent_mentions(question: Question, mentions: Sequence[Mention]) -> list[Mention]:
    """Add the spans of each cluster in which exactly one name occurs. Others are ambiguous."""
    by_span = {mention[:3]: mention for mention in mentions}
    for cluster, spans in enumerate(_convert_clusters(question)):
        names = {by_span[span].name for span in spans if span in by_span}
        if len(names) != 1:
            continue
        [name] = names
        for span in spans:
            mention = by_span.get(span, Mention(*span, name, is_exact=False))
            by_span[span] = mention._replace(cluster=cluster)
    return list(by_span.values())


def _convert_clusters(question: Question) -> Iterator[list[tuple[int, int, int]]]:
    """Yield each cluster, with each span as the words that its characters overlap."""
    matches = [list(_WORD.finditer(text)) for text in question.supports]
    for cluster in question.coreference:
        spans = []
        for document, start, end in cluster:
            start_word = bisect_right(matches[document], start, key=lambda match: match.end())
            end_word = bisect_left(matches[document], end, key=lambda match: match.start())
            if start_word < end_word:
                spans.append((document, start_word, end_word))
        yield spans


def _limit_mentions(mentions: list[Mention]) -> list[Mention]:
    """Keep `MAX_MENTIONS` of `mentions`, by dropping the last ones of the most frequent names."""
    if len(mentions) <= MAX_MENTIONS:
        return mentions
    counts = Counter[Name]()
    ranked_mentions = []
    for mention in mentions:
        counts[mention.name] += 1
        ranked_mentions.append((counts[mention.name], mention))
    return sorted(mention for _, mention in sorted(ranked_mentions)[:MAX_MENTIONS])
