"""Concurrent execution of batches on a CPU."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

_MAX_WORKERS = 4  # they share one interpreter lock


def count_workers(device: torch.device) -> int:
    """Return how many batches to run concurrently on `device`.

    The operations of a small model are too short for a CPU's threads to share one batch well.
    """
    if device.type != "cpu":
        return 1
    return min(torch.get_num_threads(), _MAX_WORKERS)


def map_batches[T, U](
    function: Callable[[T], U], batches: Sequence[T], device: torch.device
) -> list[U]:
    """Apply `function` to each of `batches`, dividing torch's threads among the workers."""
    thread_count = torch.get_num_threads()
    worker_count = min(count_workers(device), len(batches))
    if worker_count < 2:
        return list(map(function, batches))
    pool = ThreadPoolExecutor(
        worker_count,
        thread_name_prefix="batches",
        initializer=torch.set_num_threads,
        initargs=(thread_count // worker_count,),
    )
    try:
        with pool:
            return list(pool.map(function, batches))
    finally:
        torch.set_num_threads(thread_count)  # new threads inherit the last setting
