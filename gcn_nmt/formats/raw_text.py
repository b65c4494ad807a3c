"""Lines of raw text, read and buffered for an annotator."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.detection import reject_tables
from gcn_nmt.formats.documents import convert_document, is_document
from gcn_nmt.formats.text import read_text
from gcn_nmt.formats.word_splitter import find_word_spans
from gcn_nmt.graphs.sentence import MAX_WORDS, Sentence, is_blank

if TYPE_CHECKING:
    from typing import TypeIs  # Python 3.12 lacks it

Line = str | Sentence
"""Raw text, which an annotator tokenizes itself, or a sentence whose words are fixed."""

FIRST_BUFFER_WORDS = 100
"""A size for the first buffer that is small enough for the first result to come quickly."""
_MAX_BUFFER_WORDS = 30_000
_BUFFER_GROWTH_FACTOR = 20
_CHARACTERS_PER_WORD = 5
_PRETOKENIZED_WORD = re.compile(r"[^ \t\r\n]+")  # a no-break space is part of its word


def split_words(text: str, pretokenized: bool = False) -> Sentence:
    """Split `text` by the English rules, or at spaces if `pretokenized`. A blank has no words."""
    if is_blank(text):
        return Sentence((), text="")
    if pretokenized:
        words = _PRETOKENIZED_WORD.findall(text)
    else:
        words = [text[start:end] for start, end in find_word_spans(text)]
    return Sentence(tuple(words), text=text)


def read_raw_lines(
    path: Path, pretokenized: bool = False, is_format_guessed: bool = False
) -> Iterator[Line]:
    """Yield each line of a text file.

    Args:
        path: The file, or `STANDARD_INPUT`.
        pretokenized: Yield sentences whose words are split at spaces, instead of strings.
        is_format_guessed: Whether the user did not specify the format. If so, a table
            (a bitext, a CSV file, CoNLL rows) or JSON Lines is refused.
    """
    lines = read_text(path)
    if is_format_guessed:
        lines = reject_tables(lines, path)
    for line_number, line in enumerate(lines, 1):
        # A line that may exceed the word limit is split here, where its number is known.
        if pretokenized or len(line) > MAX_WORDS:
            with add_error_location(path, line_number):
                sentence = split_words(line, pretokenized)
        yield sentence if pretokenized else line


def buffer_lines(
    lines: Iterable[Line], first_buffer_words: int = _MAX_BUFFER_WORDS
) -> Iterator[list[Line]]:
    """Group consecutive `lines` into buffers, which a caller sorts by length to reduce padding.

    If reading a line raises `InputError`, the lines before it are yielded first.

    Args:
        lines: Strings or sentences. A spaCy `Doc` or `Span` is converted to a sentence.
        first_buffer_words: The approximate word count of the first buffer. Later buffers grow to
            a fixed maximum.
    """
    if isinstance(lines, str) or is_document(lines):
        raise TypeError("expected many lines, found one; call the object itself on one line")
    buffer: list[Line] = []
    word_count = 0
    max_word_count = first_buffer_words
    try:
        for line in map(convert_document, lines):
            buffer.append(line)
            word_count += 1 + _estimate_word_count(line)
            if word_count >= max_word_count:
                yield buffer
                buffer = []
                word_count = 0
                max_word_count = min(_BUFFER_GROWTH_FACTOR * max_word_count, _MAX_BUFFER_WORDS)
    except InputError:
        if buffer:
            yield buffer
        raise
    if buffer:
        yield buffer


def _estimate_word_count(line: Line) -> int:
    if isinstance(line, str):
        return len(line) // _CHARACTERS_PER_WORD
    if not isinstance(line, Sentence):
        raise TypeError(f"a line has type {type(line).__name__}; expected str or Sentence")
    return len(line.words)


def is_single_line(value: object) -> "TypeIs[Line]":
    """Return whether `value` is one line or spaCy document, and not an iterable of them."""
    return isinstance(value, Line) or is_document(value)
