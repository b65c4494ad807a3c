"""`prepare roles`: write a data directory for semantic role labeling from proposition banks."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.config import NONE, AnnotatorConfig, is_english
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.formats import conll2009, jsonl
from gcn_nmt.formats.conll_block import parse_blocks
from gcn_nmt.formats.detection import guess_format
from gcn_nmt.formats.language import count_function_words
from gcn_nmt.formats.sentences import read_numbered_sentences
from gcn_nmt.formats.text import MAX_RECORD_BYTES, read_lines
from gcn_nmt.graphs.sentence import FRAME, ROLES, SYNTAX, TOKEN, Sentence
from gcn_nmt.tasks.roles.encoding import POS, TASK
from gcn_nmt.tasks.roles.senses import build_sense_inventory
from preprocess.label_sets import collect_label_sets
from preprocess.overlap import warn_about_sentence_overlap
from preprocess.progress import Progress, no_progress
from preprocess.records import write_record_directory
from preprocess.staging import FilesBySplit, replace_directory_atomically

logger = logging.getLogger(__name__)

_CONLL2009_PREDICTED_HEAD = 9  # the index of the column PHEAD
_MIN_SCORED_ARC_COUNT = 2000
_MAX_ATTACHMENT_SCORE_GAP = 4.0

type _Splits = Mapping[str, Sequence[Sentence]]


def prepare_roles(
    files: FilesBySplit,
    destination: Path,
    annotator_config: AnnotatorConfig | None = None,
    gold_columns: bool = False,
    progress: Progress = no_progress,
) -> DatasetDirectory:
    """Write a data directory for semantic role labeling.

    A model should train on trees like those that it gets at inference. So by default, English gold
    trees are replaced by the built-in parser's, and CoNLL-2009's predicted columns are kept.

    Args:
        files: The CoNLL-2009, Universal Propositions or JSON Lines files of each split.
        destination: The directory to create or replace.
        annotator_config: Its parser replaces the trees, tags and lemmas; `none` keeps the files'.
        gold_columns: Train on the gold columns of CoNLL-2009 instead of the predicted ones.
        progress: Reports parsing.
    """
    config = replace(annotator_config or AnnotatorConfig(), srl=NONE)
    with replace_directory_atomically(destination, files) as staging_directory:
        splits: dict[str, Sequence[Sentence]] = {}
        has_predicted_trees = {}
        for split, paths in files.items():
            splits[split], has_predicted_trees[split] = _read_split(paths, gold_columns)
        warn_about_sentence_overlap(splits)

        if not (config.parser or gold_columns or has_predicted_trees["train"]):
            config = replace(
                config, parser=_select_default_parser(splits["train"], config.language)
            )
        fingerprint = config.file_fingerprint
        if config.parser not in (None, NONE):
            annotator = Annotator(config)
            fingerprint = annotator.fingerprint
            splits = _parse_splits(splits, annotator, progress)
        _write_directory(staging_directory, splits, fingerprint)
    return DatasetDirectory.open(destination)


def _read_split(paths: Sequence[Path], gold_columns: bool) -> tuple[list[Sentence], bool]:
    """Return the sentences in `paths`, and whether a file has CoNLL-2009's predicted trees."""
    sentences = []
    has_predicted_trees = False
    for path in paths:
        lines = list(read_lines(path, MAX_RECORD_BYTES))  # a pipe can be read only once
        numbered_sentences = read_numbered_sentences(path, None, gold_columns, lines)
        file_sentences = [sentence for _, sentence in numbered_sentences]
        if not any(ROLES in sentence.graphs and sentence.predicates for sentence in file_sentences):
            raise InputError(
                f"{path} has no predicate; expected CoNLL-2009 or Universal Propositions"
            )
        sentences += file_sentences
        if guess_format(path) != "jsonl":
            block = next(parse_blocks(lines, path))
            if conll2009.matches_block(block):
                has_predicted_trees |= block.rows[0][_CONLL2009_PREDICTED_HEAD].isdigit()
    return sentences, has_predicted_trees


