"""Measure sentence F1 on the paragraphs of a Universal Dependencies treebank.

    python benchmarks/sentence_splitting.py en_ewt-ud-test.conllu.gz --spacy en_core_web_sm

Each paragraph (`# newpar`) is joined into one line. As in the CoNLL 2018 evaluation, a predicted
sentence is correct if it starts and ends at the same characters as a gold sentence.
"""

import time
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import spacy

from gcn_nmt.formats.sentence_splitter import split_sentences
from gcn_nmt.formats.text import read_lines
from gcn_nmt.graphs.sentence import strip_whitespace

type Splitter = Callable[[str], list[str]]


def read_paragraphs(path: Path) -> list[list[str]]:
    """Return the gold sentences of each paragraph of a CoNLL-U file."""
    paragraphs: list[list[str]] = [[]]
    for line in read_lines(path):
        if line.startswith(("# newdoc", "# newpar")) and paragraphs[-1]:
            paragraphs.append([])
        elif line.startswith("# text = "):
            paragraphs[-1].append(line.removeprefix("# text = "))
    return paragraphs


def compute_spans(sentences: Sequence[str]) -> set[tuple[int, int]]:
    """Return the start and end of each sentence, counted in non-whitespace characters."""
    lengths = [len(strip_whitespace(sentence)) for sentence in sentences if sentence.strip()]
    return set(pairwise(accumulate(lengths, initial=0)))


def evaluate_splitter(splitter: Splitter, paragraphs: Sequence[Sequence[str]]) -> str:
    """Return the precision, recall, F1 and processor time of `splitter` as a table row."""
    lines = [" ".join(paragraph) for paragraph in paragraphs]
    splitter(lines[0])  # excludes imports and model loading from the time
    start_time = time.process_time()
    predictions = [splitter(line) for line in lines]
    microseconds = 1e6 * (time.process_time() - start_time) / len(lines)
    correct_count = predicted_count = gold_count = 0
    for predicted, gold in zip(predictions, paragraphs, strict=True):
        predicted_spans = compute_spans(predicted)
        correct_count += len(predicted_spans & compute_spans(gold))
        predicted_count += len(predicted_spans)
        gold_count += len(gold)
    precision = 100 * correct_count / predicted_count
    recall = 100 * correct_count / gold_count
    f1 = 200 * correct_count / (predicted_count + gold_count)
    return f"{precision:.1f} | {recall:.1f} | {f1:.1f} | {microseconds:,.0f}"


def split_with_spacy(pipeline: Any, text: str) -> list[str]:
    return [sentence.text for sentence in pipeline(text).sents]


def main() -> None:
    parser = ArgumentParser(description="Measure sentence F1 on the paragraphs of a treebank.")
    parser.add_argument("treebank", type=Path, help="a CoNLL-U file with `# newpar` comments")
    parser.add_argument("--language", default="en")
    parser.add_argument("--spacy", help="also measure this trained spaCy pipeline")
    args = parser.parse_args()

    sentencizer = spacy.blank(args.language)
    sentencizer.add_pipe("sentencizer")
    splitters: dict[str, Splitter] = {
        "gcn-nmt": partial(split_sentences, language=args.language),
        "spaCy sentencizer": partial(split_with_spacy, sentencizer),
    }
    if args.spacy:
        pipeline = spacy.load(args.spacy, exclude=["ner", "lemmatizer"])
        splitters[f"spaCy {Path(args.spacy).name}"] = partial(split_with_spacy, pipeline)

    paragraphs = read_paragraphs(args.treebank)
    print("| Splitter | Precision | Recall | F1 | Microseconds per paragraph |")
    print("|---|---|---|---|---|")
    for name, splitter in splitters.items():
        print(f"| {name} | {evaluate_splitter(splitter, paragraphs)} |")


if __name__ == "__main__":
    main()
