"""Read relation examples from a file in any supported format, which its first line determines."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats import marked_lines, records
from gcn_nmt.formats.brat import is_brat_path, read_brat
from gcn_nmt.formats.entity_records import (
    CorpusRecord,
    get_record_id,
    is_corpus_record,
    parse_corpus_record,
)
from gcn_nmt.formats.example_table import find_header_delimiter, parse_table
from gcn_nmt.formats.json_records import decode_records, is_json_start, read_nonblank_lines
from gcn_nmt.formats.relation_corpus import add_record_location, split_records
from gcn_nmt.graphs.entity_pairs import list_instances
from gcn_nmt.graphs.instance import Instance

logger = logging.getLogger(__name__)

type RelationRecord = Instance | CorpusRecord
type _NumberedRecords = Iterator[tuple[int, RelationRecord]]


def read_instances(
    path: Path | str, entities: int | None = None, allow_empty_entities: bool = False
) -> Iterator[Instance]:
    """Yield the examples of a SemEval file, JSON, a table, marked-up lines or brat.

    An example without an id gets its position in the file, counted from 1. A corpus that lists
    entities and relations has an example for each pair of entities.

    Args:
        path: The file, compressed or not.
        entities: The number of entities in each example. By default, that of the first example.
        allow_empty_entities: Yield examples such as `<e1> </e1>` instead of refusing them. The
            caller must check `Instance.has_empty_entity`, since no model can read them.
    """
    path = Path(path)
    return _expand_pairs(read_relation_records(path, entities, allow_empty_entities), path)


def read_relation_records(
    path: Path, entities: int | None = None, allow_empty_entities: bool = False
) -> Iterator[RelationRecord]:
    """Like `read_instances`, but yield the records of a corpus instead of their pairs."""
    return _check_instances(_read_numbered_records(path), path, entities, allow_empty_entities)


def read_classifiable_instances(path: Path, entity_count: int) -> Iterator[RelationRecord]:
    """Like `read_relation_records`, but skip a labeled example with an empty entity, and warn.

    Published test sets have a few such examples. A scorer counts them as errors.
    """
    for line_number, record in _read_numbered_records(path):
        if isinstance(record, Instance):
            is_labeled = record.label is not None
            with add_error_location(path, line_number, record.id):
                require_entities(record, entity_count, allow_empty_entities=is_labeled)
            if record.has_empty_entity:
                logger.warning(
                    f"{path}:{line_number}: example {record.id} has an empty entity, so it gets "
                    "no prediction, and gcn-nmt score counts it as an error"
                )
                continue
        yield record


def parse_instances(
    lines: Iterator[tuple[int, str]],
    path: Path,
    entities: int | None = None,
    allow_empty_entities: bool = False,
) -> Iterator[Instance]:
    """Like `read_instances`, for `lines` that `read_nonblank_lines` has read from `path`."""
    numbered_records = _parse_any_format(lines, path)
    return _expand_pairs(
        _check_instances(numbered_records, path, entities, allow_empty_entities), path
    )


def require_entities(
    instance: Instance, entity_count: int, allow_empty_entities: bool = False
) -> None:
    """Raise `InputError` unless `instance` has `entity_count` entities, each of them nonempty."""
    if len(instance.entities) != entity_count:
        tags = ", ".join(f"<e{number}>" for number in range(1, entity_count + 1))
        raise InputError(
            f"{len(instance.entities)} entities where {entity_count} are expected; mark {tags}"
        )
    if allow_empty_entities:
        return
    for entity_number, entity in enumerate(instance.entities, 1):
        if entity.start == entity.end:
            raise InputError(f"entity {entity_number} is empty; mark at least one word")


def _parse_any_format(lines: Iterator[tuple[int, str]], path: Path) -> _NumberedRecords:
    first = next(lines, None)
    if first is None:
        return iter(())
    first_line_number, first_line = first
    lines = chain([first], lines)
    if is_json_start(first_line):
        return _parse_json_records(decode_records(lines, path), path)
    if delimiter := find_header_delimiter(first_line):
        return parse_table(lines, path, delimiter)
    with add_error_location(path, first_line_number):
        marked_lines.check_first_line(first_line)
    if marked_lines.is_semeval_sentence(first_line):
        return marked_lines.parse_semeval(lines, path)
    return marked_lines.parse_rows(lines, path)


def _parse_json_records(numbered_values: Iterable[tuple[int, Any]], path: Path) -> _NumberedRecords:
    numbered_records = (
        (line_number, record)
        for line_number, value in numbered_values
        for record in records.list_fewrel_records(value) or [value]
    )
    for position, (line_number, record) in enumerate(numbered_records, 1):
        record_id = get_record_id(record, position)
        parsed_records: Sequence[RelationRecord]
        with add_error_location(path, line_number, record_id):
            if is_corpus_record(record):
                parsed_records = parse_corpus_record(record, record_id)
            else:
                parsed_records = [records.parse_instance(record, record_id)]
        for parsed_record in parsed_records:
            yield line_number, parsed_record


def _read_numbered_records(path: Path) -> _NumberedRecords:
    if is_brat_path(path):
        return ((1, document) for document in read_brat(path))
    return _parse_any_format(read_nonblank_lines(path), path)


def _check_instances(
    numbered_records: _NumberedRecords,
    path: Path,
    entity_count: int | None,
    allow_empty_entities: bool,
) -> Iterator[RelationRecord]:
    for line_number, record in numbered_records:
        if isinstance(record, Instance):
            entity_count = entity_count or len(record.entities)
            with add_error_location(path, line_number, record.id):
                require_entities(record, entity_count, allow_empty_entities)
        yield record


def _expand_pairs(relation_records: Iterable[RelationRecord], path: Path) -> Iterator[Instance]:
    """Yield each instance of `relation_records`, and one for each pair in a corpus record."""
    for record in split_records(relation_records, path):
        if isinstance(record, Instance):
            yield record
        else:
            with add_record_location(path, record.id):
                instances = list_instances(record)
            yield from instances
