"""Batched inference: group inputs by length, run the groups, and restore the input order."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain

import torch

from gcn_nmt.data.collation import Batch, move_to_device
from gcn_nmt.data.examples import Example
from gcn_nmt.runtime.parallel import count_workers, map_batches
from gcn_nmt.runtime.precision import Precision, autocast

_MIN_TOKENS_PER_WORKER = 200


def batch_by_length(
    lengths: Sequence[int], max_tokens: int, num_workers: int = 1
) -> list[list[int]]:
    """Group inputs of similar length, and return the indices of each group, the largest first.

    Args:
        lengths: The positive length of each input.
        max_tokens: The limit on a group's size with padding. A longer input is its own group.
        num_workers: The groups divide into this many equal loads, so that workers end together.
    """
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    offsets = list(accumulate((lengths[index] for index in order), initial=0))
    spans = []
    start = 0
    for worker_number in range(1, num_workers + 1):
        worker_end = bisect_left(offsets, offsets[-1] * worker_number / num_workers)
        while start < worker_end:
            max_size = max(max_tokens // lengths[order[start]], 1)
            end = min(start + max_size, worker_end)
            spans.append((start, end))
            start = end
    spans.sort(key=lambda span: offsets[span[0]] - offsets[span[1]])
    return [order[start:end] for start, end in spans]


def run_in_groups[T](
    run_group: Callable[[list[int]], Iterable[T]],
    lengths: Sequence[int],
    max_tokens: int,
    device: torch.device,
) -> list[T]:
    """Return one result for each input, in input order.

    Args:
        run_group: Takes the indices of a group of inputs, and returns a result for each.
        lengths: The length of each input.
        max_tokens: The limit on a group's size with padding.
        device: Decides how many groups run concurrently.
    """

    def run_with_indices(indices: list[int]) -> list[tuple[int, T]]:
        return list(zip(indices, run_group(indices), strict=True))

    num_workers = min(count_workers(device), 1 + sum(lengths) // _MIN_TOKENS_PER_WORKER)
    groups = batch_by_length(lengths, max_tokens, num_workers)
    results = dict(chain.from_iterable(map_batches(run_with_indices, groups, device)))
    return [results[index] for index in range(len(lengths))]


def run_batched[T](
    predict: Callable[[Batch, list[int]], Iterable[T]],
    examples: Sequence[Example],
    collate: Callable[[Sequence[Example]], Batch],
    device: torch.device,
    precision: Precision,
    max_tokens: int = 2048,
) -> list[T]:
    """Return one prediction for each of `examples`, in order.

    Args:
        predict: Takes a batch and the indices of its examples, and returns a result for each.
        examples: The inputs.
        collate: The collation function of the model's example encoder.
        device: The device of the model.
        precision: The precision of matrix products.
        max_tokens: The limit on a batch's size with padding.
    """

    def run_group(indices: list[int]) -> list[T]:
        batch = move_to_device(collate([examples[index] for index in indices]), device)
        with torch.no_grad(), autocast(precision, device):
            return list(predict(batch, indices))

    lengths = [example.token_count for example in examples]
    return run_in_groups(run_group, lengths, max_tokens, device)
