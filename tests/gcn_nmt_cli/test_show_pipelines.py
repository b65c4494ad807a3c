"""`gcn-nmt show --path` runs the pipeline that the checkpoint's task declares."""

import gzip
from dataclasses import replace
from pathlib import Path

import pytest

from gcn_nmt import Annotator, RelationExtractor
from gcn_nmt.checkpoints import checkpoint
from gcn_nmt.pipelines.base import Pipeline
from gcn_nmt.pipelines.roles import RolePipeline
from gcn_nmt.tasks import registry, translation

MODELS = Path(__file__).parents[1] / "fixtures" / "release_0_5_0" / "models"
LINE = "The goat hears the bird."


class ExternalPipeline(Pipeline):
    """Stands for the pipeline of another distribution's task."""

    def inspect(self, line):
        return super().inspect(line)._replace(output="external output")


def get_checkpoint_path(model_name):
    return MODELS / model_name / "checkpoint_last.pt"


@pytest.mark.parametrize(
    ("model_name", "line", "expected"),
    [
        ("gcn_birnn", LINE, "Decoder"),
        ("vectors", "The <e1>goat</e1> hears the <e2>bird</e2>.", "animate: goat, bird"),
        ("gcn_srl", LINE, "layer 1: "),
    ],
)
def test_show_reads_a_checkpoint_once(gcn_nmt, piped, monkeypatch, model_name, line, expected):
    read_paths = []
    read_state = checkpoint.read_state

    def record_read(path):
        read_paths.append(path)
        return read_state(path)

    monkeypatch.setattr(checkpoint, "read_state", record_read)
    path = get_checkpoint_path(model_name)
    assert expected in gcn_nmt("show", piped(line), "--path", path).out
    assert read_paths.count(path) == 1


def test_show_uses_the_pipeline_in_the_task_spec(gcn_nmt, piped, monkeypatch):
    spec = replace(translation.SPEC, pipeline=f"{__name__}:ExternalPipeline")
    monkeypatch.setattr(registry, "BUILTIN_TASKS", (spec, *registry.BUILTIN_TASKS))
    page = gcn_nmt("show", piped(LINE), "--path", get_checkpoint_path("gcn_birnn")).out
    assert "external output" in page
    assert "layer 1: " in page


@pytest.mark.parametrize(
    ("model_name", "flags", "message"),
    [
        ("annotator", [], "has no pipeline"),
        ("gcn_srl", ["--srl=builtin"], "remove --srl"),
        ("vectors", ["--pretokenized"], "remove --source-format and --pretokenized"),
        ("gcn_birnn", ["--line=0"], "--line is 0"),
    ],
)
def test_show_refuses_flags_that_do_not_apply(gcn_nmt, piped, model_name, flags, message):
    path = get_checkpoint_path(model_name)
    assert message in gcn_nmt("show", piped(LINE), "--path", path, *flags, succeeds=False).err


def test_show_writes_compressed_svg_by_name(gcn_nmt, piped, tmp_path):
    output_path = tmp_path / "goat.svg.gz"
    gcn_nmt("show", piped(LINE), "-o", output_path)
    assert gzip.decompress(output_path.read_bytes()).startswith(b"<svg")


def test_role_pipeline_predicts_the_roles_of_the_annotator():
    path = get_checkpoint_path("gcn_srl")
    expected = Annotator.load(srl=path, precision="fp32")(LINE)
    pipeline = RolePipeline.load(path, precision="fp32")
    assert expected.frames
    assert pipeline.inspect(LINE).sentence == expected
    assert pipeline.inspect(expected.with_frames([])).sentence == expected
    assert pipeline.inspect("").gates == ()


def test_show_draws_the_entities_and_the_probability_of_a_relation(gcn_nmt, piped):
    line = "The <e1>goat</e1> hears the <e2>bird</e2>."
    path = get_checkpoint_path("vectors")
    extraction = RelationExtractor.load(path)(line)
    svg = gcn_nmt("show", piped(line), "--path", path, "--format=svg").out
    probability = extraction.probabilities[extraction.relation]
    assert f"{extraction.relation}: goat, bird (probability {probability:.2f})" in svg
    assert ">e1</text>" in svg
    assert ">e2</text>" in svg
