"""Division of relation examples into folds, and into training and dev sets. It is deterministic."""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence

from gcn_nmt.graphs.instance import Instance
from preprocess.relations.reading import Record

logger = logging.getLogger(__name__)

_MIN_DEV_SIZE_FRACTION = 0.5  # of the requested size


def split_into_folds(
    instances: Sequence[Record], fold_count: int, disjoint: bool
) -> list[list[Record]]:
    """Return `fold_count` folds of similar size. If `disjoint`, they share no entity tuple."""
    folds: list[list[Record]] = [[] for _ in range(fold_count)]
    for group in _shuffle_groups(instances, disjoint):
        min(folds, key=len).extend(group)
    return folds


def hold_out_dev_set(
    instances: Sequence[Record], dev_size: int, disjoint: bool
) -> tuple[list[Record], list[Record]]:
    """Return a training set, and a dev set of at most `dev_size` of `instances`.

    If `disjoint`, the two share no entity tuple. If there are too few tuples for that, the split
    is random, and a warning is logged.
    """
    training_set: list[Record] = []
    dev_set: list[Record] = []
    groups = _shuffle_groups(instances, disjoint)
    for group in groups:
        fits_dev_set = len(dev_set) + len(group) <= dev_size
        (dev_set if fits_dev_set else training_set).extend(group)
    if len(dev_set) >= _MIN_DEV_SIZE_FRACTION * dev_size:
        return training_set, dev_set
    logger.warning(
        f"{len(instances):,} examples have only {len(groups):,} entity tuples, so the dev set "
        "shares tuples with training, and its scores may be too high; specify --valid"
    )
    return hold_out_dev_set(instances, dev_size, disjoint=False)


def _shuffle_groups(instances: Sequence[Record], disjoint: bool) -> list[list[Record]]:
    """Group `instances` by entity tuple if `disjoint`, or else singly, and shuffle the groups.

    The sentences of a corpus have many tuples each, so they are grouped by their words.
    """
    groups = defaultdict[object, list[Record]](list)
    for index, instance in enumerate(instances):
        key = instance.names if isinstance(instance, Instance) else instance.sentence.words
        groups[key if disjoint else index].append(instance)
    return random.Random(0).sample(list(groups.values()), len(groups))
