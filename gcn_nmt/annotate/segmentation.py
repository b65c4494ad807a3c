"""Split lines into words and into sentences. The splitters read normalized text, and the results
consist of the original characters.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from gcn_nmt.annotate.chunking import slice_sentence
from gcn_nmt.annotate.component import TokenizingParser
from gcn_nmt.annotate.normalization import NormalizedText
from gcn_nmt.formats.conll_block import ID, parse_token_range
from gcn_nmt.formats.raw_text import Line, split_words
from gcn_nmt.formats.sentence_splitter import split_sentences
from gcn_nmt.graphs.metadata import NO_METADATA, Metadata
from gcn_nmt.graphs.sentence import TOKEN, Sentence, is_blank, strip_whitespace

PARAGRAPH_METADATA = Metadata(comments=("# newpar",))
"""The metadata of the first sentence of a line that was split into sentences."""


def tokenize_lines(lines: Sequence[str], parser: TokenizingParser | None) -> list[Sentence]:
    """Split nonblank `lines` into words, with `parser` or else by the English rules."""
    normalized_lines = [NormalizedText.from_line(line) for line in lines]
    texts = [line.text for line in normalized_lines]
    sentences = parser.tokenize(texts) if parser else map(split_words, texts)
    return [
        line.restore_words(sentence)
        for line, sentence in zip(normalized_lines, sentences, strict=True)
    ]


def segment_lines(
    lines: Sequence[str], parser: TokenizingParser | None, language: str
) -> list[list[str]]:
    """Split nonblank `lines` into sentences, with `parser` or else by the rules of `language`."""
    normalized_lines = [NormalizedText.from_line(line) for line in lines]
    texts = [line.text for line in normalized_lines]
    if parser:
        starts_by_line = parser.find_sentence_starts(texts)
    else:
        starts_by_line = [_find_sentence_starts(text, language) for text in texts]
    sentences_by_line = []
    for line, starts in zip(normalized_lines, starts_by_line, strict=True):
        original_starts = [line.offsets[start] for start in starts]
        sentences_by_line.append(_split_text(line.original, original_starts))
    return sentences_by_line


def get_line_text(line: Line) -> str:
    """Return the text of `line`. For a sentence, it consists of the characters of its tokens."""
    if isinstance(line, str):
        return line
    if line.text and strip_whitespace(line.text) == strip_whitespace(*line.tokens):
        return line.text
    return " ".join(line.tokens)


def split_record(record: Sentence, sentence_texts: Sequence[str]) -> list[Sentence]:
    """Split `record` where one of `sentence_texts` ends at the end of a token.

    Each result has the record's JSON fields, and its id with "-1", "-2"... appended. The first has
    the record's comments. Arcs between the sentences, root arcs and DEPS are dropped.
    """
    text_ends = set(accumulate(len(strip_whitespace(text)) for text in sentence_texts))
    starts = [0]
    offset = 0
    for index, token in enumerate(record.tags.get(TOKEN, record.words)):
        token_length = len(strip_whitespace(token))
        if token_length and offset in text_ends:
            starts.append(index)
        offset += token_length
    if len(starts) == 1 or record.extra_nodes:  # such a node may belong to any of the sentences
        return [record]
    spans = list(pairwise([*starts, len(record.words)]))
    sentences = []
    for index, sentence in enumerate(slice_sentence(record, spans)):
        metadata = _slice_metadata(record, index + 1, *spans[index])
        sentences.append(replace(sentence, metadata=metadata))
    return sentences


def _find_sentence_starts(text: str, language: str) -> list[int]:
    starts = []
    end = 0
    for sentence in split_sentences(text, language):
        start = text.index(sentence, end)
        starts.append(start)
        end = start + len(sentence)
    return starts


def _split_text(text: str, sentence_starts: Sequence[int]) -> list[str]:
    """Return the stripped sentences of `text`. A blank one is joined to its neighbor."""
    boundaries = [0]
    for start, end in pairwise([*sentence_starts[1:], len(text)]):
        if not is_blank(text[boundaries[-1] : start]) and not is_blank(text[start:end]):
            boundaries.append(start)
    return [text[start:end].strip() for start, end in pairwise([*boundaries, len(text)])]


def _slice_metadata(record: Sentence, sentence_number: int, start: int, end: int) -> Metadata:
    """Return the metadata of the words of `record` from index `start` up to `end`."""
    metadata = record.metadata
    if metadata == NO_METADATA:
        return PARAGRAPH_METADATA if start == 0 else NO_METADATA
    sliced_metadata = Metadata(
        id=None if metadata.id is None else f"{metadata.id}-{sentence_number}",
        json_fields=metadata.json_fields,
        comments=metadata.comments if start == 0 else (),
    )
    if metadata.word_count != len(record.words):
        return sliced_metadata
    token_rows = []
    for row in metadata.extra_rows:
        span = parse_token_range(row[ID], metadata.word_count)
        if span and start <= span.start and span.stop <= end:
            token_id = f"{span.start - start + 1}-{span.stop - start}"
            token_rows.append((token_id, *row[ID + 1 :]))
    return replace(
        sliced_metadata,
        misc=metadata.misc[start:end],
        extra_rows=tuple(token_rows),
        word_count=end - start,
    )
