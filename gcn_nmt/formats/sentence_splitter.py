"""Split a paragraph into sentences, by the rules and abbreviation lists of `sentencex`."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

_LANGUAGE_SUBTAG_SEPARATOR = re.compile(r"[-_]")
# sentencex never splits between a pair of these, so a quoted paragraph would stay in one piece.
_ENCLOSING_MARKS = re.compile(r"""["“”„«»‘‹›()\[\]「」『』]|(?<!\w)'|['’](?!\w)""")
# sentencex 1.0.32 panics at whitespace of several bytes, and cannot encode a lone surrogate.
_UNSUPPORTED_CHARACTERS = re.compile(r"[^\S ]|[\ud800-\udfff]")
# sentencex never splits after a footnote reference, as in "He left.[1] She stayed."
_FOOTNOTE_REFERENCES = re.compile(r"""(?<=[.!?"”])(?:\[\d{1,3}\]){1,9}(?= )""")
_LIST_NUMBER = re.compile(r"\d{1,2}(?:\.\d{1,2})*\.")
_QUOTATION_ENDS = tuple(mark + quote for mark in "?!" for quote in "\"'”’")
# The speaker and a verb of speech, as in `Ana asked.` or `Mr. Lee said quietly, ...`.
_REPORTING_CLAUSE = re.compile(
    r"(?:[A-Z]\S{0,30} ){1,3}"
    r"(?:asked|asks|said|says|cried|shouted|yelled|called|replied|answered|whispered|exclaimed)"
    r"(?: \w+ly)?[.,](?! ?[\"“‘'])"
)
_INNER_BOUNDARY = re.compile(r"[.!?]\s|[。！？]\w")
_TERMINAL_PUNCTUATION = tuple(".!?。！？")


def split_sentences(text: str, language: str = "en") -> list[str]:
    """Return the sentences of `text`, stripped. Together they contain all its other characters.

    A sentence ends after any closing quotes or brackets, and not after an abbreviation or an
    initial. A quotation of several sentences is split too. A blank text has no sentences.

    Args:
        text: One paragraph.
        language: A code such as "en", "de" or "pt_BR". An unknown one gets the English rules.
    """
    language = _LANGUAGE_SUBTAG_SEPARATOR.split(language.lower())[0]
    sentences = []
    for segment in _split_at(text, _find_boundaries(text, language)):
        if _INNER_BOUNDARY.search(segment) and _ENCLOSING_MARKS.search(segment):
            sentences += _split_at(segment, _find_enclosed_boundaries(segment, language))
        else:
            sentences.append(segment)
    return _join_fragments(sentences, text) if len(sentences) > 1 else sentences


def _join_fragments(segments: list[str], text: str) -> list[str]:
    """Join a list's number to its item, and a quotation to its reporting clause.

    Args:
        segments: The stripped, consecutive parts of `text`.
        text: The paragraph, which has the whitespace between them.
    """
    sentence_starts = []
    previous_segment = ""
    end = 0
    for segment in segments:
        start = text.index(segment, end)
        end = start + len(segment)
        follows_number = _LIST_NUMBER.fullmatch(previous_segment)
        follows_quotation = previous_segment.endswith(_QUOTATION_ENDS)
        if not (follows_number or (follows_quotation and _REPORTING_CLAUSE.match(segment))):
            sentence_starts.append(start)
        previous_segment = segment
    return _split_at(text, sentence_starts)


def _find_boundaries(text: str, language: str) -> Iterator[int]:
    """Yield the offset in `text` at which each sentence but the first starts."""
    import sentencex  # type: ignore[import-untyped]

    masked_text = _UNSUPPORTED_CHARACTERS.sub(" ", text)
    if "[" in text:
        masked_text = _FOOTNOTE_REFERENCES.sub(lambda match: " " * len(match[0]), masked_text)
    segments = sentencex.segment(language, masked_text)
    for offset in accumulate(map(len, segments[:-1])):
        # ASCII punctuation without a following space is inside a word, as in "Notes.Final".
        if text[offset - 1].isspace() or not text[offset - 1 : offset + 1].isascii():
            yield offset


def _find_enclosed_boundaries(segment: str, language: str) -> Iterator[int]:
    """Yield the offsets of the sentences that start inside quotes or brackets in `segment`."""
    masked_segment = _ENCLOSING_MARKS.sub(" ", segment)
    start = 0
    for offset in _find_boundaries(masked_segment, language):
        end = start + len(masked_segment[start:offset].rstrip())
        start = offset
        # A mark directly after the punctuation closes a quotation, as in `"Why?" she asked.`
        is_closed = _ENCLOSING_MARKS.match(segment, end) is not None
        if segment.endswith(_TERMINAL_PUNCTUATION, 0, end) and not is_closed:
            yield end


def _split_at(text: str, offsets: Iterable[int]) -> list[str]:
    """Return the stripped, nonblank parts of `text` between `offsets`."""
    parts = [text[start:end].strip() for start, end in pairwise([0, *offsets, len(text)])]
    return [part for part in parts if part]
