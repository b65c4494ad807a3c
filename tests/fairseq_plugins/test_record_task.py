import json
import re
import shutil
from pathlib import Path

import pytest
from fairseq_cli import generate

from gcn_nmt.errors import InputError

RELEASE = Path(__file__).parents[1] / "fixtures" / "release_0_5_0"


def copy_with_other_labels(source_directory, destination):
    """Copy a data directory, with the dependency labels of its test split in upper case."""
    shutil.copytree(source_directory, destination)
    path = destination / "test.jsonl"
    records = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
    for record in records:
        for arc in record["graphs"]["syn"]:
            arc[2] = arc[2].upper()
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    manifest = json.loads((destination / "manifest.json").read_text())
    del manifest["files"][path.name]
    del manifest["checksums"][path.name]
    (destination / "manifest.json").write_text(json.dumps(manifest))
    return destination


def test_unknown_arc_labels_are_refused_by_model_that_reads_them(parse_flags, run, tmp_path):
    data = copy_with_other_labels(RELEASE / "data" / "roles", tmp_path / "data")
    path = RELEASE / "models" / "gcn_srl" / "checkpoint_last.pt"
    flags = ["--task", "semantic_role_labeling", "--path", path]
    expected = r"\(100%\) of the graph 'syn' in the test split of .* the training data lacks"
    with pytest.raises(InputError, match=expected):
        generate.main(parse_flags(*flags, data=data, command="generate"))
    error = run("fairseq-validate", data, *flags, "--valid-subset", "test", succeeds=False).stderr
    assert re.search(expected, error)


def test_unknown_arc_labels_are_reported_by_model_that_ignores_them(parse_flags, tmp_path, caplog):
    original_data = RELEASE / "data" / "relations"
    path = RELEASE / "models" / "vectors" / "checkpoint_last.pt"
    flags = ["--task", "relation_extraction", "--path", path]
    generate.main(parse_flags(*flags, data=original_data, command="generate"))
    assert "the training data lacks" not in caplog.text
    data = copy_with_other_labels(original_data, tmp_path / "data")
    generate.main(parse_flags(*flags, data=data, command="generate"))
    assert "the training data lacks" in caplog.text


def test_nbest_is_refused_by_task_with_one_answer(parse_flags):
    path = RELEASE / "models" / "gcn_srl" / "checkpoint_last.pt"
    flags = ["--task", "semantic_role_labeling", "--path", path, "--nbest", 2]
    args = parse_flags(*flags, data=RELEASE / "data" / "roles", command="generate")
    with pytest.raises(InputError, match=r"--nbest is 2, and .* predicts one answer"):
        generate.main(args)