def _select_default_parser(training_set: Sequence[Sentence], language: str) -> str:
    """Return the built-in parser for English. For other text, warn that gold trees are kept."""
    reason = f"no built-in parser reads -l {language}"
    if is_english(language):
        counts = count_function_words(" ".join(sentence.words) for sentence in training_set)
        if not counts.is_foreign:
            return "builtin"
        reason = f"the text is probably not English ({counts.describe()})"
    if any(SYNTAX in sentence.graphs for sentence in training_set):
        logger.warning(
            f"{reason}, so the files' own trees are kept; if they are gold trees, scores on parsed "
            "text will be lower; specify -l and the --parser for inference, or --parser none"
        )
    return NONE


def _parse_splits(
    splits: _Splits, annotator: Annotator, progress: Progress
) -> dict[str, Sequence[Sentence]]:
    """Replace the trees and tags of `splits`, and keep their predicates and roles."""
    parsed_splits: dict[str, Sequence[Sentence]] = {}
    for split, sentences in splits.items():
        # A gold tag that the parser does not assign would be missing at inference.
        inputs = [
            sentence.without({SYNTAX, *sentence.tags} - {FRAME, TOKEN}) for sentence in sentences
        ]
        parsed_splits[split] = list(progress(annotator.annotate(inputs), split, len(inputs)))

    training_score = _compute_attachment_score(splits["train"], parsed_splits["train"])
    dev_score = _compute_attachment_score(splits.get("valid", ()), parsed_splits.get("valid", ()))
    if training_score and dev_score and training_score - dev_score > _MAX_ATTACHMENT_SCORE_GAP:
        logger.warning(
            f"the parser's LAS is {training_score:.1f} on --train and {dev_score:.1f} on --valid, "
            "so it was probably trained on this corpus (the built-in one was trained on the "
            "English Web Treebank), and the model will rely too much on its trees; "
            "specify another --parser"
        )
    return parsed_splits


def _compute_attachment_score(
    references: Sequence[Sentence], parses: Sequence[Sentence]
) -> float | None:
    """Return the percentage of reference arcs that `parses` have, or None if there are few."""
    arc_count = 0
    correct_count = 0
    for reference, parse in zip(references, parses, strict=True):
        reference_arcs = set(reference.graphs.get(SYNTAX, ()))
        arc_count += len(reference_arcs)
        correct_count += len(reference_arcs.intersection(parse.graphs.get(SYNTAX, ())))
    return 100 * correct_count / arc_count if arc_count >= _MIN_SCORED_ARC_COUNT else None


def _write_directory(path: Path, splits: _Splits, fingerprint: dict[str, str]) -> None:
    annotated_splits = {}
    records = {}
    for split, sentences in splits.items():
        annotated_splits[split] = list(filter(_has_roles, sentences))
        records[split] = list(enumerate(sentences, 1))
    graphs, tags, missing_counts = collect_label_sets(annotated_splits, POS)
    tags |= build_sense_inventory(annotated_splits["train"])
    schema = Schema(TASK, b"", graphs, tags, annotator=fingerprint)
    statistics = {split: _count_roles(splits[split]) | missing_counts[split] for split in splits}
    write_record_directory(path, schema, records, _format_numbered_sentence, statistics)


def _has_roles(sentence: Sentence) -> bool:
    return ROLES in sentence.graphs and bool(sentence.words)


def _format_numbered_sentence(record: tuple[int, Sentence]) -> str:
    sentence_number, sentence = record
    return jsonl.format_sentence(sentence, sentence_number)


def _count_roles(sentences: Sequence[Sentence]) -> dict[str, int]:
    return {
        "sentences": len(sentences),
        "unannotated": sum(ROLES not in sentence.graphs for sentence in sentences),
        "predicates": sum(len(sentence.predicates) for sentence in sentences),
        "arguments": sum(len(sentence.graphs.get(ROLES, ())) for sentence in sentences),
    }
