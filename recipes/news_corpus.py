"""Concatenate Europarl, TED talks and WMT's old test sets into a small corpus of long sentences.

    python recipes/news_corpus.py DATA_DIRECTORY OUTPUT_PREFIX

The corpus excludes the `<d>` lines that start documents, and every pair whose source or target
occurs in newstest2015 or newstest2016.
"""

import sys
from itertools import chain
from pathlib import Path

from gcn_nmt.formats.text import read_text

LANGUAGES = ("en", "de")
DOCUMENT_MARKER = "<d>"
TRAINING_PREFIXES = [
    *(f"europarl/europarl-v7-{subset}" for subset in ("first20k", "docs-dev", "docs-test")),
    *(f"iwslt2017/ted-docs-{subset}" for subset in ("dev", "test")),
    "wmt-newstest/news-test2008",
    *(f"wmt-newstest/newstest{year}" for year in range(2009, 2015)),
]
HELD_OUT_PREFIXES = ["wmt-newstest/newstest2015", "wmt-newstest/newstest2016"]


def read_normalized_lines(path: Path) -> list[str]:
    """Return the lines of `path`, with each run of whitespace replaced by one space."""
    return [" ".join(line.split()) for line in read_text(path)]


def read_pairs(data_directory: Path, prefixes: list[str]) -> list[tuple[str, str]]:
    """Return the (source, target) pairs of the corpora `prefixes` in `data_directory`."""
    pairs = []
    for prefix in prefixes:
        paths = [data_directory / f"{prefix}.{language}.gz" for language in LANGUAGES]
        sources, targets = map(read_normalized_lines, paths)
        pairs.extend(zip(sources, targets, strict=True))
    return pairs


def main(data_directory: Path, output_prefix: str) -> None:
    held_out_pairs = read_pairs(data_directory, HELD_OUT_PREFIXES)
    excluded_lines = {DOCUMENT_MARKER, *chain.from_iterable(held_out_pairs)}
    all_pairs = read_pairs(data_directory, TRAINING_PREFIXES)
    training_pairs = [pair for pair in all_pairs if excluded_lines.isdisjoint(pair)]
    for side_index, language in enumerate(LANGUAGES):
        text = "".join(pair[side_index] + "\n" for pair in training_pairs)
        Path(f"{output_prefix}.{language}").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
