"""Raw text with marked entities: `<e1>Smoke</e1> causes <e2>cancer</e2>.`"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

from gcn_nmt.errors import InputError
from gcn_nmt.formats.text import MAX_LINE_BYTES
from gcn_nmt.formats.word_splitter import find_word_spans
from gcn_nmt.graphs.instance import Entity, Instance
from gcn_nmt.graphs.sentence import Sentence

TAG = re.compile(r"<(/?)e([1-9][0-9]{0,2})>")

type CharacterSpan = tuple[int, int]


def parse(marked_text: str, label: str | None = None, id: str = "") -> Instance:
    """Return the example in `marked_text`, split into words by the English rules and at each tag.

    Args:
        marked_text: A sentence with the tags `<e1>...</e1>`, `<e2>...</e2>` and so on.
        label: The relation label, if it is known.
        id: The id of the example.
    """
    _require_line_length(marked_text)
    entity_spans = [Entity(*span) for span in _find_entity_spans(marked_text)]
    sentence, entities = split_at_entities(TAG.sub("", marked_text), entity_spans)
    return Instance(sentence, entities, label, id)


def split_at_entities(
    text: str, entity_spans: Sequence[Entity]
) -> tuple[Sentence, tuple[Entity, ...]]:
    """Split `text` into words, by the English rules and at each boundary of an entity.

    Args:
        text: One sentence.
        entity_spans: The entities, whose `start` and `end` are character offsets in `text`.

    Returns:
        The sentence, and the entities with word indices.
    """
    _require_line_length(text)
    boundaries = set[int]()
    for start, end, _ in entity_spans:
        if not 0 <= start <= end <= len(text):
            raise InputError(
                f"an entity has the character offsets [{start}, {end}); "
                f"expected 0 <= start < end <= {len(text)}"
            )
        boundaries.update((start, end))
    word_spans = _split_spans(find_word_spans(text), sorted(boundaries))
    word_starts = [start for start, _ in word_spans]
    entities = []
    for start, end, entity_type in entity_spans:
        first_word = bisect_left(word_starts, start)
        entities.append(Entity(first_word, bisect_left(word_starts, end), entity_type))
    words = tuple(text[start:end] for start, end in word_spans)
    return Sentence(words, text=text), tuple(entities)


def _require_line_length(text: str) -> None:
    if len(text) > MAX_LINE_BYTES:
        raise InputError(f"the text is over the limit of {MAX_LINE_BYTES:,} bytes; shorten it")


def _split_spans(spans: Sequence[CharacterSpan], offsets: Sequence[int]) -> list[CharacterSpan]:
    """Split each of `spans` at those of the sorted `offsets` that lie inside it."""
    result: list[CharacterSpan] = []
    for start, end in spans:
        inner_offsets = offsets[bisect_right(offsets, start) : bisect_left(offsets, end)]
        result += pairwise([start, *inner_offsets, end])
    return result


def _find_entity_spans(marked_text: str) -> list[CharacterSpan]:
    """Return the character offsets of e1, e2 and so on, in the text without its tags."""
    starts: dict[int, int] = {}
    ends: dict[int, int] = {}
    open_entities = []
    removed_length = 0
    for tag in TAG.finditer(marked_text):
        is_closing = bool(tag[1])
        number = int(tag[2])
        offsets = ends if is_closing else starts
        if number in offsets:
            raise InputError(f"{tag[0]} occurs twice; mark each entity once")
        if not is_closing:
            open_entities.append(number)
        elif number not in starts:
            raise InputError(f"{tag[0]} has no <e{number}> before it; add that tag")
        else:
            innermost = open_entities.pop()
            if innermost != number:
                raise InputError(f"{tag[0]} crosses <e{innermost}>; close that entity first")
        offsets[number] = tag.start() - removed_length
        removed_length += len(tag[0])

    spans = []
    for number in range(1, max(starts, default=0) + 1):
        if number not in starts:
            raise InputError(f"<e{number}> is missing; add it")
        if number not in ends:
            raise InputError(f"</e{number}> is missing; add it")
        spans.append((starts[number], ends[number]))
    return spans
