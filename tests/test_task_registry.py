"""A task from another distribution works with every command, and changes no file of ours."""

import json
import os
import random
from pathlib import Path

SUPPORT = Path(__file__).parent / "support"


def write_records(path, count):
    """Write sentences whose label is the head of their last word, which only the graph shows."""
    rng = random.Random(count)
    with path.open("w", encoding="utf-8") as file:
        for _ in range(count):
            words = [*rng.sample("abcd", 4), "?"]
            head = rng.randrange(4)
            record = {"words": words, "graphs": {"syn": [[head, 4, "dep"]]}, "label": words[head]}
            print(json.dumps(record), file=file)
    return path


def install_toy_task(site_directory):
    """Write the metadata that pip would, and return an environment in which it is visible."""
    metadata_directory = site_directory / "toy_task-1.0.dist-info"
    metadata_directory.mkdir(parents=True)
    (metadata_directory / "METADATA").write_text("Name: toy-task\nVersion: 1.0\n")
    (metadata_directory / "entry_points.txt").write_text("[gcn_nmt.tasks]\ntoy = toy_task:SPEC\n")
    paths = [str(site_directory), str(SUPPORT), str(SUPPORT.parents[1])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


def test_installed_task_prepares_trains_scores_and_compares(run, tmp_path):
    environment = install_toy_task(tmp_path / "site")

    def run_command(*arguments):
        return run("gcn-nmt", *arguments, env=environment).stdout

    data_directory = tmp_path / "data"
    sizes = {"train": 300, "valid": 30, "test": 60}
    flags = [f"--{split}={write_records(tmp_path / split, size)}" for split, size in sizes.items()]
    run_command("prepare", "toy", *flags, "--destdir", data_directory)
    variants = ["--variant=no-graph=--graph-layers none", "--variant=graph"]
    study_flags = ["--workdir", tmp_path / "study", "--seeds=1", "--format=json"]
    study = json.loads(run_command("study", data_directory, *variants, *study_flags))
    baseline_row, graph_row = study["systems"]
    assert baseline_row["mean"] < 50
    assert graph_row["mean"] == 100

    gold = ["--gold", data_directory / "test.jsonl"]
    baseline_output, graph_output = (
        tmp_path / "study" / name / "seed1" / "test.out" for name in ("no-graph", "graph")
    )
    assert "score 100.00" in graph_output.read_text(encoding="utf-8")
    assert "100.00" in run_command("score", "toy", *gold, "--pred", graph_output)
    systems = ["--system", "no-graph", baseline_output, "--system", "graph", graph_output]
    comparison = json.loads(run_command("compare", "toy", *gold, *systems, "--format=json"))
    assert comparison["systems"][1]["p"] < 0.01
