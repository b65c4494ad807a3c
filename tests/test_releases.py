"""Files that releases 0.2.0 and 0.5.0 wrote still load, reproduce their outputs, and resume.

These tests use only the commands, the public Python API and `torch.load`, so they do not depend on
the layout of the internal modules.
"""

import json
import re
import shutil
from argparse import Namespace
from pathlib import Path

import forked
import pytest
import torch
from torch.testing import assert_close

from gcn_nmt import Annotator, RelationExtractor, Translator

TESTS = Path(__file__).parent
FORMAT2 = TESTS / "fixtures" / "format2"
RELEASE = TESTS / "fixtures" / "release_0_5_0"
DATA = RELEASE / "data"
MODELS = RELEASE / "models"

TRANSLATION = "translation"
RELATIONS = "relation_extraction"
ROLES = "semantic_role_labeling"
# Each entry maps a model's directory to its task and its data directory.
RESUMABLE_MODELS = {
    **{FORMAT2 / task: (task, FORMAT2 / task / "data") for task in (TRANSLATION, RELATIONS, ROLES)},
    MODELS / "gcn_birnn": (TRANSLATION, DATA / "translation"),
    MODELS / "gcn_transformer": (TRANSLATION, DATA / "translation"),
    MODELS / "graph_control": (TRANSLATION, DATA / "translation"),
    MODELS / "vectors": (RELATIONS, DATA / "relations"),
    MODELS / "pretrained": (RELATIONS, DATA / "relations"),
    MODELS / "folds": (RELATIONS, DATA / "folds" / "fold1"),
    MODELS / "gcn_srl": (ROLES, DATA / "roles"),
    MODELS / "annotator": ("annotation", DATA / "treebank"),
}
ALL_MODELS = RESUMABLE_MODELS | {MODELS / "exported": (TRANSLATION, DATA / "translation")}
GENERATING_MODELS = [model for model, (task, _) in ALL_MODELS.items() if task != "annotation"]


def format_test_id(model_directory):
    return model_directory.relative_to(TESTS / "fixtures").as_posix()


def find_checkpoint(model_directory):
    [checkpoint] = model_directory.glob("*.pt")
    return checkpoint


def load_checkpoint(path):
    torch.serialization.add_safe_globals([Namespace])  # fairseq stores the model's flags in one
    return torch.load(path, map_location="cpu", weights_only=True)


def get_update_count(state):
    return state["optimizer_history"][-1]["num_updates"]


def read_lines(path):
    return path.read_text(encoding="utf-8").splitlines()


def read_json(path):
    return json.loads(path.read_bytes())


def read_flags(directory):
    """Read `flags.txt`, and resolve the values of `--vectors` and `--pretrained` in `RELEASE`."""
    flags = (directory / "flags.txt").read_text(encoding="utf-8").split()
    for index, flag in enumerate(flags):
        if flag in ("--vectors", "--pretrained"):
            flags[index + 1] = str(RELEASE / flags[index + 1])
    return flags


def read_runs(workdir, variants):
    """Map each file in the run directories of `variants` to its contents."""
    return {path: path.read_bytes() for name in variants for path in workdir.glob(f"{name}/*/*")}


def parse_hypotheses(text):
    """Map the index of each `D-` line of `fairseq-generate` to its score and text."""
    rows = re.findall(r"^D-(\d+)\t(\S+)\t(.*)$", text, re.MULTILINE)
    return {index: (float(score), hypothesis) for index, score, hypothesis in rows}


@pytest.mark.parametrize("model_directory", GENERATING_MODELS, ids=format_test_id)
def test_generate_reproduces_stored_output(model_directory, run):
    task, data_directory = ALL_MODELS[model_directory]
    flags = ["--task", task, "--path", find_checkpoint(model_directory), "--precision=fp32"]
    actual = parse_hypotheses(run("fairseq-generate", data_directory, *flags).stdout)
    expected = parse_hypotheses((model_directory / "expected.tsv").read_text(encoding="utf-8"))
    assert len(actual) >= 5
    assert actual == {
        index: (pytest.approx(score, abs=1e-4), text) for index, (score, text) in expected.items()
    }


@pytest.mark.parametrize("name", ["gcn_birnn", "gcn_transformer", "graph_control", "exported"])
def test_translator_reproduces_stored_output(name):
    translator = Translator.load(find_checkpoint(MODELS / name), precision="fp32")
    actual = [tuple(best) for [best] in translator.nbest(read_lines(RELEASE / "sentences.txt"), 1)]
    expected = read_json(MODELS / name / "expected.json")
    assert actual == [(text, pytest.approx(score, abs=1e-4)) for text, score in expected]


