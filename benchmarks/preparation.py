"""Measure `prepare translation`, and the startup of training on a data directory of WMT16's size.

    python benchmarks/preparation.py overhead|growth|start PREFIX WORK_DIRECTORY

PREFIX names PREFIX.en.gz and PREFIX.de.gz, such as 20,000 lines of Europarl.

    overhead  compares their preparation with the annotator alone, and measures their graph files
    growth    prepares 30,000 and 300,000 short, distinct lines that are derived from them
    start     replicates the data that `overhead` prepared to 4.5M pairs, and trains for one update
"""

import math
import shutil
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from fairseq.data.indexed_dataset import MMapIndexedDataset
from harness import (
    PLUGIN_FLAGS,
    ResourceUsage,
    build_prepare_command,
    describe_hardware,
    measure_command,
    write_lines,
)

from gcn_nmt import Annotator
from gcn_nmt.data.directory import MANIFEST_FILE_NAME, DatasetDirectory
from gcn_nmt.formats.text import read_text
from gcn_nmt.runtime.process import tune_process

LANGUAGES = ("en", "de")
VALID_LINE_COUNT = 10
GROWTH_LINE_COUNTS = (30_000, 300_000)
SHORT_LINE_WORDS = 4
WMT16_PAIRS = 4_500_000
VOCAB_SIZE = 8_000  # the default depends on the size of the corpus

type Corpus = Mapping[str, list[str]]
"""The lines of each language."""


def prepare_corpus(corpus: Corpus, directory: Path) -> ResourceUsage:
    """Prepare `corpus` into `directory`/data, with an empty annotation cache."""
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    for language, lines in corpus.items():
        write_lines(directory / f"train.{language}", lines)
        write_lines(directory / f"valid.{language}", lines[:VALID_LINE_COUNT])
    prefixes = {split: directory / split for split in ("train", "valid")}
    command = build_prepare_command(prefixes, directory / "data")
    flags = ["--vocab-size", VOCAB_SIZE, "--cache-dir", directory / "cache"]
    return measure_command([*command, *flags])


def measure_overhead(corpus: Corpus, work_directory: Path) -> None:
    """Print the time of `prepare` relative to annotation alone, and the size of the graphs."""
    seconds, gigabytes = prepare_corpus(corpus, work_directory / "overhead")
    tune_process()
    sources = corpus["en"]
    annotator = Annotator.load()
    start_time = time.perf_counter()
    word_count = sum(len(sentence.words) for sentence in annotator.annotate(sources))
    annotation_seconds = time.perf_counter() - start_time
    print(f"{len(sources):,} lines, {word_count:,} words: {seconds:.0f} s, {gigabytes:.2f} GB")
    ratio = seconds / annotation_seconds
    print(f"the annotator alone: {annotation_seconds:.0f} s; prepare takes {ratio:.2f}x that")

    dataset = DatasetDirectory.open(work_directory / "overhead" / "data")
    graph_files = [*dataset.path.glob("train.arcs.*.npy"), *dataset.path.glob("train.owners*.npy")]
    byte_count = sum(file.stat().st_size for file in graph_files)
    print(f"graphs: {byte_count / dataset.splits['train']['words']:.1f} bytes per word")


def build_short_lines(lines: list[str], line_count: int) -> list[str]:
    """Return `line_count` distinct lines: the first words of one of `lines`, and a number."""
    prefixes = [" ".join(line.split()[:SHORT_LINE_WORDS]) for line in lines]
    repeated_prefixes = islice(cycle(prefixes), line_count)
    return [f"{prefix} {index}" for index, prefix in enumerate(repeated_prefixes)]


def measure_growth(corpus: Corpus, work_directory: Path) -> None:
    """Print the time and the peak memory of `prepare` for each of `GROWTH_LINE_COUNTS`."""
    for line_count in GROWTH_LINE_COUNTS:
        short_corpus = {
            language: build_short_lines(lines, line_count) for language, lines in corpus.items()
        }
        seconds, gigabytes = prepare_corpus(short_corpus, work_directory / "growth")
        print(f"{line_count:,} lines: {seconds:.0f} s, {gigabytes:.2f} GB", flush=True)


def replicate_training_split(dataset: DatasetDirectory, path: Path, min_pair_count: int) -> int:
    """Copy `dataset` to `path` with its training split repeated, and return the pair count."""
    shutil.copytree(dataset.path, path, dirs_exist_ok=True)
    (path / MANIFEST_FILE_NAME).unlink()
    statistics = dataset.splits["train"]
    copy_count = math.ceil(min_pair_count / statistics["pairs"])
    for file in path.glob("train.*.npy"):
        np.save(file, np.concatenate([np.load(file)] * copy_count))
    for file in path.glob("train.*.bin"):
        file.write_bytes(file.read_bytes() * copy_count)
        index_path = file.with_suffix(".idx")
        index = MMapIndexedDataset.Index(dataset.path / index_path.name)
        with index.writer(index_path, index.dtype) as writer:
            writer.write(index.sizes.tolist() * copy_count)
    pair_count = statistics["pairs"] * copy_count
    splits = dataset.splits | {"train": statistics | {"pairs": pair_count}}
    replace(dataset, path=path, splits=splits).write_manifest()
    return pair_count


def measure_training_startup(work_directory: Path) -> None:
    """Print the time and the peak memory of a run of one update on `WMT16_PAIRS` pairs."""
    dataset = DatasetDirectory.open(work_directory / "overhead" / "data")
    path = work_directory / "start"
    pair_count = replicate_training_split(dataset, path, WMT16_PAIRS)
    flags = "--arch gcn_birnn --max-update 1 --no-save --disable-validation".split()
    seconds, gigabytes = measure_command(["fairseq-train", path, *PLUGIN_FLAGS, *flags])
    print(f"{pair_count:,} pairs: startup and one update in {seconds:.0f} s, {gigabytes:.2f} GB")


def main(step: str, prefix: str, work_directory: Path) -> None:
    print(describe_hardware())
    corpus = {language: list(read_text(Path(f"{prefix}.{language}.gz"))) for language in LANGUAGES}
    match step:
        case "overhead":
            measure_overhead(corpus, work_directory)
        case "growth":
            measure_growth(corpus, work_directory)
        case "start":
            measure_training_startup(work_directory)
        case _:
            sys.exit(f"the step is {step!r}; expected overhead, growth or start")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
