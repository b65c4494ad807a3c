"""The pairs of one sentence as one example, for `--shared-encoding`."""

import json
from collections.abc import Iterable, Sequence

import numpy as np

from gcn_nmt.data.schema import Schema
from gcn_nmt.graphs.entity_pairs import TypePair
from gcn_nmt.graphs.instance import Entity
from gcn_nmt.tokenizers.base import IntArray

TYPE_PAIR = "type_pair"
"""The label set of the entity types that training saw related, and the key of each pair's id."""
POOL_WINDOWS = "<pool windows>"
"""A graph with an edge for the head, the tail and the context of each pair: see `cover_range`."""
DISTANCE = "distance"
"""The key of each pair's `compute_distance_bucket`."""
HAS_CONTEXT = "has_context"
"""The key of whether a word lies between the entities of each pair."""
PAIR_COUNT = "pair_count"
"""The key of the number of pairs in each sentence."""
_BUCKETS_PER_DIRECTION = 8
DISTANCE_BUCKET_COUNT = 2 * _BUCKETS_PER_DIRECTION


def format_type_pair(type_pair: Iterable[str]) -> str:
    """Return the label of `type_pair` in the label set `TYPE_PAIR`."""
    return json.dumps(list(type_pair), ensure_ascii=False)


def get_type_pairs(schema: Schema) -> set[TypePair] | None:
    """Return the types of the pairs that training saw related, or None if it had no types."""
    if TYPE_PAIR not in schema.tags:
        return None
    return {(head, tail) for head, tail in map(json.loads, schema.tags[TYPE_PAIR])}


def encode_pairs(
    pairs: Sequence[Sequence[Entity]], schema: Schema
) -> tuple[IntArray, dict[str, IntArray]]:
    """Return the arcs of `POOL_WINDOWS`, and the features of the heads and tails in `pairs`."""
    type_pair_ids = schema.labels.get(TYPE_PAIR)
    windows = []
    features: dict[str, list[int]] = {TYPE_PAIR: [], DISTANCE: [], HAS_CONTEXT: []}
    for head, tail in pairs:
        context_start = min(head.end, tail.end)
        context_end = max(head.start, tail.start)
        windows.append(cover_range(head.start, head.end))
        windows.append(cover_range(tail.start, tail.end))
        windows.append(cover_range(context_start, context_end))
        type_pair = format_type_pair([head.type, tail.type])
        features[TYPE_PAIR].append(type_pair_ids[type_pair] if type_pair_ids else 0)
        features[DISTANCE].append(compute_distance_bucket(context_end - context_start, tail < head))
        features[HAS_CONTEXT].append(context_start < context_end)
    features[PAIR_COUNT] = [len(pairs)]
    arrays: dict[str, IntArray] = {
        name: np.array(values, np.int64) for name, values in features.items()
    }
    return np.array(windows, np.int64), arrays


def cover_range(start: int, end: int) -> tuple[int, int, int]:
    """Return the starts of two windows of 2 ** level words that cover [`start`, `end`), and level.

    An empty range gets the first word, whose state the model ignores.
    """
    if start >= end:
        return 0, 0, 0
    level = (end - start).bit_length() - 1
    return start, end - 2**level, level


def compute_distance_bucket(gap_word_count: int, is_tail_first: bool) -> int:
    """Return a bucket for each direction and each gap: overlap, 0, 1, 2-3, 4-7, ..., 32 or more."""
    bucket = 0 if gap_word_count < 0 else 1 + gap_word_count.bit_length()
    return min(bucket, _BUCKETS_PER_DIRECTION - 1) + is_tail_first * _BUCKETS_PER_DIRECTION