@pytest.mark.parametrize("name", ["vectors", "pretrained", "folds"])
def test_relation_extractor_reproduces_stored_output(name):
    extractor = RelationExtractor.load(find_checkpoint(MODELS / name), precision="fp32")
    actual = [extractor(line).probabilities for line in read_lines(RELEASE / "relations.txt")]
    expected = read_json(MODELS / name / "expected.json")
    assert actual == [pytest.approx(probabilities, abs=1e-4) for probabilities in expected]


@pytest.mark.parametrize(("name", "flag"), [("annotator", "--parser"), ("gcn_srl", "--srl")])
def test_annotate_reproduces_stored_output(name, flag, gcn_nmt, tmp_path):
    output_path = tmp_path / "output.conllu"
    flags = [flag, find_checkpoint(MODELS / name), "--precision=fp32", "-o", output_path]
    gcn_nmt("annotate", RELEASE / "sentences.txt", *flags)
    assert read_lines(output_path) == read_lines(MODELS / name / "expected.conllu")


def test_annotator_reproduces_stored_graphs():
    annotator = Annotator.load(find_checkpoint(MODELS / "annotator"), precision="fp32")
    actual = [
        {name: [list(arc) for arc in arcs] for name, arcs in sentence.graphs.items()}
        for sentence in annotator.annotate(read_lines(RELEASE / "sentences.txt"))
    ]
    assert actual == read_json(MODELS / "annotator" / "expected.json")


def test_generate_rejects_stored_data_with_wrong_checksum(run, tmp_path):
    data_directory = shutil.copytree(DATA / "translation", tmp_path / "data")
    path = data_directory / "test.reference.txt"
    path.write_bytes(path.read_bytes().replace(b"e", b"a", 1))  # the size stays the same
    flags = ["--path", find_checkpoint(MODELS / "gcn_birnn")]
    assert path.name in run("fairseq-generate", data_directory, *flags, succeeds=False).stderr


@pytest.mark.parametrize("model_directory", RESUMABLE_MODELS, ids=format_test_id)
def test_train_resumes_stored_run(model_directory, run, tmp_path):
    _, data_directory = RESUMABLE_MODELS[model_directory]
    checkpoint = shutil.copy(model_directory / "checkpoint_last.pt", tmp_path)
    stored = load_checkpoint(checkpoint)
    # A checkpoint holds the running average of the weights, which changes every 4 updates.
    update_count = get_update_count(stored) + 4
    limits = [f"--max-update={update_count}", "--max-epoch=1000", "--patience=-1"]
    flags = [*read_flags(model_directory), *limits, "--save-dir", tmp_path]
    run("fairseq-train", data_directory, *flags)

    resumed = load_checkpoint(checkpoint)
    assert get_update_count(resumed) == update_count
    stored_weights = list(stored["model"].values())  # format 3 renames them, in the same order
    resumed_weights = list(resumed["model"].values())
    assert_close(resumed_weights, stored_weights, atol=0.1, rtol=0)
    unchanged_count = sum(map(torch.equal, stored_weights, resumed_weights))
    assert unchanged_count < len(stored_weights) / 2


@pytest.mark.parametrize(
    ("architecture", "data_name"),
    [
        ("gcn_birnn", "translation"),
        ("gcn_transformer", "translation"),
        ("annotator", "treebank"),
        ("c_aggcn", "relations"),
        ("gcn_srl", "roles"),
    ],
)
def test_train_reproduces_stored_losses(architecture, data_name, tmp_path):
    directory = RELEASE / "losses" / architecture
    output_path = tmp_path / "losses.txt"
    flags = [*read_flags(directory), "--user-dir", "fairseq_plugins", "--save-dir", tmp_path]
    command = [TESTS / "support" / "record_losses.py", output_path, DATA / data_name, *flags]
    result = forked.run(list(map(str, command)), TESTS.parent, timeout=300)
    assert result.returncode == 0, result.stderr.decode()[-1500:]

    expected = list(map(float, read_lines(directory / "expected.txt")))
    assert len(expected) == 20
    assert list(map(float, read_lines(output_path))) == pytest.approx(expected, rel=1e-5)


def test_study_reports_stored_scores_without_rerunning(gcn_nmt, tmp_path):
    workdir = shutil.copytree(RELEASE / "study" / "workdir", tmp_path / "study")
    variants = {
        "no-graph": "--graph-layers none",
        "graph": "",
        "random": "--graph-control random",
    }
    stored_runs = read_runs(workdir, variants)
    assert stored_runs
    flags = [f"--variant={name}={variant_flags}" for name, variant_flags in variants.items()]
    flags += [f"--flags={' '.join(read_flags(RELEASE / 'study'))}", "--seeds=1", "--format=json"]
    report = json.loads(gcn_nmt("study", DATA / "roles", "--workdir", workdir, *flags).out)

    assert read_runs(workdir, variants) == stored_runs
    actual = {row["system"]: row["scores"] for row in report["systems"]}
    for row in read_json(RELEASE / "study" / "expected.json")["systems"]:
        assert actual[row["system"]] == pytest.approx(row["scores"])
