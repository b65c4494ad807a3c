import gzip
import json
import re

import pytest

from gcn_nmt import InputError
from gcn_nmt.scoring.relations import RelationCounts, RelationMetric

FORWARD = "Cause-Effect(e1,e2)"
REVERSE = "Cause-Effect(e2,e1)"
ANSWER_KEY = f"1\t{FORWARD}\n2\tOther\n3\t{REVERSE}\n"


@pytest.fixture
def run_score(gcn_nmt, tmp_path):
    def run_score(gold, predicted, *flags, **kwargs):
        (tmp_path / "gold").write_text(gold)
        (tmp_path / "pred").write_text(predicted)
        files = ["--gold", tmp_path / "gold", "--pred", tmp_path / "pred"]
        return gcn_nmt("score", "relations", *files, *flags, **kwargs)

    return run_score


def test_counts_treat_a_wrong_direction_as_an_error():
    counts = RelationCounts.from_labels([FORWARD, REVERSE], [FORWARD, FORWARD])
    actual = counts.compute_scores(RelationMetric("macro_f1", ()))
    assert actual["macro_f1"] == 50
    assert actual["undirected_macro_f1"] == 100


def test_counts_exclude_the_negative_label_from_f1():
    counts = RelationCounts.from_labels(["a", "a", "b", "0"], ["a", "0", "a", "0"])
    actual = counts.summarize(RelationMetric("micro_f1", ("0",)))
    expected = {"precision": 50, "recall": 100 / 3, "f1": 40, "accuracy": 50, "score": 40}
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize(
    ("labels", "name", "negative_labels"),
    [
        ([FORWARD, "Other"], "macro_f1", ("Other",)),
        (["Cause-Effect", "other"], "macro_f1", ("other",)),
        (["a", "no_relation"], "micro_f1", ("no_relation",)),
        (["a", "NA"], "micro_f1", ("NA",)),
        (["None", "a"], "accuracy", ("None",)),
        (["a", "b"], "accuracy", ()),
    ],
)
def test_metric_of_a_published_corpus_is_inferred(labels, name, negative_labels):
    expected = RelationMetric(name, negative_labels)
    assert RelationMetric.infer(labels) == expected
    assert RelationMetric.from_dict({}, labels) == expected
    assert RelationMetric.from_dict(json.loads(json.dumps(expected.to_dict()))) == expected


def test_metric_that_was_not_recorded_is_that_of_the_earlier_release():
    assert RelationMetric.from_dict({}, ["a", "unrelated"]) == RelationMetric("accuracy", ())


def test_metric_refuses_a_negative_label_that_does_not_occur():
    with pytest.raises(InputError, match="--negative-label 'other' does not occur"):
        RelationMetric.infer(["a", "Other"], negative_label="other")


def test_metric_warns_of_a_minority_label_that_may_be_negative(caplog):
    assert RelationMetric.infer(["a", "b", "negative"]) == RelationMetric("accuracy", ())
    assert "'negative' has 1 of 3 examples" in caplog.text


@pytest.mark.parametrize("label", ["unrelated", "no relation", "No-Relation", "None"])
def test_score_is_zero_for_a_system_that_finds_no_relation(run_score, label):
    stdout = run_score(f"{label}\n" * 9 + "a\n", f"{label}\n" * 10).out
    assert stdout.startswith(f"micro-F1: 0.00, negative label: {label!r}\n")


@pytest.mark.parametrize("label", ["negative", "0", "keine"])
def test_score_asks_about_an_unrecognized_majority_label(run_score, label):
    files = (f"{label}\n" * 9 + "a\n", f"{label}\n" * 10)
    assert f"--negative-label {label!r}" in run_score(*files, succeeds=False).err
    assert "9 of 10" in run_score(*files, "--metric=micro_f1", succeeds=False).err
    assert run_score(*files, "--negative-label", label).out.startswith("micro-F1: 0.00")
    for flag in ("--negative-label=", "--metric=accuracy"):
        assert run_score(*files, flag).out.startswith("accuracy: 90.00, negative label: (none)")


