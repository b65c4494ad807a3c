"""`prepare relations`: write a data directory for relation extraction, or one for each fold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.data.directory import MANIFEST_FILE_NAME, DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.formats.entity_records import format_entity_sentence
from gcn_nmt.formats.records import format_instance
from gcn_nmt.graphs.entity_pairs import NO_RELATION
from gcn_nmt.graphs.instance import EntitySentence, Instance
from gcn_nmt.scoring.relation_report import compute_baselines
from gcn_nmt.scoring.relations import RelationMetric
from gcn_nmt.tasks.relations.encoding import ENTITY, RELATION, TASK, WORD_TAGS
from gcn_nmt.tasks.relations.pair_encoding import TYPE_PAIR, format_type_pair
from preprocess.label_sets import collect_label_sets
from preprocess.overlap import warn_about_overlap
from preprocess.progress import Progress, no_progress
from preprocess.records import write_record_directory
from preprocess.relations.candidates import (
    add_candidates,
    collect_type_pairs,
    expand_pairs,
    remove_negative_relations,
)
from preprocess.relations.reading import Record, parse_splits, read_splits
from preprocess.relations.splitting import hold_out_dev_set, split_into_folds
from preprocess.staging import (
    FilesBySplit,
    replace_directories_atomically,
    replace_directory_atomically,
)

_SPLITS = ("train", "valid", "test")
_DEFAULT_FOLD_COUNT = 5
_EXAMPLES_PER_DEV_EXAMPLE = 10
_MAX_FOLD_DEV_SIZE = 200  # as in the papers on n-ary relations

type _Splits = Mapping[str, Sequence[Record]]


@dataclass(frozen=True)
class RelationDataConfig:
    """How relation examples are parsed, split and scored.

    Attributes:
        annotator: The parser for examples that have no tree.
        reparse: Whether examples that have a tree are parsed too.
        disjoint_folds: Whether the folds are redrawn so that they share no entity tuple.
        dev_split: Whether a held-out dev set may share entity tuples with training (`random`).
        metric: The name of the primary metric, or None to infer it.
        negative_label: The label that means "no relation", "" for none, or None to infer it.
    """

    annotator: AnnotatorConfig = field(default_factory=AnnotatorConfig)
    reparse: bool = False
    disjoint_folds: bool = False
    dev_split: Literal["disjoint", "random"] = "disjoint"
    metric: str | None = None
    negative_label: str | None = None


def prepare_relations(
    files: FilesBySplit,
    destination: Path,
    config: RelationDataConfig | None = None,
    progress: Progress = no_progress,
) -> DatasetDirectory:
    """Write a data directory for relation extraction.

    Args:
        files: The files of each split. Without `valid`, a tenth of `train` is held out.
        destination: The directory to create or replace.
        config: The options, or None for their defaults.
        progress: Reports parsing.
    """
    config = config or RelationDataConfig()
    with replace_directory_atomically(destination, {"valid": [], **files}) as staging_directory:
        splits = read_splits({split: files[split] for split in _SPLITS if split in files})
        metric = _infer_metric(splits["train"], splits, config)
        warn_about_overlap({split: map(_format_key, splits[split]) for split in splits})
        fingerprint = parse_splits(splits, config.annotator, config.reparse, progress)
        _write_directory(staging_directory, splits, config, fingerprint, metric)
    return DatasetDirectory.open(destination)


def prepare_folds(
    files: Sequence[Path],
    destination: Path,
    config: RelationDataConfig,
    progress: Progress = no_progress,
) -> list[DatasetDirectory]:
    """Write `fold0`, `fold1`..., each with one fold as its test set and the others for training.

    Args:
        files: One file for each fold, or a single file, which is split into five.
        destination: The parent of the data directories.
        config: The options.
        progress: Reports parsing.
    """
    fold_count = len(files) if len(files) > 1 else _DEFAULT_FOLD_COUNT
    fold_paths = [destination / f"fold{index}" for index in range(fold_count)]
    for manifest in sorted(destination.glob(f"fold[0-9]*/{MANIFEST_FILE_NAME}")):
        if manifest.parent not in fold_paths:
            raise InputError(
                f"{manifest.parent} is from another set of folds; specify a new --destdir"
            )
    with replace_directories_atomically(fold_paths, dict.fromkeys(_SPLITS, files)) as staging_paths:
        file_instances = read_splits({str(index): [path] for index, path in enumerate(files)})
        metric = _infer_metric(list(chain(*file_instances.values())), {}, config)
        fingerprint = parse_splits(file_instances, config.annotator, config.reparse, progress)
        folds = list(file_instances.values())
        if config.disjoint_folds or len(files) == 1:
            folds = split_into_folds(list(chain(*folds)), fold_count, config.disjoint_folds)
        for index, path in enumerate(staging_paths):
            other_folds = folds[:index] + folds[index + 1 :]
            splits = {"train": list(chain(*other_folds)), "test": folds[index]}
            _write_directory(path, splits, config, fingerprint, metric, _MAX_FOLD_DEV_SIZE)
    return [DatasetDirectory.open(path) for path in fold_paths]


def _infer_metric(
    training_set: Sequence[Record], splits: _Splits, config: RelationDataConfig
) -> RelationMetric:
    """Infer the metric from `training_set`. The negative label may also occur only in `splits`."""
    if isinstance(training_set[0], EntitySentence):
        return RelationMetric(config.metric or "micro_f1", (NO_RELATION,))
    labels = [instance.label for instance in expand_pairs(training_set) if instance.label]
    other_instances = expand_pairs(chain(*splits.values()))
    other_labels = {instance.label for instance in other_instances if instance.label}
    return RelationMetric.infer(labels, config.metric, config.negative_label, other_labels)


def _format_key(instance: Record) -> str:
    """Return a text that is equal for examples with the same words and entity spans."""
    starts = [str(entity.start) for entity in instance.entities]
    return " ".join([*instance.sentence.words, *starts])


def _format_record(record: Record) -> str:
    return (
        format_instance(record) if isinstance(record, Instance) else format_entity_sentence(record)
    )


def _write_directory(
    path: Path,
    input_splits: _Splits,
    config: RelationDataConfig,
    fingerprint: dict[str, str],
    metric: RelationMetric,
    max_dev_size: int | None = None,
) -> None:
    """Drop unusable training examples, hold out a dev set if there is none, and write all splits.

    Args:
        path: An empty directory.
        input_splits: The parsed examples of `train`, and optionally of `valid` and `test`.
        config: Its `dev_split` and `negative_label` are used.
        fingerprint: The provenance of the parses.
        metric: The metric that selects the best checkpoint.
        max_dev_size: The limit of a held-out dev set.
    """
    input_splits = {
        split: remove_negative_relations(records, config.negative_label)
        for split, records in input_splits.items()
    }
    training_set = [
        record
        for record in input_splits["train"]
        if not (isinstance(record, Instance) and record.has_empty_entity)
    ]
    dropped_count = len(input_splits["train"]) - len(training_set)
    dev_set = input_splits.get("valid")
    if dev_set is None:
        dev_size = len(training_set) // _EXAMPLES_PER_DEV_EXAMPLE
        dev_size = min(dev_size, max_dev_size or dev_size)
        is_disjoint = config.dev_split == "disjoint"
        training_set, dev_set = hold_out_dev_set(training_set, dev_size, is_disjoint)
    splits: dict[str, Sequence[Record]] = {"train": training_set, "valid": dev_set}
    if "test" in input_splits:
        splits["test"] = input_splits["test"]

    is_corpus = isinstance(input_splits["train"][0], EntitySentence)
    if is_corpus and not expand_pairs(training_set):
        raise InputError('the training set has no relation; expected some under "relations"')
    type_pairs = collect_type_pairs(training_set, metric)
    instances = {}
    sentences = {}
    for split, records in splits.items():
        splits[split] = [add_candidates(record, type_pairs) for record in records]
        instances[split] = expand_pairs(splits[split])
        if not instances[split]:
            raise InputError(
                f"too few examples for a {split} set; add examples, or specify --valid"
            )
        sentences[split] = [record.sentence for record in splits[split]]
    graphs, tags, missing_counts = collect_label_sets(sentences, WORD_TAGS)
    statistics: dict[str, dict[str, Any]] = {}
    for split in splits:
        statistics[split] = _count_examples(instances, split) | missing_counts[split]
        if is_corpus:
            # The recipe follows `examples`, and a batch of `--shared-encoding` counts sentences.
            statistics[split]["examples"] = len(splits[split])
            statistics[split]["entity_pairs"] = len(instances[split])
    if dropped_count:
        statistics["train"]["dropped_empty_entities"] = dropped_count
    tags[RELATION] = sorted(statistics["train"]["labels"])
    if type_pairs:
        tags[TYPE_PAIR] = sorted(map(format_type_pair, type_pairs))
    tags[ENTITY] = [f"e{index + 1}" for index in range(len(instances["train"][0].entities))]
    schema = Schema(TASK, b"", graphs, tags, annotator=fingerprint, metric=metric.to_dict())
    write_record_directory(path, schema, splits, _format_record, statistics)


def _count_examples(splits: Mapping[str, Sequence[Instance]], split: str) -> dict[str, Any]:
    """Return the manifest's statistics of `split`."""
    instances = splits[split]
    label_counts = Counter(instance.label for instance in instances if instance.label)
    statistics: dict[str, Any] = {"examples": len(instances), "labels": label_counts}
    if split != "train" and label_counts:
        statistics |= compute_baselines(splits["train"], instances)
    empty_entity_count = sum(instance.has_empty_entity for instance in instances)
    if empty_entity_count:
        statistics["empty_entities"] = empty_entity_count
    return statistics
