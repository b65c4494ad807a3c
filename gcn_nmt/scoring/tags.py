"""conlleval's span F1: a predicted span is correct if its boundaries and its type are.

Spans are compared by their characters, so predictions may split words and sentences differently.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gcn_nmt.errors import InputError
from gcn_nmt.formats.fairseq_output import parse_generated_records
from gcn_nmt.formats.tag_columns import ColumnSelection
from gcn_nmt.formats.tag_lines import parse_tag_line
from gcn_nmt.formats.tagged import parse_tagged_lines, read_tagged_sentences
from gcn_nmt.formats.text import MAX_RECORD_BYTES, read_lines
from gcn_nmt.graphs.sentence import TOKEN, strip_whitespace
from gcn_nmt.graphs.tagged import TaggedSentence
from gcn_nmt.scoring.evaluation import PRECISION_AND_RECALL, EvaluationResult, Run
from gcn_nmt.scoring.matches import PRFCounts

_EXCERPT_LENGTH = 30


class _Span(NamedTuple):
    """A span's offsets in the whole file, in characters other than whitespace."""

    start: int
    end: int
    type: str


class _Corpus(NamedTuple):
    """The characters of a file's words, the offset of each sentence, and each span's words."""

    characters: str
    sentence_starts: list[int]
    spans: dict[_Span, str]


def evaluate_tags(
    gold: Path, files: Sequence[Path], label_column: int | None = None
) -> EvaluationResult:
    """Evaluate the spans in each of `files` against those in the `label_column` of `gold`."""
    references = _read_references(gold, label_column)
    gold_corpus = _index_corpus(references)
    gold_groups = _group_by_sentence(gold_corpus, gold_corpus)
    runs = {}
    for path in files:
        corpus = _read_predictions(path, references, gold_corpus)
        groups = _group_by_sentence(corpus, gold_corpus)
        counts = list(map(PRFCounts.from_items, gold_groups, groups))
        runs[path] = Run(
            np.array(counts, float), [_format_spans(corpus, spans) for spans in groups]
        )
    gold_texts = [_format_spans(gold_corpus, spans) for spans in gold_groups]
    sentences = [reference.sentence for reference in references]
    return EvaluationResult(
        "span F1", _compute_f1, gold_texts, sentences, runs, other_metrics=PRECISION_AND_RECALL
    )


def score_tags(
    gold: Path, predicted: Path, label_column: int | None = None
) -> tuple[PRFCounts, dict[str, PRFCounts]]:
    """Return the counts of all spans, and of each type in descending order of gold spans."""
    references = _read_references(gold, label_column)
    gold_corpus = _index_corpus(references)
    gold_spans = gold_corpus.spans.keys()
    predicted_spans = _read_predictions(predicted, references, gold_corpus).spans.keys()
    by_type = defaultdict[str, PRFCounts](PRFCounts)
    for span in gold_spans | predicted_spans:
        is_gold = span in gold_spans
        is_predicted = span in predicted_spans
        counts = PRFCounts(int(is_gold and is_predicted), int(is_gold), int(is_predicted))
        by_type[span.type] = by_type[span.type].plus(counts)
    types = sorted(by_type, key=lambda span_type: (-by_type[span_type].gold, span_type))
    overall = PRFCounts.from_items(gold_spans, predicted_spans)
    return overall, {span_type: by_type[span_type] for span_type in types}


def _read_references(path: Path, label_column: int | None) -> list[TaggedSentence]:
    references = list(read_tagged_sentences(path, ColumnSelection(label_column)))
    if not any(reference.spans for reference in references):
        raise InputError(f"{path} has no spans; specify a file with gold tags, or --label-column")
    return references


def _read_predictions(
    path: Path, references: Sequence[TaggedSentence], gold_corpus: _Corpus
) -> _Corpus:
    """Return the spans in `path`, which must have the text of `references`."""
    lines = list(read_lines(path, MAX_RECORD_BYTES))
    tag_lines = parse_generated_records(lines, path)
    if tag_lines:
        return _index_corpus(_parse_generated_tags(tag_lines, references, path))
    predictions = list(parse_tagged_lines(lines, path))
    if not any(prediction.is_labeled for prediction in predictions):
        raise InputError(
            f"{path} has no tags; specify the output of gcn-nmt tag or fairseq-generate"
        )
    corpus = _index_corpus(predictions)
    if corpus.characters != gold_corpus.characters:
        pairs = enumerate(zip_longest(corpus.characters, gold_corpus.characters))
        offset = next(index for index, (actual, expected) in pairs if actual != expected)
        excerpt = slice(offset, offset + _EXCERPT_LENGTH)
        sentence_number = bisect_right(gold_corpus.sentence_starts, offset)
        raise InputError(
            f"{path} has {corpus.characters[excerpt]!r} where gold sentence {sentence_number:,} "
            f"has {gold_corpus.characters[excerpt]!r}; expected predictions for the gold text"
        )
    return corpus


def _parse_generated_tags(
    tag_lines: Sequence[str], references: Sequence[TaggedSentence], path: Path
) -> list[TaggedSentence]:
    remedy = "specify the output of a tagger for the same split"
    if len(tag_lines) != len(references):
        raise InputError(
            f"{path} has {len(tag_lines):,} sentences, and the gold file {len(references):,}; "
            + remedy
        )
    predictions = []
    for index, (line, reference) in enumerate(zip(tag_lines, references, strict=True)):
        try:
            predictions.append(parse_tag_line(line, reference.sentence))
        except InputError as error:
            raise InputError(f"{path}: D-{index}: {error}; {remedy}") from None
    return predictions


def _index_corpus(records: Sequence[TaggedSentence]) -> _Corpus:
    all_tokens: list[str] = []
    sentence_starts = []
    spans = {}
    offset = 0
    for record in records:
        words = record.sentence.words
        tokens = [strip_whitespace(token) for token in record.sentence.tags.get(TOKEN, words)]
        offsets = list(accumulate(map(len, tokens), initial=offset))
        for start, end, span_type in record.spans:
            spans[_Span(offsets[start], offsets[end], span_type)] = " ".join(words[start:end])
        all_tokens += tokens
        sentence_starts.append(offset)
        offset = offsets[-1]
    return _Corpus("".join(all_tokens), sentence_starts, spans)


def _group_by_sentence(corpus: _Corpus, gold_corpus: _Corpus) -> list[list[_Span]]:
    """Return the spans of `corpus` that start in each sentence of `gold_corpus`."""
    groups: list[list[_Span]] = [[] for _ in gold_corpus.sentence_starts]
    for span in sorted(corpus.spans):
        groups[bisect_right(gold_corpus.sentence_starts, span.start) - 1].append(span)
    return groups


def _format_spans(corpus: _Corpus, spans: Sequence[_Span]) -> str:
    return ", ".join(f"{corpus.spans[span]} ({span.type})" for span in spans)


def _compute_f1(counts: list[int]) -> float:
    return PRFCounts(*counts).f1
