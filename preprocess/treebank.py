"""`prepare treebank`: write a data directory for the annotator from treebanks and roles."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from gcn_nmt.checkpoints.transfer import extend_schema
from gcn_nmt.data.directory import PRETRAINED_FILE_NAME, DatasetDirectory
from gcn_nmt.data.examples import Example, encode_graphs
from gcn_nmt.data.graph_store import GraphStoreWriter
from gcn_nmt.data.labels import IGNORE_INDEX
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.formats.sentences import read_sentences
from gcn_nmt.graphs.sentence import FRAME, ROLES, SYNTAX, Sentence
from gcn_nmt.models.backbones.pretrained import load_hugging_face_encoder
from gcn_nmt.tasks.annotation import SPEC
from gcn_nmt.tasks.annotation.encoding import SHAPES, encode_shapes
from gcn_nmt.tasks.annotation.lemma_rules import derive_lemma_rule
from gcn_nmt.tokenizers.pretrained import PretrainedTokenizer
from preprocess.overlap import warn_about_sentence_overlap
from preprocess.reuse import read_reused_schema
from preprocess.staging import FilesBySplit, replace_directory_atomically
from preprocess.token_writer import TokenWriter


def prepare_treebank(
    files: FilesBySplit, destination: Path, pretrained: str, reuse: Path | None = None
) -> DatasetDirectory:
    """Write a data directory for `--task annotation`.

    Args:
        files: The treebanks and proposition banks of each split.
        destination: The directory to create or replace.
        pretrained: The name or directory of the encoder to start from. Its weights are stored.
        reuse: An annotator or its data, whose tokenizer and labels replace `pretrained`.
    """
    with replace_directory_atomically(destination, files) as staging_directory:
        splits = {split: _read_split(paths) for split, paths in files.items()}
        warn_about_sentence_overlap(splits)
        if reuse:
            base = read_reused_schema(reuse, SPEC.name)
            tokenizer = PretrainedTokenizer(base.segmenter)
            schema = extend_schema(base, _learn_schema(splits["train"], tokenizer))
        else:
            tokenizer, weights = load_hugging_face_encoder(pretrained)
            schema = _learn_schema(splits["train"], tokenizer)
            weights.write(staging_directory / PRETRAINED_FILE_NAME)
        statistics = {split: _count_annotations(splits[split]) for split in splits}
        directory = DatasetDirectory(staging_directory, schema, statistics)
        for split, sentences in splits.items():
            _write_split(directory, split, sentences)
        directory.write_manifest()
    return DatasetDirectory.open(destination)


def _read_split(paths: Sequence[Path]) -> list[Sentence]:
    """Read one split. If it has a treebank, its proposition banks contribute only their roles."""
    trees: list[Sentence] = []
    propositions: list[Sentence] = []
    for path in paths:
        sentences = [sentence for sentence in read_sentences(path) if sentence.words]
        if not sentences:
            raise InputError(f"{path} contains no sentence; expected at least one")
        has_roles = any(ROLES in sentence.graphs for sentence in sentences)
        (propositions if has_roles else trees).extend(sentences)
    return _merge_roles(trees, propositions) if trees else propositions


def _merge_roles(trees: Sequence[Sentence], propositions: Sequence[Sentence]) -> list[Sentence]:
    """Add the roles of each of `propositions` to the one of `trees` that has the same words.

    One encoder pass then trains on both. Roles without such a tree become a sentence of their own.
    """
    merged = list(trees)
    unpaired_indices = defaultdict[tuple[str, ...], deque[int]](deque)
    for index, sentence in enumerate(trees):
        unpaired_indices[sentence.words].append(index)
    for sentence in propositions:
        if ROLES not in sentence.graphs:
            continue
        if unpaired_indices[sentence.words]:
            index = unpaired_indices[sentence.words].popleft()
        else:
            index = len(merged)
            merged.append(Sentence(sentence.words))
        frame_names = sentence.tags.get(FRAME, ("",) * len(sentence.words))
        graphs = {**merged[index].graphs, ROLES: sentence.graphs[ROLES]}
        tags = {**merged[index].tags, FRAME: frame_names}
        merged[index] = replace(merged[index], graphs=graphs, tags=tags)
    return merged


def _compute_target_tags(sentence: Sentence) -> dict[str, Sequence[str]]:
    """Return the per-word targets for which `sentence` is annotated."""
    targets: dict[str, Sequence[str]] = {}
    if "upos" in sentence.tags:
        targets["upos"] = sentence.tags["upos"]
    if "lemma" in sentence.tags:
        targets["lemma"] = list(map(derive_lemma_rule, sentence.words, sentence.tags["lemma"]))
    if ROLES in sentence.graphs:
        predicates = sentence.predicates
        word_indices = range(len(sentence.words))
        targets["predicate"] = ["yes" if index in predicates else "no" for index in word_indices]
    return targets


def _learn_schema(sentences: Sequence[Sentence], tokenizer: PretrainedTokenizer) -> Schema:
    label_counts = defaultdict[str, Counter[str]](Counter)
    for sentence in sentences:
        for name, values in _compute_target_tags(sentence).items():
            label_counts[name].update(values)
        for name, arcs in sentence.graphs.items():
            label_counts[name].update(arc.label for arc in arcs)
    if not (label_counts[SYNTAX]["root"] and label_counts["upos"] and label_counts["lemma"]):
        raise InputError("--train needs UPOS, lemmas, and trees whose root arc is labeled 'root'")
    repeated_rules = {rule for rule, count in label_counts["lemma"].items() if count > 1}
    tags = {
        "shape": list(SHAPES),
        "upos": sorted(label_counts["upos"]),
        "lemma": sorted(repeated_rules or label_counts["lemma"]),
        "predicate": ["no", "yes"],
    }
    graphs = {name: sorted(label_counts[name]) for name in (SYNTAX, ROLES)}
    return Schema(SPEC.name, tokenizer.model, graphs, tags)


def _write_split(directory: DatasetDirectory, split: str, sentences: Sequence[Sentence]) -> None:
    schema = directory.schema
    prefix = directory.get_split_prefix(split)
    with (
        closing(
            TokenWriter(directory.get_token_prefix(split), len(schema.tokenizer))
        ) as token_writer,
        closing(GraphStoreWriter(prefix, schema.graphs, schema.tags)) as graph_writer,
    ):
        for sentence in sentences:
            example = _encode_example(sentence, schema)
            token_writer.add(example.encoding.token_ids)
            graph_writer.add(example)


def _encode_example(sentence: Sentence, schema: Schema) -> Example:
    """Encode `sentence`. The loss ignores each tag for which it is not annotated."""
    tags = {name: np.full(len(sentence.words), IGNORE_INDEX) for name in schema.tags}
    tags["shape"][:] = encode_shapes(sentence.words)
    for name, values in _compute_target_tags(sentence).items():
        tags[name][:] = [schema.labels[name][value] for value in values]
    arcs = encode_graphs(sentence, schema.graphs, schema.labels)
    return Example(schema.tokenizer.encode_words(sentence.words), arcs, tags)


def _count_annotations(sentences: Sequence[Sentence]) -> dict[str, int]:
    return {
        "sentences": len(sentences),
        "words": sum(len(sentence.words) for sentence in sentences),
        "with a tree": sum(SYNTAX in sentence.graphs for sentence in sentences),
        "with roles": sum(ROLES in sentence.graphs for sentence in sentences),
    }
