"""Scores for words, tags, trees and roles, as in the CoNLL 2018 shared task.

Words are matched by their character spans, so the two files may tokenize the text differently, and
every score is an F1. Punctuation is scored, and the subtype of a dependency label is ignored.
The official scorer is under the GPL, so only the tests use it, to check this module.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import accumulate, pairwise
from pathlib import Path

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.conll_block import EMPTY_FIELD
from gcn_nmt.formats.sentences import read_numbered_sentences
from gcn_nmt.graphs.sentence import ROLES, ROOT, SYNTAX, Sentence, strip_whitespace
from gcn_nmt.scoring.matches import PRFCounts

type _Span = tuple[int, int]


def score_parses(gold: Path, predicted: Path) -> dict[str, PRFCounts]:
    """Return the counts of each annotation layer, over the gold sentences that have that layer."""
    references = [sentence for _, sentence in read_numbered_sentences(gold, gold=True)]
    predictions = list(read_numbered_sentences(predicted))
    if not references or len(references) != len(predictions):
        raise InputError(
            f"{gold} has {len(references):,} sentences and {predicted} has {len(predictions):,}; "
            "expected one prediction for each gold sentence"
        )
    totals = defaultdict[str, PRFCounts](PRFCounts)
    for reference, (line_number, prediction) in zip(references, predictions, strict=True):
        with add_error_location(predicted, line_number):
            layer_counts = match_sentence(reference, prediction)
        for layer, counts in layer_counts.items():
            totals[layer] = totals[layer].plus(counts)
    return dict(totals)


def match_sentence(gold: Sentence, predicted: Sentence) -> dict[str, PRFCounts]:
    """Return the counts of each annotation layer that the sentence `gold` has."""
    if strip_whitespace(*gold.words) != strip_whitespace(*predicted.words):
        raise InputError(
            "the words do not have the characters of the gold sentence; "
            "annotate the text of the gold file"
        )
    # As in the official scorer, any lemma is correct for a word whose gold lemma is missing.
    gold_lemmas = zip(_compute_word_spans(gold), gold.tags.get("lemma", ()), strict=False)
    spans_without_lemma = {span for span, lemma in gold_lemmas if lemma in ("", EMPTY_FIELD)}
    gold_items = _list_annotations(gold, spans_without_lemma)
    predicted_items = _list_annotations(predicted, spans_without_lemma)
    return {
        layer: PRFCounts.from_items(items, predicted_items.get(layer, ()))
        for layer, items in gold_items.items()
    }


def _compute_word_spans(sentence: Sentence) -> list[_Span]:
    """Return each word's start and end in the text without whitespace."""
    word_lengths = [len(strip_whitespace(word)) for word in sentence.words]
    return list(pairwise(accumulate(word_lengths, initial=0)))


def _list_annotations(
    sentence: Sentence, spans_without_lemma: set[_Span]
) -> dict[str, Iterable[Hashable]]:
    """Return the items of each annotation layer, with words identified by their spans."""
    word_spans = _compute_word_spans(sentence)
    spans = {ROOT: None, **dict(enumerate(word_spans))}
    layers: dict[str, Iterable[Hashable]] = {"words": word_spans}
    if "upos" in sentence.tags:
        layers["upos"] = list(zip(word_spans, sentence.tags["upos"], strict=True))
    if "lemma" in sentence.tags:
        layers["lemma"] = [
            (span, None if span in spans_without_lemma else lemma)
            for span, lemma in zip(word_spans, sentence.tags["lemma"], strict=True)
        ]
    if SYNTAX in sentence.graphs:
        tree = sentence.graphs[SYNTAX]
        layers["uas"] = [(spans[head], spans[dependent]) for head, dependent, _ in tree]
        layers["las"] = [
            (spans[head], spans[dependent], label.partition(":")[0])
            for head, dependent, label in tree
        ]
    if ROLES in sentence.graphs:
        layers["predicates"] = [spans[word] for word in sentence.predicates]
        layers["arguments"] = [
            (spans[predicate], spans[argument], role)
            for predicate, argument, role in sentence.graphs[ROLES]
        ]
    return layers
