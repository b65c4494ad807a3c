import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt import ROOT, Arc, Sentence
from gcn_nmt.formats.sentences import write_sentences
from gcn_nmt.graphs.sentence import Frame
from gcn_nmt.reports.breakdowns import compute_breakdowns
from gcn_nmt.reports.comparison import Comparison
from gcn_nmt.reports.comparison_tables import format_comparison
from gcn_nmt.reports.differences import mark_differences
from gcn_nmt.reports.study import StudyComparison
from gcn_nmt.reports.tables import escape_latex
from gcn_nmt.scoring.answers import compute_accuracy
from gcn_nmt.scoring.evaluation import EvaluationResult, Run

# a <- b -> d -> c, and b -> "."
TREE = (Arc(ROOT, 1, "root"), Arc(1, 0, "x"), Arc(1, 3, "x"), Arc(3, 2, "x"), Arc(1, 4, "x"))
SENTENCE = Sentence(tuple("abcd."), {"syn": TREE})


def build_comparison(correct_counts, example_count=100, comparison_class=Comparison):
    """Return systems with two equal runs, which are correct on the first `correct_counts`."""
    systems = {}
    for name, correct_count in correct_counts.items():
        is_correct = np.arange(example_count) < correct_count
        counts = np.column_stack([is_correct, np.ones(example_count)])
        systems[name] = [Run(counts, [""] * example_count)] * 2
    gold = ["a"] * example_count
    evaluation = EvaluationResult("accuracy", compute_accuracy, gold, [None] * example_count, {})
    return comparison_class(evaluation, systems)


@pytest.fixture(scope="module")
def comparison():
    return build_comparison({"=1+1": 50, '-a,"b"': 44, "[c]_50% & $\\": 80})


def test_json_has_raw_and_corrected_p_values(comparison):
    baseline, worse, better = json.loads(format_comparison(comparison, "json"))["systems"]
    assert baseline["p"] is baseline["p_holm"] is baseline["parameters"] is None
    assert better["p_holm"] == 2 * better["p"]
    assert worse["p_holm"] == worse["p"]
    assert baseline["ci"] == pytest.approx([50 - 9.8, 50 + 9.8], abs=0.5)  # the binomial interval


def test_csv_keeps_names_as_text_and_gains_as_numbers(comparison):
    rows = list(csv.DictReader(io.StringIO(format_comparison(comparison, "csv"))))
    assert [row["system"] for row in rows] == ["'=1+1", '\'-a,"b"', "[c]_50% & $\\"]
    assert [row["gain"] for row in rows] == ["", "-6.0", "30.0"]


def test_latex_escapes_names_and_marks_significant_differences(comparison):
    lines = format_comparison(comparison, "latex").splitlines()
    assert r"=1+1 & $50.00 \pm 0.00$ \\" in lines
    name = r"{[}c{]}\_50\% \& \$\textbackslash{}"
    assert name + r" & $80.00 \pm 0.00$\rlap{$^\dagger$} \\" in lines
    assert escape_latex("--arch\n<a>") == r"-{}-arch \textless{}a\textgreater{}"


def test_verdict_states_a_gain_that_the_correction_removes():
    study = build_comparison({"none": 50, "a": 56, "b": 50}, comparison_class=StudyComparison)
    study = replace(study, baselines=["none"])
    assert study.verdicts[0].significant
    assert study.verdicts[0].p_holm == 2 * study.verdicts[0].p
    assert "but not after Holm's correction for 2 variants" in study.list_notes()[0]


def test_examples_are_grouped_by_their_longest_arc_without_punctuation():
    long_sentence = Sentence(tuple("abcde"), {"syn": (Arc(0, 4, "x"),)})
    punctuated_sentence = replace(long_sentence, graphs={"syn": (Arc(0, 1, "x"), Arc(0, 4, "x"))})
    sources = [replace(punctuated_sentence, words=tuple("abcd.")), long_sentence, None]
    comparison = build_comparison({"a": 1, "b": 2}, example_count=3)
    _, by_distance = compute_breakdowns(comparison, sources)
    assert by_distance.sizes == {"1-3": 1, "4-6": 1}
    assert by_distance.scores == {"a": [100, 0], "b": [100, 100]}
    assert [breakdown.name for breakdown in compute_breakdowns(comparison)] == ["sentence length"]


def test_arguments_are_grouped_by_their_path_to_the_predicate(tmp_path):
    for name, role in (("gold", "A1"), ("wrong", "A2")):
        frame = Frame(1, "b.01", ((0, "A0"), (2, role)))
        with (tmp_path / name).open("w") as file:
            write_sentences([SENTENCE.with_frames([frame])], file)
    systems = {name: [tmp_path / name] for name in ("wrong", "gold")}
    _, by_distance = compute_breakdowns(Comparison.from_paths("roles", tmp_path / "gold", systems))
    assert by_distance.sizes == {"1": 1, "2": 1}
    assert by_distance.scores == {"wrong": [100, 0], "gold": [100, 100]}


def test_relations_are_grouped_by_the_path_between_their_entities(tmp_path):
    gold = tmp_path / "gold"
    gold.write_text("<e1>a</e1> b <e2>c d</e2> .\tA\n<e1>a</e1> b <e2>c</e2> d .\tB\n")
    (tmp_path / "run").write_text("A\nA\n")
    systems = {"run": [tmp_path / "run"], "gold": [gold]}
    comparison = Comparison.from_paths("relations", gold, systems, metric="accuracy")
    _, by_distance = compute_breakdowns(comparison, [SENTENCE, SENTENCE])
    assert by_distance.sizes == {"2": 1, "3": 1}
    assert by_distance.scores["run"] == [100, 0]


@given(st.text("ab .猫", max_size=12), st.text("ab .猫", max_size=12))
def test_marked_segments_concatenate_to_the_text(text, other_text):
    assert "".join(segment.text for segment in mark_differences(text, other_text)) == text
    assert mark_differences(text, text) == [(text, False)]


def test_only_differing_words_are_marked():
    segments = mark_differences("ein großer Hund. 我爱猫", "ein Hund! 我爱狗")
    assert [text for text, is_different in segments if is_different] == ["großer", ".", "猫"]
