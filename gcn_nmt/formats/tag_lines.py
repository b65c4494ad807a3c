"""Sequences of span tags, in any scheme, and the line of them that `fairseq-generate` prints."""

import re
from collections.abc import Sequence
from urllib.parse import quote, unquote

from gcn_nmt.errors import InputError
from gcn_nmt.formats.spans import decode_span_tags
from gcn_nmt.graphs.instance import Entity
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.graphs.tagged import OUTSIDE, TaggedSentence

TYPED_TAG = re.compile(r"[BIESLUM]-\S.*")
_PREFIXED_TAG = re.compile(rf"{TYPED_TAG.pattern}|[BI]")
_UNSUPPORTED_TAG = re.compile(r"[bi][-_].+|[BI]_.+|.+[-_][BI]|[-_0o]?")
_UNTYPED_SPAN_TYPE = "ENTITY"


class TagDecoder:
    """Decodes the tags of one file: BIO, IOB1, BILOU, BIOES or BMES, or else labels of words.

    As in conlleval, a tag that continues no span starts one, and a label without a prefix, such as
    `EVENT`, is a span of one word. The first tag other than O decides whether tags have prefixes.
    """

    def __init__(self) -> None:
        self._first_tag: str | None = None
        self._normalized_tags = {OUTSIDE: OUTSIDE}

    def normalize_tag(self, tag: str) -> str:
        """Return `tag` with a prefix and a type, or raise `InputError` if it is invalid here."""
        if tag in self._normalized_tags:
            return self._normalized_tags[tag]
        has_prefix = bool(_PREFIXED_TAG.fullmatch(tag))
        if not has_prefix and _UNSUPPORTED_TAG.fullmatch(tag):
            raise InputError(f"the tag is {tag[:40]!r}; expected O, B-TYPE or I-TYPE")
        self._first_tag = self._first_tag or tag
        if has_prefix != bool(_PREFIXED_TAG.fullmatch(self._first_tag)):
            raise InputError(
                f"the tag is {tag[:40]!r}, and an earlier one is {self._first_tag[:40]!r}; "
                "expected a prefix such as B- or I- on all tags but O, or on none"
            )
        prefix, _, span_type = tag.partition("-") if has_prefix else ("S", "", tag)
        normalized_tag = f"{prefix.replace('M', 'I')}-{span_type or _UNTYPED_SPAN_TYPE}"
        self._normalized_tags[tag] = normalized_tag
        return normalized_tag

    def decode_tags(self, sentence: Sentence, tags: Sequence[str]) -> TaggedSentence:
        """Return `sentence` with the spans of `tags`."""
        word_count = len(sentence.words)
        if len(tags) != word_count:
            raise InputError(f"{len(tags)} tags for {word_count} words; expected one for each")
        spans = decode_span_tags([self.normalize_tag(tag) for tag in tags])
        return TaggedSentence(sentence, tuple(Entity(*span) for span in spans))


def format_tag_line(record: TaggedSentence) -> str:
    """Return the BIO tags of `record`, separated by spaces. Whitespace in a tag is `%`-encoded."""
    return " ".join(map(_quote_tag, record.bio_tags))


def parse_tag_line(line: str, sentence: Sentence) -> TaggedSentence:
    """Return `sentence` with the spans in `line`, which `format_tag_line` produced."""
    return TagDecoder().decode_tags(sentence, [unquote(tag) for tag in line.split()])


def _quote_tag(tag: str) -> str:
    return tag if tag == OUTSIDE else re.sub(r"[\s%]", lambda match: quote(match[0]), tag)
