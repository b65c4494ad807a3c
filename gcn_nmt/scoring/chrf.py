"""chrF (Popović, 2015) with sacreBLEU's default settings, as counts that can be summed.

sacreBLEU has no public interface to the counts of each sentence, which a bootstrap needs.
"""

from collections.abc import Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from gcn_nmt.graphs.sentence import strip_whitespace

_MAX_NGRAM_ORDER = 6
_COUNTS_PER_ORDER = 3
_RECALL_WEIGHT = 4  # beta squared
_CODE_POINT_COUNT = 0x110000
_CHUNK_SIZE = 256  # pairs, whose arrays fit in the CPU's cache


def count_chrf_statistics(
    hypotheses: Sequence[str], references: Sequence[str]
) -> NDArray[np.float64]:
    """Return the numbers of hypothesis, reference and matching n-grams, [pairs, orders * 3]."""
    chunks = batched(zip(hypotheses, references, strict=True), _CHUNK_SIZE)
    return np.concatenate([_count_ngrams(pairs) for pairs in chunks])


def compute_chrf(counts: Sequence[float]) -> float:
    """Return chrF from a sum of rows of `count_chrf_statistics`."""
    precisions = []
    recalls = []
    for hypothesis_count, reference_count, match_count in batched(counts, _COUNTS_PER_ORDER):
        if hypothesis_count and reference_count:
            precisions.append(match_count / hypothesis_count)
            recalls.append(match_count / reference_count)
    if not any(precisions):
        return 0.0
    precision = sum(precisions) / len(precisions)
    recall = sum(recalls) / len(recalls)
    return 100 * (1 + _RECALL_WEIGHT) * precision * recall / (_RECALL_WEIGHT * precision + recall)


def _count_ngrams(pairs: Sequence[tuple[str, str]]) -> NDArray[np.float64]:
    texts = [strip_whitespace(text) for pair in pairs for text in pair]
    lengths = np.array(list(map(len, texts)))
    characters = np.frombuffer("".join(texts).encode("utf-32-le"), "<u4")
    # These arrays have an element for each n-gram, which starts at the index `starts`.
    starts = np.arange(len(characters))
    text_ends = np.repeat(lengths.cumsum(), lengths)
    pair_indices, sides = np.divmod(np.repeat(np.arange(len(texts)), lengths), 2)
    ngram_ids = pair_indices  # so that n-grams of different pairs never get one id

    counts = np.empty((len(pairs), _MAX_NGRAM_ORDER, _COUNTS_PER_ORDER))
    for offset in range(_MAX_NGRAM_ORDER):
        fits = starts + offset < text_ends[starts]
        starts = starts[fits]
        keys = ngram_ids[fits] * _CODE_POINT_COUNT + characters[starts + offset]
        distinct_keys, ngram_ids = np.unique(keys, return_inverse=True)
        frequencies = np.bincount(2 * ngram_ids + sides[starts], minlength=2 * len(distinct_keys))
        matches = np.minimum(frequencies[::2], frequencies[1::2])
        ngram_pairs = np.empty(len(distinct_keys), int)
        ngram_pairs[ngram_ids] = pair_indices[starts]
        totals = np.maximum(lengths - offset, 0)
        counts[:, offset, 0] = totals[::2] * (totals[1::2] > 0)  # as in sacreBLEU
        counts[:, offset, 1] = totals[1::2]
        counts[:, offset, 2] = np.bincount(ngram_pairs, matches, minlength=len(pairs))
    return counts.reshape(len(pairs), -1)
