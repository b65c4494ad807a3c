"""Where shards run: in a process for each core or GPU of this machine, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil
import torch

from gcn_nmt.annotate.component import import_optional
from gcn_nmt.errors import InputError
from gcn_nmt.runtime.process import tune_process

_MEMORY_BYTES_PER_WORKER = 10**9
_DEVICE_VARIABLE = "GCN_NMT_WORKER_DEVICE"


class WorkerPool(NamedTuple):
    """An executor, and a function that returns how many tasks now keep all its workers busy."""

    executor: Executor
    get_capacity: Callable[[], int]


@dataclass(frozen=True)
class Workers:
    """The number of local workers, or the address of a Dask scheduler. Both are optional."""

    count: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise InputError(f"--workers is {self.count}; expected at least 1")

    def start_pool(self, task_count: int, device: str | None) -> AbstractContextManager[WorkerPool]:
        """Start no more workers than `task_count`, for the torch `device` or else any GPUs."""
        if self.scheduler:
            return _connect_to_cluster(self.scheduler)
        gpu_count = torch.cuda.device_count() if device in (None, "cuda") else 0
        default_count = gpu_count or (_count_cpu_workers() if device in (None, "cpu") else 1)
        worker_count = min(self.count or default_count, task_count)
        return _start_thread() if worker_count == 1 else _start_processes(worker_count, gpu_count)


def get_worker_device(requested_device: str | None) -> str | None:
    """Return the GPU that was assigned to this worker, or else `requested_device`."""
    return os.environ.get(_DEVICE_VARIABLE, requested_device)


def _count_cpu_workers() -> int:
    """Return the number of usable cores, or fewer if the available memory requires it."""
    has_affinity = hasattr(os, "sched_getaffinity")
    core_count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    memory_limit = psutil.virtual_memory().available // _MEMORY_BYTES_PER_WORKER
    return max(min(core_count, memory_limit), 1)


@contextmanager
def _start_thread() -> Iterator[WorkerPool]:
    with ThreadPoolExecutor(1) as executor:
        yield WorkerPool(executor, lambda: 1)


@contextmanager
def _start_processes(worker_count: int, gpu_count: int) -> Iterator[WorkerPool]:
    # Not the platform's default: a fork breaks torch's threads and CUDA.
    context = multiprocessing.get_context("spawn")
    started_count = context.Value("i", 0)
    arguments = (started_count, gpu_count)
    try:
        with ProcessPoolExecutor(worker_count, context, _initialize_worker, arguments) as executor:
            yield WorkerPool(executor, lambda: worker_count + 1)
    except BrokenExecutor:
        raise InputError(
            "a worker process died, perhaps out of memory; finished shards are kept, "
            "so run the command again, with fewer --workers"
        ) from None


@contextmanager
def _connect_to_cluster(address: str) -> Iterator[WorkerPool]:
    distributed = import_optional("distributed", "dask")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler responds at {address}; check --scheduler") from None

    def get_capacity() -> int:
        return 2 * sum(client.nthreads().values()) + 2

    with client:
        try:
            yield WorkerPool(client.get_executor(pure=False), get_capacity)
        except (distributed.KilledWorker, CancelledError, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # an error of the local disk
                raise
            raise InputError(
                f"the cluster failed ({type(error).__name__}); finished shards are kept, "
                "so run the command again"
            ) from None


def _initialize_worker(started_count: Any, gpu_count: int) -> None:
    """Assign GPUs round-robin, by the shared counter `started_count`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    tune_process()
    if gpu_count:
        with started_count.get_lock():
            os.environ[_DEVICE_VARIABLE] = f"cuda:{started_count.value % gpu_count}"
            started_count.value += 1


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
