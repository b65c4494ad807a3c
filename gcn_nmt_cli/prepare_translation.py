"""`gcn-nmt prepare translation`, `wmt16`, `multi30k` and `demo`."""

__lazy_modules__ = [
    "gcn_nmt.runtime.process",
    "preprocess.demo",
    "preprocess.translation.config",
    "preprocess.translation.statistics",
    "preprocess.workers",
    "tempfile",
]

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_cache_path

from gcn_nmt.runtime.process import tune_process
from gcn_nmt_cli.commands import (
    SPLITS,
    add_annotator_arguments,
    add_command,
    get_annotator_config,
    get_split_paths,
    show_progress,
)
from preprocess.demo import write_corpus
from preprocess.preparers import load_preparer
from preprocess.public_corpora import WMT16_MAX_WORDS, WMT16_SUBSETS, fetch_multi30k, fetch_wmt16
from preprocess.translation.config import LengthLimits, TranslationDataConfig
from preprocess.translation.statistics import describe_translation_data
from preprocess.workers import Workers


def register(commands: Any) -> None:
    """Add the commands for parallel text to the subparsers `commands`."""
    translation = add_command(
        commands,
        "translation",
        _run_translation,
        "gcn-nmt prepare translation -s en -t de --trainpref train --validpref val --destdir data",
    )
    _add_corpus_arguments(translation)
    _add_shared_arguments(translation)

    wmt16 = add_command(
        commands, "wmt16", _run_wmt16, "gcn-nmt prepare wmt16 --destdir data-bin/wmt16"
    )
    wmt16.add_argument(
        "--subset",
        choices=WMT16_SUBSETS,
        help="train on one corpus; the papers' small one is news-commentary",
    )
    _add_download_argument(wmt16)
    _add_shared_arguments(wmt16, WMT16_MAX_WORDS)

    multi30k = add_command(
        commands, "multi30k", _run_multi30k, "gcn-nmt prepare multi30k --destdir data-bin/multi30k"
    )
    multi30k.add_argument(
        "-t", "--target-lang", choices=["de", "cs"], help="the target language (%(default)s)"
    )
    _add_download_argument(multi30k)
    _add_shared_arguments(multi30k)

    demo = add_command(commands, "demo", _run_demo, "gcn-nmt prepare demo --destdir data-bin/demo")
    _add_shared_arguments(demo)
    for parser in (wmt16, multi30k, demo):
        parser.set_defaults(source_lang="en", target_lang="de", source_format="text")


def _add_corpus_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-s", "--source-lang", required=True, metavar="SRC", help="the source language"
    )
    parser.add_argument(
        "-t", "--target-lang", required=True, metavar="TGT", help="the target language"
    )
    for split in SPLITS:
        parser.add_argument(
            f"--{split}pref",
            dest=split,
            type=Path,
            nargs="+",
            action="extend",
            metavar="PREFIX",
            help="reads PREFIX.SRC and PREFIX.TGT, WMT's PREFIX-src.SRC.sgm, or a two-column TSV "
            "file PREFIX[.tsv]; each may end in .gz, .xz or .bz2",
        )
    parser.add_argument(
        "--source-format",
        choices=["text", "conllu", "conll2009", "jsonl", "penman"],
        help="read the source, with its own graphs and tags, from PREFIX.SRC.FORMAT; "
        "text accepts lines that resemble a table",
    )


def _add_download_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--download-dir",
        type=Path,
        help="files that are already here are not downloaded (default: in --cache-dir)",
    )


def _add_shared_arguments(parser: ArgumentParser, default_max_words: int | None = None) -> None:
    parser.add_argument(
        "--source-units",
        choices=["pieces", "words"],
        default="pieces",
        help="subwords shared with the target, or whole words as in the papers",
    )
    parser.add_argument(
        "--vocab-size",
        type=int,
        help="the number of subwords (8,000; fewer below 25,000 pairs; 16,000 from a million)",
    )
    parser.add_argument(
        "--reuse",
        type=Path,
        metavar="CHECKPOINT_OR_DATA",
        help="keep the vocabulary of a checkpoint, data directory or sentencepiece model",
    )
    parser.add_argument(
        "--pretrained",
        metavar="NAME_OR_DIRECTORY",
        help="a Hugging Face T5, Marian, M2M-100 or NLLB model, for --arch gcn_pretrained",
    )
    parser.add_argument(
        "--source-prefix",
        metavar="TEXT",
        help="precedes each source of --pretrained (default: T5's task prefix, Marian's >>TGT<<)",
    )
    parser.add_argument(
        "--language-codes",
        nargs=2,
        metavar=("SRC", "TGT"),
        help="the languages as --pretrained names them, such as eng_Latn deu_Latn",
    )
    parser.add_argument(
        "--max-length",
        type=int,
        default=250,
        help="drop training pairs with more tokens (%(default)s)",
    )
    parser.add_argument(
        "--max-words",
        type=int,
        default=default_max_words,
        help="drop training pairs with more words (%(default)s)",
    )
    add_annotator_arguments(parser, files=True, language=False)
    parser.add_argument(
        "--workers", type=int, help="annotator processes (default: one per GPU, or per core)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="annotate on this Dask cluster")
    parser.add_argument(
        "--cache-dir",
        type=Path,
        default=user_cache_path("gcn-nmt"),
        help="stores annotated text and downloads (%(default)s)",
    )


def _run_translation(args: Namespace) -> None:
    """annotate, tokenize and binarize parallel text"""
    _prepare_corpora(get_split_paths(args), args)


def _run_wmt16(args: Namespace) -> None:
    """download and prepare WMT16 English-German"""
    download_directory = args.download_dir or args.cache_dir / "wmt16"
    text_directory = args.cache_dir / "text"
    prefixes = fetch_wmt16(args.subset, download_directory, text_directory, sys.stderr.isatty())
    _prepare_corpora(prefixes, args)


def _run_multi30k(args: Namespace) -> None:
    """download and prepare Multi30k"""
    download_directory = args.download_dir or args.cache_dir / "multi30k"
    prefixes = fetch_multi30k(args.target_lang, download_directory, sys.stderr.isatty())
    _prepare_corpora(prefixes, args)


def _run_demo(args: Namespace) -> None:
    """prepare a small synthetic English-German corpus"""
    with TemporaryDirectory() as text_directory:
        prefixes = write_corpus(Path(text_directory))
        _prepare_corpora({split: [prefix] for split, prefix in prefixes.items()}, args)


def _prepare_corpora(prefixes: Mapping[str, Sequence[Path]], args: Namespace) -> None:
    tune_process()
    config = TranslationDataConfig(
        source_lang=args.source_lang,
        target_lang=args.target_lang,
        cache_directory=args.cache_dir,
        source_format=args.source_format,
        source_units=args.source_units,
        vocab_size=args.vocab_size,
        reuse=args.reuse,
        pretrained=args.pretrained,
        source_prefix=args.source_prefix,
        language_codes=args.language_codes,
        limits=LengthLimits(args.max_length, args.max_words),
        annotator=get_annotator_config(args),
        workers=Workers(args.workers, args.scheduler),
    )
    preparer = load_preparer("translation")
    directory = preparer(prefixes, args.destdir, config=config, progress=show_progress)
    print(describe_translation_data(directory), file=sys.stderr)
