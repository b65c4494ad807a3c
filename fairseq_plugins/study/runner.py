"""The schedule of a study's runs, and their comparison."""

import logging
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import chain
from pathlib import Path
from threading import Event

import torch

from fairseq_plugins.study.processes import ChildProcesses, exit_on_sigterm
from fairseq_plugins.study.runs import StudyRun
from fairseq_plugins.study.sources import read_translation_sources
from fairseq_plugins.study.variants import Variant, get_study_task
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.io.atomic_write import write_atomically
from gcn_nmt.io.locks import lock_directory
from gcn_nmt.reports.comparison_page import render_comparison_page
from gcn_nmt.reports.study import StudyComparison
from gcn_nmt.reports.training_records import read_training_record

logger = logging.getLogger(__name__)


def run_study(
    data: Path,
    work_directory: Path,
    variants: Mapping[str, Sequence[str]],
    seed_count: int,
    split: str = "test",
    job_count: int = 1,
) -> StudyComparison:
    """Train and decode each variant with each seed, compare them, and write `report.html`.

    Finished runs are skipped, and unfinished runs are resumed.

    Args:
        data: The data directory.
        work_directory: The directory for the runs and the report.
        variants: The flags of `fairseq-train` by the name of the variant, the baseline first.
        seed_count: The number of runs of each variant.
        split: The split on which the variants are compared.
        job_count: The number of concurrent runs.
    """
    dataset = DatasetDirectory.open(data)
    is_translation = bool(dataset.schema.languages)
    gold = Path(
        f"{dataset.get_split_prefix(split)}.{'reference.txt' if is_translation else 'jsonl'}"
    )
    if len(variants) < 2:
        raise InputError(f"a study has {len(variants)} variants; specify --variant twice or more")
    for flag, count in (("--seeds", seed_count), ("--jobs", job_count)):
        if count < 1:
            raise InputError(f"{flag} is {count}; expected at least 1")
    with lock_directory(work_directory, "--workdir"):
        runs = {}
        for name, flags in variants.items():
            variant = Variant.register(name, flags, dataset, work_directory)
            runs[name] = [
                StudyRun(variant, seed, dataset, split) for seed in range(1, seed_count + 1)
            ]
        runs_by_seed = zip(*runs.values(), strict=True)
        _execute_runs(list(chain.from_iterable(runs_by_seed)), job_count)
        sources = list(read_translation_sources(dataset, split)) if is_translation else None
        comparison = _compare_runs(runs, get_study_task(dataset).command_name, gold, sources)
        with write_atomically(work_directory / "report.html") as temporary_path:
            temporary_path.write_text(render_comparison_page(comparison), encoding="utf-8")
    return comparison


def _execute_runs(runs: Sequence[StudyRun], job_count: int) -> None:
    """Execute `runs` in order. After a failure, those in progress finish and no other starts."""
    thread_count = max(torch.get_num_threads() // job_count, 1)
    processes = ChildProcesses(os.environ | {"OMP_NUM_THREADS": str(thread_count)})
    is_stopping = Event()

    def execute_run(run: StudyRun) -> None:
        if is_stopping.is_set():
            return
        try:
            run.write_missing_outputs(processes)
        except BaseException:
            is_stopping.set()
            raise

    with exit_on_sigterm(), ThreadPoolExecutor(job_count) as pool:
        try:
            futures = [pool.submit(execute_run, run) for run in runs]
            wait(futures)
        finally:
            is_stopping.set()
            processes.terminate_all()
    for future in futures:
        future.result()


def _compare_runs(
    runs: Mapping[str, Sequence[StudyRun]], task: str, gold: Path, sources: list[Sentence] | None
) -> StudyComparison:
    outputs = {}
    swapped_outputs = {}
    training_records = {}
    baselines = []
    for name, variant_runs in runs.items():
        variant = variant_runs[0].variant
        outputs[name] = [run.output_path for run in variant_runs]
        training_records[name] = [read_training_record(run.directory) for run in variant_runs]
        swapped_paths = [run.swapped_output_path for run in variant_runs]
        if variant.is_baseline:
            baselines.append(name)
        elif all(path.exists() for path in swapped_paths):
            swapped_outputs[name] = swapped_paths
        elif variant.swap_overrides:
            logger.warning(
                f"{variant.directory} lacks the checkpoint_best.pt of a run, "
                "so the report omits its score on swapped graphs"
            )
    comparison = StudyComparison.from_study_paths(
        task, gold, outputs, baselines, swapped_outputs, sources
    )
    return replace(comparison, training_records=training_records)
