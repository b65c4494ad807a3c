"""However the shards run, and whenever a run is killed, the data directory is the same."""

import os
import shutil
import stat
import subprocess
import time

import psutil
import pytest
from distributed import Client, LocalCluster

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt_cli.main import main
from preprocess.shards import LINES_PER_SHARD

SHARD_COUNT = 5
TIMEOUT_SECONDS = 200


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A corpus of `SHARD_COUNT` shards, whose lines are mostly blank so that it is quick."""
    directory = tmp_path_factory.mktemp("text")
    for language, template in {"en": "Count {}", "de": "Zähle {}", "cs": "{} kusů"}.items():
        indices = range(SHARD_COUNT * LINES_PER_SHARD)
        lines = [template.format(index) if index % 5 == 0 else "" for index in indices]
        (directory / f"text.{language}").write_text("\n".join(lines) + "x")
    return directory / "text"


def build_arguments(prefix, work_directory, *flags):
    arguments = ["prepare", "translation", "-s=en", "-t=de"]
    arguments += [f"--trainpref={prefix}", f"--validpref={prefix}"]
    arguments += [f"--destdir={work_directory / 'data'}", f"--cache-dir={work_directory / 'cache'}"]
    return [*arguments, *map(str, flags)]


def get_shard_mtimes(work_directory):
    return {path.name: path.stat().st_mtime_ns for path in work_directory.glob("cache/shards/*.gz")}


def wait_for_first_shard(work_directory, process):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not get_shard_mtimes(work_directory):
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def reference_directory(prefix, tmp_path_factory):
    """The `data` and `cache` of an uninterrupted run with one worker."""
    work_directory = tmp_path_factory.mktemp("reference")
    assert main(build_arguments(prefix, work_directory, "--workers=1")) == 0
    return work_directory


@pytest.fixture
def cached_directory(reference_directory, tmp_path):
    shutil.copytree(reference_directory / "cache", tmp_path / "cache")
    return tmp_path


def test_killed_run_leaves_no_worker_and_resumes(
    prefix, reference_directory, gcn_nmt, read_files, tmp_path
):
    process = subprocess.Popen(["gcn-nmt", *build_arguments(prefix, tmp_path, "--workers=2")])
    wait_for_first_shard(tmp_path, process)
    workers = psutil.Process(process.pid).children()
    process.kill()
    process.wait()
    _, remaining_workers = psutil.wait_procs(workers, timeout=1)
    assert len(workers) >= 2
    finished_shards = get_shard_mtimes(tmp_path)
    assert len(finished_shards) < SHARD_COUNT

    gcn_nmt(*build_arguments(prefix, tmp_path, "--workers=1"))
    assert finished_shards.items() < get_shard_mtimes(tmp_path).items()
    assert read_files(tmp_path / "data") == read_files(reference_directory / "data")
    for worker in remaining_workers:
        assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


def test_cluster_tolerates_lost_worker(prefix, reference_directory, read_files, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        arguments = build_arguments(prefix, tmp_path, "--scheduler", cluster.scheduler_address)
        process = subprocess.Popen(["gcn-nmt", *arguments])
        wait_for_first_shard(tmp_path, process)
        busy_address = next(address for address, tasks in client.processing().items() if tasks)
        worker_pids = {worker.worker_address: worker.pid for worker in cluster.workers.values()}
        psutil.Process(worker_pids[busy_address]).kill()
        assert process.wait(TIMEOUT_SECONDS) == 0
    assert read_files(tmp_path / "data") == read_files(reference_directory / "data")


def test_cache_depends_on_annotator_but_not_on_target(prefix, cached_directory, gcn_nmt):
    expected = get_shard_mtimes(cached_directory)
    gcn_nmt(*build_arguments(prefix, cached_directory, "-t=cs", "--vocab-size=300"))
    assert get_shard_mtimes(cached_directory) == expected
    gcn_nmt(*build_arguments(prefix, cached_directory, "--srl=none", "--workers=1"))
    assert len(get_shard_mtimes(cached_directory)) == 2 * SHARD_COUNT
    assert list(DatasetDirectory.open(cached_directory / "data").schema.graphs) == ["syn"]


def test_damaged_shard_is_recomputed(
    prefix, reference_directory, cached_directory, read_files, capsys
):
    shard = next(cached_directory.glob("cache/shards/*"))
    shard.write_bytes(shard.read_bytes()[:100])
    arguments = build_arguments(prefix, cached_directory)
    assert main(arguments) == 1
    assert "run the command again" in capsys.readouterr().err
    assert main(arguments) == 0
    assert read_files(cached_directory / "data") == read_files(reference_directory / "data")


def test_cache_drops_only_old_shards_of_earlier_versions(prefix, cached_directory, gcn_nmt):
    directory = cached_directory / "cache" / "shards"
    key = "a" * 64
    for name in ("notes.jsonl.gz", f"{key}.v999.jsonl.gz"):
        (directory / name).touch()
    recent_shard = directory / f"{'b' * 64}.jsonl.gz"
    expected = {*directory.iterdir(), recent_shard}
    for name in (f"{key}.jsonl.gz", f"{key}.v1.jsonl.gz"):
        (directory / name).touch()
    for path in directory.iterdir():
        os.utime(path, (0, 0))
    recent_shard.touch()
    gcn_nmt(*build_arguments(prefix, cached_directory))
    assert set(directory.iterdir()) == expected


def test_cache_is_readable_only_by_owner(reference_directory):
    mode = (reference_directory / "cache" / "shards").stat().st_mode
    assert stat.S_IMODE(mode) == 0o700
