"""Read sentences with spans, or a tagger's input, in any supported format."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.formats.compression import get_format_suffix
from gcn_nmt.formats.json_records import is_json_start, number_nonblank_lines, read_nonblank_lines
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.formats.relation_corpus import (
    add_record_location,
    is_relation_corpus,
    read_corpus_records,
    read_relation_corpus,
)
from gcn_nmt.formats.tag_columns import (
    SAMPLE_LINE_COUNT,
    ColumnSelection,
    TagTableLayout,
    parse_tag_table,
)
from gcn_nmt.formats.tagged_records import (
    convert_entity_sentence,
    parse_tagged_records,
    parse_untagged_records,
)
from gcn_nmt.formats.text import MAX_RECORD_BYTES, read_lines
from gcn_nmt.graphs.entity_text import EntityText
from gcn_nmt.graphs.tagged import TaggedSentence

DEFAULT_COLUMNS = ColumnSelection()
COLUMNS_FORMAT = "columns"
JSON_FORMAT = "jsonl"
CORPUS_FORMAT = "corpus"
"""A corpus with entities and relations. It is only ever detected."""
_JSON_SUFFIXES = (".json", ".jsonl")
_COLUMN_SUFFIXES = (".conll", ".iob", ".iob2", ".bio", ".bmes")


def read_tagged_sentences(
    path: Path, selection: ColumnSelection = DEFAULT_COLUMNS
) -> Iterator[TaggedSentence]:
    """Return the sentences at `path` that have words, with their spans.

    Args:
        path: Columns of tags, CoNLL-U, JSON, or a corpus with entities and relations.
        selection: The columns to read.
    """
    if is_relation_corpus(path):
        _reject_selection(selection, path)
        records = _read_corpus_entities(path)
    elif get_format_suffix(path) in _JSON_SUFFIXES:
        _reject_selection(selection, path)
        records = parse_tagged_records(read_nonblank_lines(path), path)
    else:
        records = parse_tagged_lines(read_lines(path, MAX_RECORD_BYTES), path, selection)
    return (record for record in records if record.sentence.words)


def parse_tagged_lines(
    lines: Iterable[str], path: Path, selection: ColumnSelection = DEFAULT_COLUMNS
) -> Iterator[TaggedSentence]:
    """Return the sentences in the `lines` of `path`, which are JSON or columns."""
    remaining_lines = iter(lines)
    sample = list(islice(remaining_lines, SAMPLE_LINE_COUNT))
    all_lines = chain(sample, remaining_lines)
    if not _is_json(sample):
        return parse_tag_table(all_lines, path, selection)
    _reject_selection(selection, path)
    return parse_tagged_records(number_nonblank_lines(all_lines), path)


def detect_tagged_format(path: Path) -> str | None:
    """Return the format of `path` for `read_untagged_records`, or None if it has none of those."""
    if is_relation_corpus(path):
        return CORPUS_FORMAT
    if not path.is_file():
        return None
    suffix = get_format_suffix(path)
    if suffix in _JSON_SUFFIXES:
        return JSON_FORMAT
    sample = list(islice(read_lines(path, MAX_RECORD_BYTES), SAMPLE_LINE_COUNT))
    if _is_json(sample):
        return JSON_FORMAT
    layout = TagTableLayout.from_sample(sample)
    if layout.tag_columns and layout.is_regular:
        return COLUMNS_FORMAT
    has_annotation_columns = layout.has_word_ids and layout.column_count >= 10
    return COLUMNS_FORMAT if suffix in _COLUMN_SUFFIXES and not has_annotation_columns else None


def read_untagged_records(
    path: Path, file_format: str, entity_column: int | None = None
) -> Iterator[tuple[Any, Line]]:
    """Yield the id or None, and the sentence or raw text, of each record. Spans are not read.

    Args:
        path: The file.
        file_format: `COLUMNS_FORMAT`, `JSON_FORMAT` or `CORPUS_FORMAT`.
        entity_column: As in `ColumnSelection`.
    """
    selection = ColumnSelection(entity_column=entity_column)
    if file_format == COLUMNS_FORMAT:
        lines = read_lines(path, MAX_RECORD_BYTES)
        for tagged in parse_tag_table(lines, path, selection, with_labels=False):
            yield tagged.sentence.metadata.id, tagged.sentence
        return
    _reject_selection(selection, path)
    if file_format == JSON_FORMAT:
        yield from parse_untagged_records(read_nonblank_lines(path), path)
        return
    for record in read_corpus_records(path):
        yield record.id, record.text if isinstance(record, EntityText) else record.sentence


def _read_corpus_entities(path: Path) -> Iterator[TaggedSentence]:
    for record in read_relation_corpus(path):
        with add_record_location(path, record.id):
            tagged = convert_entity_sentence(record)
        yield tagged


def _is_json(sample: Iterable[str]) -> bool:
    first_line = next(filter(None, map(str.strip, sample)), "")
    return is_json_start(first_line)


def _reject_selection(selection: ColumnSelection, path: Path) -> None:
    for name, number in selection._asdict().items():
        if number is not None:
            raise InputError(f"{path} has no columns; remove --{name.replace('_', '-')}")
