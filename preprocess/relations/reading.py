"""Relation examples from their files, with a parse for each."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.errors import InputError
from gcn_nmt.formats.instances import read_relation_records
from gcn_nmt.formats.relation_corpus import add_record_location, split_records
from gcn_nmt.graphs.entity_pairs import require_entity_count
from gcn_nmt.graphs.instance import EntitySentence, Instance
from gcn_nmt.graphs.sentence import SYNTAX
from preprocess.progress import Progress
from preprocess.staging import FilesBySplit

logger = logging.getLogger(__name__)

_MAX_PARTIAL_WORD_FRACTION = 0.1  # of a file's entities, above which a warning is logged

type Record = Instance | EntitySentence
"""One example, or a sentence of a corpus that lists entities and relations."""


def read_splits(files: FilesBySplit) -> dict[str, list[Record]]:
    """Read the records of each split. All need a label, unless none of the `test` set has one."""
    splits: dict[str, list[Record]] = {}
    first_record = None
    for split, paths in files.items():
        splits[split] = []
        for path in paths:
            entity_count = (
                len(first_record.entities) if isinstance(first_record, Instance) else None
            )
            file_records = read_relation_records(path, entity_count, allow_empty_entities=True)
            records: list[Record] = list(split_records(file_records, path))
            if not records:
                raise InputError(f"{path} contains no example; expected at least one")
            first_record = first_record or records[0]
            _check_records(records, path, type(first_record))
            _warn_about_partial_words(records, path)
            splits[split] += records
            _require_labels(splits[split], path, allow_unlabeled=split == "test")
    return splits


def parse_splits(
    splits: Mapping[str, list[Record]], config: AnnotatorConfig, reparse: bool, progress: Progress
) -> dict[str, str]:
    """Parse, in place, the examples of `splits` that have no tree, or all of them if `reparse`.

    Returns:
        The fingerprint of what parsed the first split, which defines a model's arc labels.
    """
    unparsed = []
    for split, instances in splits.items():
        for index, instance in enumerate(instances):
            if reparse or SYNTAX not in instance.sentence.graphs:
                unparsed.append((split, index))
    if not unparsed:
        return config.file_fingerprint

    annotator = Annotator(config)
    sentences = [splits[split][index].sentence.without({SYNTAX}) for split, index in unparsed]
    parses = progress(annotator.annotate(sentences), "parse", len(sentences))
    for (split, index), parse in zip(unparsed, parses, strict=True):
        splits[split][index] = replace(splits[split][index], sentence=parse)
    first_parsed_split, _ = unparsed[0]
    if first_parsed_split == next(iter(splits)):
        return annotator.fingerprint
    return config.file_fingerprint


def _check_records(records: Sequence[Record], path: Path, expected_class: type[Record]) -> None:
    for record in records:
        with add_record_location(path, record.id):
            if not isinstance(record, expected_class):
                raise InputError(
                    'some records list "relations" and others are single examples; '
                    "expected one kind in all files"
                )
            if isinstance(record, EntitySentence):
                require_entity_count(record.entities)


def _warn_about_partial_words(records: Sequence[Record], path: Path) -> None:
    """Warn if many entities start or end between two letters, as shifted offsets make them."""
    entity_count = 0
    names = []
    for record in records:
        words = record.sentence.words
        entity_count += len(record.entities)
        inner_boundaries = set()
        for index in record.sentence.joined:
            characters = words[index][-1] + words[index + 1][0]
            # A script without case may not separate its words.
            if characters.isalpha() and characters.islower():
                inner_boundaries.add(index + 1)
        for start, end, _ in record.entities:
            if start in inner_boundaries or end in inner_boundaries:
                names.append(" ".join(words[start:end]))
    if len(names) > _MAX_PARTIAL_WORD_FRACTION * entity_count:
        logger.warning(
            f"{path}: {len(names):,} of {entity_count:,} entities, such as {names[0]!r}, start or "
            "end inside a word; expected offsets in characters from 0, with an exclusive end"
        )


def _require_labels(records: Sequence[Record], path: Path, allow_unlabeled: bool) -> None:
    instances = [record for record in records if isinstance(record, Instance)]
    unlabeled = [instance for instance in instances if instance.label is None]
    if unlabeled and not (allow_unlabeled and len(unlabeled) == len(instances)):
        raise InputError(f"{path}: example {unlabeled[0].id} has no label; add one")
