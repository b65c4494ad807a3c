"""The input in which `tag` and `extract --entities` find entities."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.chunking import map_flattened
from gcn_nmt.formats.raw_text import Line, split_words
from gcn_nmt.formats.tagged import (
    COLUMNS_FORMAT,
    CORPUS_FORMAT,
    JSON_FORMAT,
    detect_tagged_format,
    read_untagged_records,
)
from gcn_nmt.pipelines.reading import read_source


def read_identified_lines(
    path: Path,
    source_format: str | None = None,
    pretokenized: bool = False,
    entity_column: int | None = None,
) -> Iterator[tuple[Any, Line]]:
    """Yield the id or None, and the text or sentence, of each record in `path`.

    Args:
        path: Any input of `read_source` or `prepare tags`.
        source_format: As for `read_source`, or `columns`. By default, it is detected.
        pretokenized: Read each text as one sentence, with spaces between its words.
        entity_column: The number, from 1, of a column of entity mentions.
    """
    file_format = source_format or detect_tagged_format(path)
    if entity_column is not None:
        file_format = file_format or COLUMNS_FORMAT
    elif file_format not in (COLUMNS_FORMAT, CORPUS_FORMAT, JSON_FORMAT):
        for line in read_source(path, source_format, pretokenized):
            yield None if isinstance(line, str) else line.metadata.id, line
        return
    for record_id, line in read_untagged_records(path, file_format, entity_column):
        if pretokenized and isinstance(line, str):
            line = split_words(line, pretokenized=True)
        yield record_id, line


def split_into_sentences(lines: Sequence[Line], annotator: Annotator) -> list[list[Line]]:
    """Return the sentences of each of `lines`. A line break in a string ends a paragraph."""
    paragraph_groups = [line.split("\n") if isinstance(line, str) else [] for line in lines]
    split_groups = map_flattened(annotator.split_sentences, paragraph_groups)
    return [
        list(chain.from_iterable(paragraphs)) if isinstance(line, str) else [line]
        for line, paragraphs in zip(lines, split_groups, strict=True)
    ]
