"""`prepare tags`: write a data directory for sequence tagging."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.config import NONE, AnnotatorConfig
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.formats.tag_columns import ColumnSelection
from gcn_nmt.formats.tagged import read_tagged_sentences
from gcn_nmt.formats.tagged_records import format_tagged_record
from gcn_nmt.graphs.sentence import SYNTAX
from gcn_nmt.graphs.tagged import MENTIONS, TaggedSentence, select_disjoint_spans
from gcn_nmt.tasks.tagging.encoding import SPAN_TYPE, TASK, WORD_TAGS
from gcn_nmt.tasks.tagging.spelling import collect_spelling_labels
from preprocess.label_sets import collect_label_sets
from preprocess.overlap import warn_about_sentence_overlap
from preprocess.progress import Progress, no_progress
from preprocess.records import write_record_directory
from preprocess.staging import FilesBySplit, replace_directory_atomically

logger = logging.getLogger(__name__)

MAX_SPAN_TYPES = 250
"""A CRF's time and memory for each word are quadratic in the number of types."""
_MAX_SPLIT_WORD_FRACTION = 0.1  # of the spans

type _Splits = Mapping[str, list[TaggedSentence]]


def prepare_tags(
    files: FilesBySplit,
    destination: Path,
    label_column: int | None = None,
    entity_column: int | None = None,
    annotator_config: AnnotatorConfig | None = None,
    progress: Progress = no_progress,
) -> DatasetDirectory:
    """Write a data directory for sequence tagging.

    Args:
        files: The files of each split. Those of `test` need not have tags.
        destination: The directory to create or replace.
        label_column: The number, from 1, of the column to predict. By default, the last with tags.
        entity_column: The number of a column of entity mentions, for `--entity-pooling`.
        annotator_config: A parser that it names parses all sentences, and `none` parses none. By
            default, the built-in parser parses the sentences that have no tree.
        progress: Reports parsing.
    """
    selection = ColumnSelection(label_column, entity_column)
    with replace_directory_atomically(destination, files) as staging_directory:
        splits = {split: _read_split(split, paths, selection) for split, paths in files.items()}
        span_types = _collect_span_types(splits)
        warn_about_sentence_overlap(
            {split: [record.sentence for record in records] for split, records in splits.items()}
        )
        fingerprint = _parse_splits(splits, annotator_config or AnnotatorConfig(), progress)
        _write_directory(staging_directory, splits, span_types, fingerprint)
    return DatasetDirectory.open(destination)


def describe_span_types(directory: DatasetDirectory) -> str:
    """Return a line with the number of training spans of each type in `directory`."""
    counts = directory.splits["train"]["types"]
    return "types: " + ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _read_split(
    split: str, paths: Sequence[Path], selection: ColumnSelection
) -> list[TaggedSentence]:
    records = []
    for path in paths:
        file_records = list(read_tagged_sentences(path, selection))
        if not file_records:
            raise InputError(f"{path} contains no sentence; expected at least one")
        # Annotation tools omit the field of a record that has no span, so the file decides.
        is_labeled = any(record.spans for record in file_records)
        if split != "test" and not is_labeled:
            raise InputError(
                f"{path} has no span; expected tags such as B-PER after each word, or JSON with "
                '"spans"; if another column has the tags, specify --label-column'
            )
        _warn_about_split_words(file_records, path)
        records += [replace(record, is_labeled=is_labeled) for record in file_records]
    return records


def _warn_about_split_words(records: Sequence[TaggedSentence], path: Path) -> None:
    """Warn if many spans end between two ASCII letters, as wrong character offsets do."""
    span_count = 0
    split_words = []
    for record in records:
        words = record.sentence.words
        joined_indices = record.sentence.joined
        span_count += len(record.spans)
        for _, end, _ in record.spans:
            characters = words[end - 1][-1] + words[end][0] if end - 1 in joined_indices else ""
            if characters.isascii() and characters.isalpha():
                split_words.append(f"{words[end - 1]}|{words[end]}")
    if len(split_words) > _MAX_SPLIT_WORD_FRACTION * span_count:
        logger.warning(
            f"{path}: {len(split_words):,} of {span_count:,} spans end inside a word, as in "
            f"{split_words[0][:40]!r}; expected character offsets from 0, with an exclusive end"
        )


def _collect_span_types(splits: _Splits) -> list[str]:
    """Return the sorted types of the training spans, and warn about those of other splits."""
    training_types = _count_types(splits["train"]).keys()
    if len(training_types) > MAX_SPAN_TYPES:
        raise InputError(
            f"--train has {len(training_types):,} span types, and the limit is {MAX_SPAN_TYPES}; "
            "merge types, or specify another --label-column"
        )
    for split, records in splits.items():
        unknown_types = sorted(_count_types(records).keys() - training_types)
        if unknown_types:
            logger.warning(
                f"the {split} set has span types that the training set lacks, so they will count "
                f"as errors: {', '.join(unknown_types[:10])}"
            )
    return sorted(training_types)


def _parse_splits(splits: _Splits, config: AnnotatorConfig, progress: Progress) -> dict[str, str]:
    """Parse the sentences of `splits` in place, and return the training set's fingerprint."""
    fingerprint = config.file_fingerprint
    if config.parser == NONE:
        return fingerprint
    annotator = Annotator(config)
    for split, records in splits.items():
        indices = [
            index
            for index, record in enumerate(records)
            if config.parser or SYNTAX not in record.sentence.graphs
        ]
        if not indices:
            continue
        # A gold tag that the parser does not assign would be missing at inference.
        replaced_parts = {SYNTAX, *WORD_TAGS} - {MENTIONS}
        sentences = [records[index].sentence.without(replaced_parts) for index in indices]
        parses = progress(annotator.annotate(sentences), split, len(sentences))
        for index, parse in zip(indices, parses, strict=True):
            records[index] = replace(records[index], sentence=parse)
        if split == "train":
            fingerprint = annotator.fingerprint
    return fingerprint


def _write_directory(
    path: Path, splits: _Splits, span_types: list[str], fingerprint: dict[str, str]
) -> None:
    sentences = {split: [record.sentence for record in splits[split]] for split in splits}
    graphs, tags, missing_counts = collect_label_sets(sentences, WORD_TAGS)
    training_words = (word for sentence in sentences["train"] for word in sentence.words)
    tags |= collect_spelling_labels(training_words)
    tags[SPAN_TYPE] = span_types
    schema = Schema(TASK, b"", graphs, tags, annotator=fingerprint)
    statistics = {split: _count_spans(splits[split]) | missing_counts[split] for split in splits}
    write_record_directory(path, schema, splits, format_tagged_record, statistics)


def _count_spans(records: Sequence[TaggedSentence]) -> dict[str, Any]:
    span_count = sum(len(record.spans) for record in records)
    disjoint_count = sum(len(select_disjoint_spans(record.spans)) for record in records)
    statistics: dict[str, Any] = {
        "sentences": len(records),
        "words": sum(len(record.sentence.words) for record in records),
        "spans": span_count,
    }
    if disjoint_count < span_count:
        statistics["nested or overlapping"] = span_count - disjoint_count
    statistics["types"] = dict(_count_types(records).most_common())
    return statistics


def _count_types(records: Sequence[TaggedSentence]) -> Counter[str]:
    return Counter(span.type for record in records for span in record.spans)
