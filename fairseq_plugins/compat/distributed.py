"""fairseq starts several ranks only on GPUs, misreads `torchrun`, and does not lock `--save-dir`.

It divides by the number of GPUs, passes torch's wrapper a GPU index, and with one GPU per node
ignores the launcher, so that each node would train alone.
"""

import multiprocessing
import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from typing import Any

import torch
from fairseq.distributed import utils as distributed_utils
from fairseq.models import distributed_fairseq_model
from torch import nn
from torch.multiprocessing.spawn import ProcessException
from torch.nn.parallel import DistributedDataParallel

from fairseq_plugins.compat.process import configure_command_process
from gcn_nmt.data.directory import MANIFEST_FILE_NAME, lock_manifest
from gcn_nmt.errors import InputError
from gcn_nmt.io.locks import lock_directory

_LAUNCHER_VARIABLES = ("WORLD_SIZE", "RANK", "LOCAL_RANK")

type Main = Callable[..., None]


def patch_call_main() -> None:
    """Run a command's `main` under any launcher, and raise a spawned rank's error in its parent."""
    original_call_main = distributed_utils.call_main

    def call_main(cfg: Any, main: Main, **kwargs: Any) -> None:
        ranks = cfg.distributed_training
        if cfg.common.cpu or not torch.cuda.is_available():
            ranks.distributed_backend = "gloo"
        _read_launcher_environment(ranks)
        is_distributed = ranks.distributed_world_size > 1 or ranks.distributed_init_method
        if ranks.distributed_no_spawn or not is_distributed:
            original_call_main(cfg, partial(_run_rank, main), **kwargs)
            return
        errors = multiprocessing.get_context("spawn").SimpleQueue()
        try:
            original_call_main(cfg, partial(_run_spawned_rank, errors, main), **kwargs)
        except ProcessException:
            if errors.empty():
                raise
            raise errors.get() from None

    distributed_utils.call_main = call_main


def patch_distributed_wrapper() -> None:
    """Pass no device index to `DistributedDataParallel` for a model on the CPU."""

    def wrap_module(
        module: nn.Module, device_ids: Any, output_device: Any, **options: Any
    ) -> nn.Module:
        if not next(module.parameters()).is_cpu:
            options["device_ids"] = device_ids
            options["output_device"] = output_device
        return DistributedDataParallel(module, **options)

    distributed_fairseq_model.DistributedDataParallel = wrap_module


def _read_launcher_environment(ranks: Any) -> None:
    """Update the distributed config `ranks` from the variables that `torchrun` sets, if any."""
    has_launcher = all(name in os.environ for name in _LAUNCHER_VARIABLES)
    if not has_launcher or ranks.distributed_init_method is not None:
        return
    ranks.distributed_world_size = int(os.environ["WORLD_SIZE"])
    ranks.distributed_rank = int(os.environ["RANK"])
    if ranks.distributed_world_size > 1:
        ranks.distributed_init_method = "env://"
        ranks.distributed_no_spawn = True
        ranks.device_id = int(os.environ["LOCAL_RANK"])


def _run_rank(main: Main, cfg: Any, **kwargs: Any) -> None:
    """Run `main`. A training run locks its data against `prepare`, and rank 0 `--save-dir`."""
    is_training = cfg.model is not None
    with ExitStack() as locks:
        data_path = Path(getattr(cfg.task, "data", None) or ".")
        if is_training and (data_path / MANIFEST_FILE_NAME).is_file():
            locks.enter_context(lock_manifest(data_path))
        is_master = distributed_utils.is_master(cfg.distributed_training)
        if is_training and is_master and not cfg.checkpoint.no_save:
            locks.enter_context(lock_directory(Path(cfg.checkpoint.save_dir), "--save-dir"))
        main(cfg, **kwargs)


def _run_spawned_rank(
    errors: "SimpleQueue[Exception]", main: Main, cfg: Any, **kwargs: Any
) -> None:
    """Run `main` in a child process, and put an error that the user can correct in `errors`."""
    configure_command_process()
    try:
        _run_rank(main, cfg, **kwargs)
    except (InputError, OSError) as error:
        errors.put(error)
        raise
