"""`gcn-nmt extract` and `RelationExtractor`, with stored checkpoints."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import pytest

from gcn_nmt import InputError, RelationExtractor
from gcn_nmt.formats import markup
from gcn_nmt.pipelines import extractor as extractor_module

RELEASE = Path(__file__).parents[1] / "fixtures" / "release_0_5_0"
AGGCN_MODEL = RELEASE / "models" / "vectors" / "checkpoint_last.pt"
GCN_MODEL = RELEASE / "models" / "folds" / "checkpoint_last.pt"
LINES = (RELEASE / "relations.txt").read_text().splitlines()
STORED_PROBABILITIES = json.loads(AGGCN_MODEL.with_name("expected.json").read_text())
EXPECTED = [pytest.approx(probabilities, abs=1e-4) for probabilities in STORED_PROBABILITIES]
EXTRACT = ["extract", "--path", AGGCN_MODEL, "--precision", "fp32"]
LONG_LINE = "<e1>Ana</e1> sees <e2>Bo</e2>" + " today" * 2998


@pytest.fixture(scope="module")
def extractor():
    return RelationExtractor.load(AGGCN_MODEL, precision="fp32")


def parse_probabilities(json_lines):
    return [json.loads(line)["probabilities"] for line in json_lines.splitlines()]


def test_extractor_returns_a_list_for_a_list_and_survives_pickling(extractor):
    assert [extraction.probabilities for extraction in extractor(LINES)] == EXPECTED
    assert pickle.loads(pickle.dumps(extractor))(LINES[0]).probabilities == EXPECTED[0]


@pytest.mark.parametrize(
    ("invalid_line", "message"),
    [("<e1>Ana</e1> waits.", "e2"), (LONG_LINE, "3,001 words, and the limit is 3,000")],
    ids=["missing entity", "too long"],
)
def test_extract_writes_the_results_before_an_invalid_line(
    gcn_nmt, tmp_path, invalid_line, message
):
    input_path = tmp_path / "input.txt"
    input_path.write_text("\n".join([*LINES * 3, invalid_line, *LINES]))
    captured = gcn_nmt(*EXTRACT, input_path, succeeds=False)
    assert parse_probabilities(captured.out) == EXPECTED * 3
    assert f":{3 * len(LINES) + 1}: " in captured.err
    assert message in captured.err

    output_path = tmp_path / "out.jsonl"
    output_path.write_text("earlier")
    stderr = gcn_nmt(*EXTRACT, input_path, "-o", output_path, succeeds=False).err
    assert output_path.read_text() == "earlier"
    assert "out.partial1.jsonl" in stderr
    assert (tmp_path / "out.partial1.jsonl").read_text() == captured.out


def test_extractor_yields_the_results_before_an_invalid_example(extractor):
    extractions = extractor.extract([LINES[0], "no entities", LINES[1]])
    assert next(extractions).probabilities == EXPECTED[0]
    with pytest.raises(InputError, match="input:2: "):
        next(extractions)


def test_extractor_runs_each_long_example_alone(monkeypatch):
    group_sizes = []
    run_batched = extractor_module.run_batched

    def record_group_size(predict, examples, *arguments):
        group_sizes.append(len(examples))
        return run_batched(predict, examples, *arguments)

    monkeypatch.setattr(extractor_module, "run_batched", record_group_size)
    monkeypatch.setattr(extractor_module, "_MAX_CONCURRENT_WORDS", 7)
    short_line = "<e1>Ana</e1> sees <e2>Bo</e2>."
    lines = [short_line, short_line, LINES[0], LINES[0], short_line]
    extractions = RelationExtractor.load(AGGCN_MODEL, precision="fp32")(lines)
    assert group_sizes == [2, 1, 1, 1]
    assert [extraction.id for extraction in extractions] == ["1", "2", "3", "4", "5"]
    assert extractions[3].probabilities == EXPECTED[0]


def test_extractor_without_attention_has_the_general_word_limit():
    assert RelationExtractor.load(GCN_MODEL).max_words == 10_000


def test_extractor_that_ignores_labels_only_warns_of_unknown_ones(annotator, caplog):
    instance = markup.parse(LINES[0])
    sentence = annotator(instance.sentence)
    tree = tuple(arc._replace(label=arc.label.upper()) for arc in sentence.graphs["syn"])
    relabeled_instance = replace(instance, sentence=replace(sentence, graphs={"syn": tree}))
    extractor = RelationExtractor.load(AGGCN_MODEL, precision="fp32")
    for _ in range(2):
        assert extractor(relabeled_instance).probabilities == EXPECTED[0]
    [warning] = caplog.messages
    assert "(100%)" in warning
