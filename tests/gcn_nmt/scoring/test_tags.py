"""`score tags` and `compare tags`."""

import json
import random

import pytest

from gcn_nmt.scoring.tags import score_tags

GOLD = "Ada\tB-PER\nByron\tI-PER\nleft\tO\nRome\tB-LOC\n.\tO\n\nBo\tB-PER\nstayed\tO\n"
TEXT = "Ada Byron left Rome. Bo stayed"
# One span is correct, one has the wrong end, and one is missing.
PREDICTIONS = {
    "columns": GOLD.replace("I-PER", "O").replace("Bo\tB-PER", "Bo\tO"),
    "generated": "D-1\t-0.1\tO O\nD-0\t-0.1\tB-PER O O B-LOC O\n",
    "offsets": json.dumps({"text": TEXT, "spans": [[0, 3, "PER"], [15, 19, "LOC"]]}),
}


def list_conlleval_chunks(tags):
    """Apply conlleval's rules for the start and the end of a chunk to each pair of tags."""
    chunks = set()
    start = None
    previous_prefix, previous_type = "O", ""
    for index, tag in enumerate([*tags, "O"]):
        prefix, _, chunk_type = tag.partition("-")
        is_boundary = previous_prefix in "OES" or prefix in "OBS" or chunk_type != previous_type
        if is_boundary and previous_prefix != "O":
            chunks.add((start, index, previous_type))
        if is_boundary:
            start = index
        previous_prefix, previous_type = prefix, chunk_type
    return chunks


@pytest.fixture
def gold_path(tmp_path):
    path = tmp_path / "gold.conll"
    path.write_text(GOLD)
    return path


def test_counts_equal_conlleval_on_random_tags(tmp_path):
    rng = random.Random(0)
    choices = ["O", "O", "B-X", "I-X", "E-X", "S-X", "B-Y", "I-Y"]
    gold_tags = rng.choices(choices, k=2000)
    predicted_tags = [tag if rng.random() < 0.7 else rng.choice(choices) for tag in gold_tags]
    (tmp_path / "gold").write_text("".join(f"w {tag}\n" for tag in gold_tags))
    (tmp_path / "pred").write_text("".join(f"w {tag}\n" for tag in predicted_tags))
    gold = list_conlleval_chunks(gold_tags)
    predicted = list_conlleval_chunks(predicted_tags)
    overall, _ = score_tags(tmp_path / "gold", tmp_path / "pred")
    assert overall == (len(gold & predicted), len(gold), len(predicted))


@pytest.mark.parametrize("name", PREDICTIONS)
def test_score_is_the_same_for_each_format(name, gcn_nmt, gold_path, tmp_path):
    path = tmp_path / name
    path.write_text(PREDICTIONS[name])
    stdout = gcn_nmt("score", "tags", "--gold", gold_path, "--pred", path, "--json").out
    scores = json.loads(stdout)
    assert (scores["precision"], scores["f1"]) == (50, 40)
    assert {name: row["f1"] for name, row in scores["types"].items()} == {"PER": 0, "LOC": 100}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOLD.replace("stayed", "ran"), "has 'ran' where gold sentence 2 has 'stayed'"),
        ("D-0\t-0.1\tO O O O O\n", "has 1 sentences, and the gold file 2"),
        ("D-0\t-0.1\tO\nD-1\t-0.1\tO O\n", "D-0: 1 tags for 5 words"),
        ("Ada\nByron\n", "has no tags"),
    ],
)
def test_score_refuses_predictions_for_other_text(content, message, gcn_nmt, gold_path, tmp_path):
    path = tmp_path / "predictions"
    path.write_text(content)
    assert (
        message in gcn_nmt("score", "tags", "--gold", gold_path, "--pred", path, succeeds=False).err
    )


def test_compare_reports_span_f1_and_shows_spans_as_text(gcn_nmt, gold_path, tmp_path):
    worse_path = tmp_path / "worse"
    worse_path.write_text(PREDICTIONS["offsets"].replace("PER", "<b>"))
    better_path = tmp_path / "better"
    better_path.write_text(GOLD)
    report = tmp_path / "report.html"
    flags = ["--system", "a", worse_path, "--system", "b", better_path, "--report", report]
    flags += ["--label-column", 2, "--parser", "none"]
    stdout = gcn_nmt("compare", "tags", "--gold", gold_path, *flags).out
    assert "span F1" in stdout
    assert "+60.00" in stdout
    assert "Ada (<mark>&lt;b&gt;</mark>)" in report.read_text()
