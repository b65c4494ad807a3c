"""`prepare translation`: annotate, tokenize and binarize parallel text, in bounded memory."""

import logging
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.resolver import InputKind
from gcn_nmt.data.directory import PRETRAINED_FILE_NAME, DatasetDirectory
from gcn_nmt.data.label_coverage import check_label_coverage
from gcn_nmt.data.labels import LabelVocabulary
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import EXTRA_NODES, ROLES, SYNTAX
from gcn_nmt.tasks.translation import SPEC
from gcn_nmt.tasks.translation.conversion import load_translation_model
from gcn_nmt.tokenizers.base import SubwordTokenizer
from gcn_nmt.tokenizers.sentencepiece import SentencePieceTokenizer
from preprocess.label_sets import MAX_UNTAGGED_FRACTION
from preprocess.progress import Progress, no_progress
from preprocess.reuse import has_schema, read_reused_schema
from preprocess.shards import annotate_in_shards
from preprocess.staging import FilesBySplit, replace_directory_atomically
from preprocess.translation.config import NAME_PATTERN, TranslationDataConfig
from preprocess.translation.corpus import AnnotatedCorpus, Corpus
from preprocess.translation.corpus_files import CorpusFiles
from preprocess.translation.shortlist import write_shortlist
from preprocess.translation.split_writer import SplitWriter
from preprocess.translation.text_checks import warn_about_text
from preprocess.translation.vocabulary import STRUCTURAL_TAGS, learn_schema

logger = logging.getLogger(__name__)

type _Corpora = Mapping[str, Sequence[Corpus]]
type _AnnotatedCorpora = Mapping[str, Sequence[AnnotatedCorpus]]


def prepare_translation(
    prefixes: FilesBySplit,
    destination: Path,
    config: TranslationDataConfig,
    progress: Progress = no_progress,
) -> DatasetDirectory:
    """Write a data directory for translation.

    Args:
        prefixes: For each split, the prefixes or bitexts of the corpora that are concatenated.
        destination: The directory to create or replace.
        config: The languages and all other options.
        progress: Reports annotation, and the writing of each split.
    """
    reused_schema = None
    reused_tokenizer: SubwordTokenizer | None = None
    if config.reuse and has_schema(config.reuse):
        reused_schema = _read_reused_schema(config.reuse, config)
    elif config.reuse:
        reused_tokenizer = SentencePieceTokenizer.from_sentencepiece_file(config.reuse)
    if reused_schema is None and not {"train", "valid"} <= prefixes.keys():
        raise InputError("specify --trainpref and --validpref, or a checkpoint or data to --reuse")
    if not prefixes:
        raise InputError("specify at least one of --trainpref, --validpref and --testpref")

    files = {}
    input_paths = {}
    # The training set comes first, since it defines the arc labels.
    for split in sorted(prefixes, key=lambda split: split != "train"):
        files[split] = [CorpusFiles.find(prefix, config) for prefix in prefixes[split]]
        input_paths[split] = list(chain.from_iterable(map(CorpusFiles.list_paths, files[split])))
        if config.reuse:
            input_paths[split].append(config.reuse)

    with replace_directory_atomically(destination, input_paths) as staging_directory:
        annotator = Annotator(
            replace(config.annotator, language=config.source_lang),
            reused_schema.annotator if reused_schema else None,
            InputKind.CORPUS if config.is_raw_text else InputKind.PARSED_CORPUS,
        )
        generated_graphs = annotator.generated_graphs
        corpora = {split: list(map(Corpus.scan, files[split])) for split in files}
        graph_names = list(reused_schema.graphs) if reused_schema else []
        if "train" in corpora:
            training_graphs = _list_graph_names(corpora["train"], generated_graphs)
            graph_names = list(dict.fromkeys(graph_names + training_graphs))
        _require_graphs(corpora, set(graph_names).difference(generated_graphs, [EXTRA_NODES]))
        warn_about_text(corpora)
        weights_path = staging_directory / PRETRAINED_FILE_NAME
        if config.pretrained:
            reused_tokenizer = _store_pretrained_model(config.pretrained, config, weights_path)
        elif "train" in prefixes and config.reuse and (config.reuse / weights_path.name).is_file():
            shutil.copyfile(config.reuse / weights_path.name, weights_path)

        annotated = _annotate_corpora(corpora, annotator, config, progress)
        if reused_schema:
            _check_arc_labels(annotated, reused_schema, annotator)
        schema = reused_schema or learn_schema(annotated["train"], config, reused_tokenizer)
        schema = replace(schema, annotator=dict(annotator.fingerprint))
        arc_labels = {name: LabelVocabulary(schema.graphs.get(name, ())) for name in graph_names}
        directory = DatasetDirectory(staging_directory, schema, {split: {} for split in corpora})
        writer = SplitWriter(directory, arc_labels, config.limits)
        # A model that is fine-tuned knows more translations than this data has.
        learns_shortlist = not (reused_schema or config.pretrained)
        _write_directory(writer, annotated, progress, learns_shortlist)
    return DatasetDirectory.open(destination)


