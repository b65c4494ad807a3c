"""The primary metric of a comparison by sentence length and by dependency distance."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy as np

from gcn_nmt.graphs.pruning import find_path_to_root
from gcn_nmt.graphs.sentence import ROOT, SYNTAX, Sentence
from gcn_nmt.reports.comparison import Comparison
from gcn_nmt.scoring.evaluation import Link
from gcn_nmt.scoring.significance import Counts, ScoreFunction

# The name of each bucket, and its smallest value.
_LENGTH_BUCKETS = {"1-10": 1, "11-20": 11, "21-30": 21, "31-50": 31, "over 50": 51}
_ARC_LENGTH_BUCKETS = {"1-3": 1, "4-6": 4, "7-10": 7, "11-15": 11, "16-25": 16, "over 25": 26}
_PATH_LENGTH_BUCKETS = {"0": 0, "1": 1, "2": 2, "3": 3, "4": 4, "5-6": 5, "over 6": 7}
_UNDEFINED = -1  # is in no bucket


class _Items(NamedTuple):
    """A run's examples or links: the value that selects each one's bucket, and its statistics."""

    values: Sequence[int]
    counts: Counts


class Breakdown(NamedTuple):
    """Scores on the parts of a test set.

    Attributes:
        name: What divides the test set, such as `sentence length`.
        unit: What the buckets' names count.
        item_name: What `sizes` count.
        sizes: The number of gold items in each bucket that has any, by its name.
        scores: For each system, the mean score of its runs in each bucket of `sizes`.
    """

    name: str
    unit: str
    item_name: str
    sizes: dict[str, int]
    scores: dict[str, list[float]]

    def build_table(self) -> list[list[str]]:
        """Return the cells of the header row and of each bucket's row."""
        table = [[self.unit, self.item_name, *self.scores]]
        for index, (bucket, size) in enumerate(self.sizes.items()):
            scores = [f"{system_scores[index]:.2f}" for system_scores in self.scores.values()]
            table.append([bucket, f"{size:,}", *scores])
        return table


def compute_breakdowns(
    comparison: Comparison, parsed_sources: Sequence[Sentence | None] | None = None
) -> list[Breakdown]:
    """Return the scores by length, and if the sources have trees, by dependency distance.

    The distance of a link, such as a relation, is the length of its path in the tree. In a task
    without links, that of an example is the length of its longest arc.

    Args:
        comparison: The systems.
        parsed_sources: The sources with trees, if those of `comparison` have none.
    """
    evaluation = comparison.evaluation
    parsed_sources = parsed_sources or evaluation.sources
    # Without a source, the length is that of the gold text.
    pairs = zip(evaluation.sources, evaluation.gold, strict=True)
    lengths = [len(source.words if source else gold.split()) for source, gold in pairs]
    sizes, scores = _score_examples(comparison, lengths, _LENGTH_BUCKETS)
    by_length = Breakdown("sentence length", "words", "examples", sizes, scores)
    if evaluation.gold_links:
        sizes, scores = _score_links(comparison, parsed_sources)
        unit = "arcs on the dependency path"
        by_distance = Breakdown("dependency distance", unit, "gold pairs", sizes, scores)
    else:
        arc_lengths = list(map(_measure_longest_arc, parsed_sources))
        sizes, scores = _score_examples(comparison, arc_lengths, _ARC_LENGTH_BUCKETS)
        unit = "longest dependency arc, in words"
        by_distance = Breakdown("dependency distance", unit, "examples", sizes, scores)
    return [breakdown for breakdown in (by_length, by_distance) if breakdown.sizes]


def _score_examples(
    comparison: Comparison, values: Sequence[int], buckets: Mapping[str, int]
) -> tuple[dict[str, int], dict[str, list[float]]]:
    """Return `sizes` and `scores` for `buckets`, given one of `values` for each example."""
    items = {}
    for name, runs in comparison.systems.items():
        items[name] = [_Items(values, run.counts) for run in runs]
    return _score_buckets(comparison.evaluation.score, values, items, buckets)


def _score_links(
    comparison: Comparison, sources: Sequence[Sentence | None]
) -> tuple[dict[str, int], dict[str, list[float]]]:
    evaluation = comparison.evaluation

    @cache
    def get_heads(example_index: int) -> dict[int, int]:
        source = sources[example_index]
        return {arc.dependent: arc.head for arc in source.graphs.get(SYNTAX, ())} if source else {}

    @cache
    def measure_link(link: Link) -> int:
        heads = get_heads(link.example_index)
        return _measure_path(link.first_words, link.second_words, heads) if heads else _UNDEFINED

    items: dict[str, list[_Items]] = {}
    for name, runs in comparison.systems.items():
        all_links = [run.links for run in runs if run.links]
        items[name] = [_Items(list(map(measure_link, links)), rows) for links, rows in all_links]
    gold_values = list(map(measure_link, evaluation.gold_links))
    return _score_buckets(evaluation.score, gold_values, items, _PATH_LENGTH_BUCKETS)


def _score_buckets(
    score: ScoreFunction,
    gold_values: Sequence[int],
    items: Mapping[str, Sequence[_Items]],
    buckets: Mapping[str, int],
) -> tuple[dict[str, int], dict[str, list[float]]]:
    bounds = list(buckets.values())
    gold_sizes = np.bincount(np.digitize(gold_values, bounds), minlength=len(bounds) + 1)
    sizes = {}
    scores: dict[str, list[float]] = {name: [] for name in items}
    for bucket_number, bucket_name in enumerate(buckets, 1):
        if not gold_sizes[bucket_number]:
            continue
        sizes[bucket_name] = int(gold_sizes[bucket_number])
        for name, runs in items.items():
            totals = [rows[np.digitize(values, bounds) == bucket_number] for values, rows in runs]
            scores[name].append(fmean(score(rows.sum(0).tolist()) for rows in totals))
    return sizes, scores


def _measure_longest_arc(sentence: Sentence | None) -> int:
    """Return the longest distance from a word to its head. Punctuation is ignored."""
    if sentence is None:
        return _UNDEFINED
    lengths = []
    for head, dependent, _ in sentence.graphs.get(SYNTAX, ()):
        if head != ROOT and any(map(str.isalnum, sentence.words[dependent])):
            lengths.append(abs(head - dependent))
    return max(lengths, default=_UNDEFINED)


def _measure_path(first_words: range, second_words: range, heads: Mapping[int, int]) -> int:
    """Return the number of arcs between the head words of two spans, if one tree has both."""

    def list_head_paths(words: range) -> Iterable[list[int]]:
        return [find_path_to_root(word, heads) for word in words if heads.get(word) not in words]

    lengths = []
    for first, second in product(list_head_paths(first_words), list_head_paths(second_words)):
        if first[-1] == second[-1]:
            lengths.append(len(set(first).symmetric_difference(second)))
    return min(lengths, default=_UNDEFINED)
