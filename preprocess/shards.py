"""Annotation in cached shards, so that no text is parsed twice.

A shard has fixed boundaries and runs on one thread, which fixes its batches. So the result does
not depend on the number of workers, or on where they run.
"""

import gzip
import hashlib
import json
import os
import re
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import batched, chain
from pathlib import Path
from uuid import uuid4

import torch

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.annotate.resolver import InputKind
from gcn_nmt.errors import InputError
from gcn_nmt.formats import jsonl
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.io.atomic_write import write_atomically
from preprocess.progress import Progress
from preprocess.workers import WorkerPool, Workers, get_worker_device

LINES_PER_SHARD = 1000
_CACHE_VERSION = 3  # increment it when the output of an unchanged model changes
_SHARD_NAME = re.compile(r"[0-9a-f]{64}(?:\.v(\d+))?\.jsonl\.gz")  # 0.5.0 wrote no version
_OBSOLETE_SHARD_TTL_SECONDS = 7 * 24 * 3600  # an earlier release may be reading younger ones
_worker_state = threading.local()  # a worker's latest job, and the annotator for it


@dataclass(frozen=True)
class Shard:
    """A gzipped JSON Lines file of annotated sentences, named by a hash of its input."""

    path: Path
    sentence_count: int

    def read(self, step: int = 1) -> Iterator[Sentence]:
        """Yield one sentence in `step`, without decoding the others."""
        try:
            lines = gzip.decompress(self.path.read_bytes()).splitlines()
        except (EOFError, OSError, zlib.error):
            lines = []
        if len(lines) != self.sentence_count:
            self.path.unlink(missing_ok=True)
            raise InputError(f"{self.path} was damaged and is removed; run the command again")
        return (jsonl.from_record(json.loads(line)) for line in lines[::step])

    def write(self, content: bytes) -> None:
        """Store `content` atomically, even if another process writes the same shard."""
        unique_suffix = f".{uuid4().hex}"
        with (
            write_atomically(self.path, unique_suffix) as temporary_path,
            temporary_path.open("wb") as file,
        ):
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


@dataclass(frozen=True)
class _AnnotationJob:
    """The arguments that rebuild an `Annotator` in a worker, and its expected `fingerprint`."""

    config: AnnotatorConfig
    training_fingerprint: Mapping[str, str] | None
    input_kind: InputKind
    fingerprint: Mapping[str, str]


def annotate_in_shards(
    texts: Sequence[Iterable[Line]],
    annotator: Annotator,
    cache_directory: Path,
    workers: Workers,
    progress: Progress,
) -> list[list[Shard]]:
    """Annotate what is not yet cached, and return the shards of each text.

    Args:
        texts: The lines of each text. Each is iterated twice.
        annotator: Each worker builds a copy of it.
        cache_directory: Where the shards are stored.
        workers: Where the annotator runs.
        progress: Reports the annotated sentences.
    """
    cache_directory.mkdir(mode=0o700, parents=True, exist_ok=True)  # shards contain the user's text
    _remove_obsolete_shards(cache_directory)
    job = _AnnotationJob(
        annotator.config,
        annotator.training_fingerprint,
        annotator.input_kind,
        annotator.fingerprint,
    )
    shard_lists = []
    for lines in texts:
        shard_lists.append([shard for shard, _ in _split_into_shards(lines, job, cache_directory)])
    missing = {shard for shard in chain.from_iterable(shard_lists) if not shard.path.exists()}
    if not missing:
        return shard_lists

    sentence_count = sum(shard.sentence_count for shard in missing)
    inputs = chain.from_iterable(_split_into_shards(lines, job, cache_directory) for lines in texts)
    with workers.start_pool(sentence_count // LINES_PER_SHARD + 1, job.config.device) as pool:
        finished_shards = _annotate_missing_shards(pool, job, inputs, missing)
        ticks = chain.from_iterable(range(shard.sentence_count) for shard in finished_shards)
        for _ in progress(ticks, "annotate", sentence_count):
            pass
    return shard_lists


def _remove_obsolete_shards(cache_directory: Path) -> None:
    """Delete the shards of earlier cache versions that were not written recently."""
    expiry_time = time.time() - _OBSOLETE_SHARD_TTL_SECONDS
    for path in cache_directory.iterdir():
        name = _SHARD_NAME.fullmatch(path.name)
        if name and int(name[1] or 0) < _CACHE_VERSION:
            with suppress(OSError):  # another process has deleted it, or the cache is read-only
                if path.stat().st_mtime < expiry_time:
                    path.unlink()


def _split_into_shards(
    lines: Iterable[Line], job: _AnnotationJob, cache_directory: Path
) -> Iterator[tuple[Shard, bytes]]:
    """Yield each shard of `lines`, with its input as JSON."""
    settings = [_CACHE_VERSION, job.fingerprint, job.config.precision]
    key_prefix = json.dumps(settings, sort_keys=True).encode()
    for batch in batched(lines, LINES_PER_SHARD):
        records = [line if isinstance(line, str) else jsonl.to_record(line) for line in batch]
        shard_input = json.dumps(records).encode()
        key = hashlib.sha256(key_prefix + shard_input).hexdigest()
        path = cache_directory / f"{key}.v{_CACHE_VERSION}.jsonl.gz"
        yield Shard(path, len(batch)), shard_input


def _annotate_missing_shards(
    pool: WorkerPool,
    job: _AnnotationJob,
    inputs: Iterable[tuple[Shard, bytes]],
    missing: set[Shard],
) -> Iterator[Shard]:
    """Annotate, store and yield each `missing` shard. Only a few are in memory at a time."""
    running: dict[Future[bytes], Shard] = {}
    try:
        for shard, shard_input in inputs:
            if shard in missing:
                missing.remove(shard)
                running[pool.executor.submit(_annotate_shard, job, shard_input)] = shard
            while len(running) >= pool.get_capacity():
                yield from _store_completed_shards(running)
        while running:
            yield from _store_completed_shards(running)
    finally:
        for future in running:
            future.cancel()


def _store_completed_shards(running: dict[Future[bytes], Shard]) -> Iterator[Shard]:
    """Wait for some of `running`, remove them, and store every result before raising an error."""
    completed = wait(running, return_when=FIRST_COMPLETED).done
    for future in sorted(completed, key=lambda future: future.exception() is not None):
        shard = running.pop(future)
        shard.write(future.result())
        yield shard


def _annotate_shard(job: _AnnotationJob, shard_input: bytes) -> bytes:
    """Return a shard's content. This runs in a worker, which needs only the annotator's files."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        lines = []
        for record in json.loads(shard_input):
            lines.append(record if isinstance(record, str) else jsonl.from_record(record))
        sentences = _get_worker_annotator(job).annotate(lines)
        content = "".join(json.dumps(jsonl.to_record(sentence)) + "\n" for sentence in sentences)
        return gzip.compress(content.encode(), compresslevel=4, mtime=0)
    finally:
        torch.set_num_threads(thread_count)


def _get_worker_annotator(job: _AnnotationJob) -> Annotator:
    """Return the annotator for `job`, which is loaded once per worker."""
    if getattr(_worker_state, "job", None) != job:
        config = replace(job.config, device=get_worker_device(job.config.device))
        annotator = Annotator(config, job.training_fingerprint, job.input_kind)
        if annotator.fingerprint != job.fingerprint:
            raise InputError("a worker has other annotator files; install the same everywhere")
        _worker_state.job = job
        _worker_state.annotator = annotator
    return _worker_state.annotator
