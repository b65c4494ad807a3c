"""The words in which two outputs differ."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

# Each of these is a word: punctuation, and the characters of scripts that have no spaces.
_SINGLE_CHARACTERS = r".,;:!?()\u3001-\u9fff\uff01-\uff5e"
_WORD = re.compile(rf"[{_SINGLE_CHARACTERS}]|[^\s{_SINGLE_CHARACTERS}]+")


class Segment(NamedTuple):
    """A part of a text, and whether the other text lacks it."""

    text: str
    is_different: bool


def mark_differences(text: str, other_text: str) -> list[Segment]:
    """Split `text` into the words that align with `other_text`, and those that do not."""
    matches = list(_WORD.finditer(text))
    words = [match[0] for match in matches]
    matcher = SequenceMatcher(None, words, _WORD.findall(other_text))
    segments = []
    offset = 0
    for operation, start, end, _, _ in matcher.get_opcodes():
        if operation in ("replace", "delete"):
            start_offset = matches[start].start()
            segments.append(Segment(text[offset:start_offset], False))
            offset = matches[end - 1].end()
            segments.append(Segment(text[start_offset:offset], True))
    return [*segments, Segment(text[offset:], False)]