def test_score_uses_the_metric_of_the_data_directory(run_score, tmp_path):
    metric = {"name": "macro_f1", "negative_labels": ["0"]}
    manifest = {"files": {"gold": 0}, "schema": {"metric": metric}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    files = ("0\n0\n0\na\nb\n", "0\n0\n0\na\n0\n")
    assert run_score(*files).out.startswith("macro-F1: 50.00, negative label: '0'")
    assert run_score(*files, "--metric=micro-F1").out.startswith("micro-F1: 66.67")


def test_score_aligns_by_id_and_groups_by_length(run_score, caplog):
    entities = "<e1>a</e1> <e2>b</e2>"
    gold = f"7\t{entities}\t{FORWARD}\n8\t{entities}{' c' * 20}\tOther\n9\t{entities}\tOther\n"
    report = json.loads(run_score(gold, f"8\tOther\n7\t{REVERSE}\n", "--json").out)
    assert report["unanswered"] == 1
    assert "1 of 3 examples have no prediction" in caplog.text
    assert report["not_in_gold"] == [REVERSE]
    accuracies = {name: scores["accuracy"] for name, scores in report["subsets"].items()}
    assert accuracies == {"1-15 words": 0, "16-30 words": 100}
    assert report["yes_no_accuracy"] == pytest.approx(200 / 3)


@pytest.mark.parametrize(
    "table",
    [
        f"{FORWARD}\nOther\n{REVERSE}\n",
        f"label\n{FORWARD}\nOther\n{REVERSE}\n",
        f'"{FORWARD}"\nOther\n"{REVERSE}"\n',
        f"1 {FORWARD}\n2 Other\n3  {REVERSE}\n",
        f"id label\n1 {FORWARD}\n2 Other\n3 {REVERSE}\n",
        f"1,{FORWARD}\n2,Other\n3, {REVERSE}\n",
        f'id,relation\n1,"{FORWARD}"\n2,Other\n,\n3,"{REVERSE}"\n',
        f',label\n1,"{FORWARD}"\n2,Other\n3,"{REVERSE}"\n',
        f'"1";"{FORWARD}";\n"2";"Other";\n"3";"{REVERSE}";\n',
        f"Nummer\tKlasse\n1\t{FORWARD}\n2\tOther\n3\t{REVERSE}\n",
        f"prediction\tscore\tID\nOther\t.5\t2\n{FORWARD}\t.9\t1\n{REVERSE}\t.7\t3\n",
        f'{{"id": 1, "label": "{FORWARD}"}}\n{{"id": 2, "label": "Other"}}\n'
        f'{{"id": 3, "relation": "{REVERSE}"}}\n',
    ],
)
def test_score_reads_a_table_as_people_save_it(run_score, table, caplog):
    for files in ((ANSWER_KEY, table), (table, ANSWER_KEY)):
        report = json.loads(run_score(*files, "--json").out)
        assert report["examples"] == 3
        assert report["macro_f1"] == report["accuracy"] == 100
    assert not caplog.text


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ("Other\n", "1 predictions for 3"),
        ("1\tOther\n1\tOther\n", "example 1 occurs twice"),
        ("4\tOther\n", "not in the gold"),
        ("", "empty"),
        ("1\tOther\r2\tOther\r", "LF"),
        ("id,label\n", "empty"),
        ("My results\n" + ANSWER_KEY, "pred:1: the row"),
        ("1\tOther\t0.9\n", "name further columns"),
        ("id\tgold\tprediction\n1\tOther\tOther\n", "exactly one named label"),
        ("1\tCause-Effect\n", "pred have no directions"),
        ("2\tother\n", "'other' where --gold has 'Other'"),
        ("1\tCause-Effect(e1, e2)\n", "spell the labels alike"),
    ],
)
def test_score_refuses_predictions_that_do_not_match(run_score, predicted, message):
    assert message in run_score(ANSWER_KEY, predicted, succeeds=False).err


def test_score_refuses_a_key_without_directions(run_score):
    key = "1\tCause-Effect\n2\tOther\n3\tCause-Effect\n"
    assert "TEST_FILE_KEY.TXT" in run_score(key, ANSWER_KEY, succeeds=False).err
    assert run_score(key, key).out.startswith("macro-F1: 100.00")


def test_score_keeps_a_gold_example_with_an_empty_entity(run_score):
    gold = "1\t<e1>a</e1> <e2>b</e2>\tx\n2\t<e1> </e1> <e2>b</e2>\ty\n"
    assert run_score(gold, "1\tx\n").out.startswith("accuracy: 50.00")


def test_score_requires_the_gold_order_if_ids_repeat(run_score):
    gold = "1\ta\n2\tb\n1\tb\n2\ta\n"
    assert run_score(gold, gold).out.startswith("accuracy: 100.00")
    assert "expected 2" in run_score(gold, "1\ta\n1\tb\n2\tb\n2\ta\n", succeeds=False).err


@pytest.mark.parametrize("example_number", [1, 2, 3, 5])
def test_score_equals_the_official_scorers_reports(example_number, real_data, gcn_nmt):
    key, answers, official_report = (
        real_data / f"semeval2010-task8/scorer-examples/{name}{example_number}.txt.gz"
        for name in ("answer_key", "proposed_answer", "result_scores")
    )
    stdout = gcn_nmt("score", "relations", "--gold", key, "--pred", answers, "--json").out
    actual = json.loads(stdout)
    official_text = gzip.decompress(official_report.read_bytes()).decode()
    macro_pattern = r"MACRO.*\s+P = +(\S+)%\s+R = +(\S+)%\s+F1 = +(\S+)%"
    _, undirected, directed = re.findall(macro_pattern, official_text)
    macro_scores = [actual[f"macro_{name}"] for name in ("precision", "recall", "f1")]
    assert tuple(f"{score:.2f}" for score in macro_scores) == directed
    assert f"{actual['undirected_macro_f1']:.2f}" == undirected[2]
    expected = dict(re.findall(r"(\w+-\w+) :.*F1 = +(\S+)%", official_text.split("OFFICIAL")[1]))
    assert expected
    assert {name: f"{actual['relations'][name]['f1']:.2f}" for name in expected} == expected


def test_metric_warns_of_labels_that_differ_only_in_case(caplog):
    RelationMetric.infer(["Other", "Other", "works_at", "Works At"])
    [message] = caplog.messages
    assert "'Works At' and 'works_at' differ only in case" in message