def _read_reused_schema(path: Path, config: TranslationDataConfig) -> Schema:
    """Return the schema of the checkpoint or data `path`, which must agree with `config`."""
    schema = read_reused_schema(path, SPEC.name)
    if config.source_units == "words" and schema.words is None:
        raise InputError(f"the source of --reuse {path} is in subwords; omit --source-units words")
    if schema.languages != list(config.languages):
        source_lang, target_lang = schema.languages
        raise InputError(
            f"--reuse {path} is for {source_lang}-{target_lang}; "
            f"specify -s {source_lang} -t {target_lang}"
        )
    return schema


def _store_pretrained_model(
    name: str, config: TranslationDataConfig, weights_path: Path
) -> SubwordTokenizer:
    """Write the weights of the translation model `name`, and return its tokenizer."""
    language_codes = config.language_codes or config.languages
    tokenizer, weights = load_translation_model(name, language_codes, config.source_prefix)
    weights.write(weights_path)
    return tokenizer


def _list_graph_names(corpora: Sequence[Corpus], generated_graphs: Sequence[str]) -> list[str]:
    """Return the graphs of the training `corpora`, after validating all graph and tag names."""
    input_graphs = set[str]().union(*(corpus.graph_names for corpus in corpora))
    graph_names = list(dict.fromkeys([*generated_graphs, *sorted(input_graphs)]))
    for corpus in corpora:
        for name in sorted(corpus.graph_names):
            if not NAME_PATTERN.fullmatch(name) or name == "none":
                raise InputError(
                    f"{corpus.files.source}: rename graph {name!r}; "
                    "expected letters, digits or _, and not 'none'"
                )
        for name in sorted(corpus.tag_names - STRUCTURAL_TAGS):
            if not NAME_PATTERN.fullmatch(name) or name in (*graph_names, SYNTAX, ROLES):
                raise InputError(
                    f"{corpus.files.source}: rename tag {name!r}; "
                    "expected letters, digits or _, and not the name of a graph"
                )
    if any(corpus.has_extra_nodes for corpus in corpora):
        graph_names.append(EXTRA_NODES)
    return graph_names


def _require_graphs(corpora: _Corpora, graph_names: Collection[str]) -> None:
    """Raise `InputError` unless the files of every corpus supply all of `graph_names`."""
    for corpus in chain.from_iterable(corpora.values()):
        missing_graphs = set(graph_names) - corpus.graph_names
        if missing_graphs:
            raise InputError(
                f"{corpus.files.source} lacks the training data's {min(missing_graphs)!r} graph; "
                "add it"
            )


def _annotate_corpora(
    corpora: _Corpora, annotator: Annotator, config: TranslationDataConfig, progress: Progress
) -> _AnnotatedCorpora:
    shards = {}
    if annotator.generated_graphs:
        distinct_corpora = list(dict.fromkeys(chain.from_iterable(corpora.values())))
        cache_directory = config.cache_directory / "shards"
        shard_lists = annotate_in_shards(
            distinct_corpora, annotator, cache_directory, config.workers, progress
        )
        shards = dict(zip(distinct_corpora, shard_lists, strict=True))
    annotated = {}
    for split, split_corpora in corpora.items():
        annotated[split] = [AnnotatedCorpus(corpus, shards.get(corpus)) for corpus in split_corpora]
    return annotated


def _check_arc_labels(corpora: _AnnotatedCorpora, schema: Schema, annotator: Annotator) -> None:
    """Warn about or refuse arc labels that the reused `schema` lacks."""
    known_labels = dict(schema.graphs)
    if annotator.fingerprint == schema.annotator:  # the same model has the same label scheme
        for name in annotator.generated_graphs:
            known_labels.pop(name, None)
    if known_labels:
        for annotated in chain.from_iterable(corpora.values()):
            source_name = str(annotated.corpus.files.source)
            check_label_coverage(annotated.read_sources(), known_labels, source_name)


def _write_directory(
    writer: SplitWriter, corpora: _AnnotatedCorpora, progress: Progress, learns_shortlist: bool
) -> None:
    """Write every split, fairseq's dictionaries and the manifest."""
    directory = writer.directory
    for split, split_corpora in corpora.items():
        pair_count = sum(annotated.corpus.pair_count for annotated in split_corpora)
        pairs = chain.from_iterable(map(AnnotatedCorpus.read_pairs, split_corpora))
        statistics = writer.write(split, progress(pairs, split, pair_count), pair_count)
        directory.splits[split] = vars(statistics)
        for name, count in statistics.untagged.items():
            if count > MAX_UNTAGGED_FRACTION * statistics.pairs:
                logger.warning(
                    f"{count:,} of {statistics.pairs:,} {split} sentences lack the tag {name!r}; "
                    f"a model with --source-factors {name} will read it as unknown there"
                )

    schema = directory.schema
    tokenizers = (schema.source_tokenizer, schema.target_tokenizer)
    for language, tokenizer in zip(schema.languages, tokenizers, strict=True):
        symbols = tokenizer.symbols[tokenizer.special_count :]  # fairseq adds the special ones
        dictionary = "".join(f"{symbol} 1\n" for symbol in symbols)
        (directory.path / f"dict.{language}.txt").write_text(dictionary, encoding="utf-8")
    if learns_shortlist:
        write_shortlist(directory)
    graphs = {name: vocabulary.names for name, vocabulary in writer.arc_labels.items()}
    replace(directory, schema=replace(schema, graphs=graphs)).write_manifest()
