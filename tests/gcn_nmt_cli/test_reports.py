import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gcn_nmt import Sentence, Translator
from gcn_nmt.formats.sentences import write_sentences
from gcn_nmt.graphs.sentence import Frame
from gcn_nmt.tasks import registry

CHECKPOINT = Path(__file__).parents[1] / "fixtures" / "format1" / "checkpoint_last.pt"
TEXT_WITH_MARKUP = "<script>alert(1)</script> =SUM(A1) & more"


@pytest.fixture
def write_files(tmp_path, monkeypatch):
    """Write each keyword's lines to a file of that name, in a temporary working directory."""
    monkeypatch.chdir(tmp_path)

    def write_files(**lines_by_name):
        for name, lines in lines_by_name.items():
            Path(name).write_text("".join(line + "\n" for line in lines))

    return write_files


@pytest.fixture
def compare_files(gcn_nmt):
    """Compare the files `first` and `second` against `gold`, and return the JSON output."""

    def compare_files(task, *flags):
        systems = ["--system", "first", "first", "--system", "second", "second"]
        options = ["--report=page.html", "--format=json", *flags]
        return json.loads(gcn_nmt("compare", task, "--gold=gold", *systems, *options).out)

    return compare_files


def get_mean_scores(comparison):
    return [round(row["mean"]) for row in comparison["systems"]]


def test_compare_translation_agrees_with_score_and_escapes_text(write_files, gcn_nmt):
    references = [f"dies ist der Satz {index}" for index in range(30)] + [TEXT_WITH_MARKUP]
    first_run = [*references[:30], "ganz anders als alles hier"]
    first_run[3] = "dies ist ein Satz"
    write_files(gold=references, run1=first_run, run2=[*references[:30], "x"], best=references)
    systems = ["--system", "<b>|", "run1", "run2", "--system", "best", "best"]
    command = ["compare", "translation", "--gold=gold", *systems]

    stdout = gcn_nmt(*command, "--source=gold", "--report=page.html", "--format=json").out
    baseline, best = json.loads(stdout)["systems"]
    scores = json.loads(gcn_nmt("score", "translation", "--gold=gold", "--pred=run1", "--json").out)
    assert baseline["scores"][0] == scores["BLEU"]["score"]
    for name, metric in json.loads(stdout)["metrics"].items():
        assert metric["systems"][0]["scores"][0] == pytest.approx(scores[name]["score"])
        assert metric["signature"] == scores[name]["signature"]
    assert best["gain"] == pytest.approx(100 - baseline["mean"])
    assert best["spread"] is None

    page = Path("page.html").read_text()
    assert re.findall(r"Example (\d+)", page) == ["31", "4"]
    assert page.count("<svg") == 4  # two plots and two sentences
    assert "dies ist <mark>ein</mark> Satz</td>" in page
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<b>\||src=|href=(?!.#)", page)
    assert "\n| \\<b\\>\\| | 2 |" in gcn_nmt(*command, "--format=markdown").out


def test_compare_relations_uses_the_metric_of_the_data(write_files, compare_files):
    labels = ["A(e1,e2)", "A(e2,e1)", "Other"]
    examples = [f"<e1>a</e1> b <e2>c</e2>\t{label}" for label in labels]
    write_files(gold=examples, first=[labels[0], labels[0], "New"], second=labels)
    actual = compare_files("relations")
    assert actual["metric"] == "macro-F1"
    assert "A(e2,e1): a, c" in Path("page.html").read_text()
    assert get_mean_scores(actual["metrics"]["accuracy"]) == [33, 100]
    assert get_mean_scores(actual) == [50, 100]


def test_compare_relations_takes_and_prints_the_negative_label(write_files, compare_files):
    write_files(gold=[*"0000a"], first=[*"00000"], second=[*"0000a"])
    actual = compare_files("relations", "--negative-label=0")
    assert actual["negative_labels"] == ["0"]
    assert get_mean_scores(actual) == [0, 100]
    assert "metric: micro-F1; negative label: &#39;0&#39;" in Path("page.html").read_text()
    assert get_mean_scores(compare_files("relations", "--metric=accuracy")) == [80, 100]


def test_compare_roles_uses_argument_f1(compare_files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, role in (("gold", "X"), ("first", "Y"), ("second", "X")):
        frame = Frame(0, f"a.{role}", ((1, "A0"), (2, role)))
        with Path(name).open("w") as file:
            write_sentences([Sentence(tuple("abc")).with_frames([frame])], file)
    actual = compare_files("roles")
    assert actual["metric"] == "argument F1"
    assert get_mean_scores(actual) == [50, 100]
    assert list(actual["metrics"]) == ["argument F1", "precision", "recall", "labeled F1"]
    assert get_mean_scores(actual["metrics"]["labeled F1"]) == [33, 100]
    assert "a(A0: b, <mark>Y</mark>: c)" in Path("page.html").read_text()


def test_score_and_compare_accept_a_registered_task(
    write_files, compare_files, gcn_nmt, monkeypatch
):
    evaluator = "gcn_nmt.scoring.evaluation:evaluate_relations"
    task = replace(registry.get_task("roles"), name="toy", command_name="toy", evaluator=evaluator)
    monkeypatch.setattr(registry, "BUILTIN_TASKS", (*registry.BUILTIN_TASKS, task))
    write_files(gold=[*"abcd"], first=[*"abca"], second=[*"abcd"])
    registry.list_tasks.cache_clear()
    try:
        stdout = gcn_nmt("score", "toy", "--gold=gold", "--pred=first").out
        assert stdout.startswith("accuracy: 75.00")
        assert get_mean_scores(compare_files("toy")) == [75, 100]
    finally:
        registry.list_tasks.cache_clear()


def test_compare_states_that_single_runs_ignore_seeds(write_files, gcn_nmt):
    write_files(gold=["a"], run=["a"])
    command = ["compare", "translation", "--gold=gold", "--system", "x", "run", "--system", "y"]
    assert "ignores the variance between seeds" in gcn_nmt(*command, "run").out
    assert "seeds" not in gcn_nmt(*command, "run", "gold").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--system x a", "twice or more"),
        ("--system x a --system x a", "one name"),
        ("--system x a a --system y a", "one file twice"),
        ("--system x a --system y long", "has 1 lines and"),
        ("--system x a --system y a --source long", "--source has 2"),
        ("--system x a --system y a --source a.csv", "a.csv is a comma-separated table"),
        ("--system x a --system y a --save-dirs z .", "expected the name of a --system"),
        ("--system x a --system y a --save-dirs x .", "has no checkpoint_last.pt or train.log"),
        ("--system x a --system y a --metric accuracy", "--metric does not apply"),
        ("--system x a --system y b --report page.pdf", "but the output is HTML"),
        ("--system x b --system y b --report a", "--report a is the same file"),
        ("--system x a --system y b --report ./b", "is the same file"),
        ("--system x a --system y a --source b --report b", "is the same file"),
    ],
)
def test_compare_refuses_invalid_arguments(write_files, gcn_nmt, flags, message):
    write_files(a=["a"], b=["b"], long=["a", "b"], **{"a.csv": ["a,b"]})
    stderr = gcn_nmt("compare", "translation", "--gold=a", *flags.split(), succeeds=False).err
    assert message in stderr
    assert Path("a").read_text() + Path("b").read_text() == "a\nb\n"


def test_show_draws_one_line_as_svg_or_all_as_a_page(write_files, gcn_nmt):
    write_files(text=[TEXT_WITH_MARKUP, "", "Dogs bark."])
    expected_texts = {"Dogs bark.", "Dogs", "NOUN", "nsubj", "ARG0", "semantic roles"}
    gcn_nmt("show", "text", "--line=3", "-o", "dog.svg")
    assert expected_texts <= set(ElementTree.parse("dog.svg").getroot().itertext())
    page = gcn_nmt("show", "text", "--path", CHECKPOINT).out
    assert page.count("<h2>") == page.count("Decoder") == 3
    assert "<script" not in page
    assert "--line N" in gcn_nmt("show", "text", "--format=svg", succeeds=False).err
    assert "no record 4" in gcn_nmt("show", "text", "--line=4", succeeds=False).err


def test_show_sets_the_width_of_an_arc_by_its_gates(write_files, gcn_nmt):
    line = "The dog sees a cat."
    translator = Translator.load(CHECKPOINT, precision="fp32")
    inspection = translator.inspect(line)
    assert inspection.output == translator(line)
    attention = inspection.attention[-1]
    row_sums = [sum(row) for row in attention.weights]
    assert row_sums == pytest.approx([1] * len(attention.rows), abs=1e-5)

    first_arc = inspection.gates[0].arc
    gate_sums = [gate.along + gate.against for gate in inspection.gates if gate.arc == first_arc]
    expected_width = 0.4 + 1.8 * sum(gate_sums) / len(gate_sums)
    write_files(text=[line])
    svg = gcn_nmt("show", "text", "--path", CHECKPOINT, "--format=svg").out
    assert f'stroke-width="{expected_width:.2f}"' in svg
    assert ">mean gate:<" in svg


@pytest.mark.parametrize(("name", "magic_number"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF")])
def test_show_writes_the_image_format_that_the_name_selects(gcn_nmt, tmp_path, name, magic_number):
    path = tmp_path / "input.jsonl"
    path.write_text(json.dumps({"words": ["a\x01", "<b>"], "graphs": {"syn": [[0, 1, "&"]]}}))
    gcn_nmt("show", path, "-o", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(magic_number)


def test_show_refuses_a_png_above_the_pixel_limit(gcn_nmt, tmp_path):
    path = tmp_path / "input.jsonl"
    arcs = [[0, dependent, "dep"] for dependent in range(1, 200)]
    path.write_text(json.dumps({"words": ["word"] * 200, "graphs": {"syn": arcs}}))
    stderr = gcn_nmt("show", path, "-o", tmp_path / "a.png", succeeds=False).err
    assert "the limit for PNG" in stderr
    assert not (tmp_path / "a.png").exists()


def test_compare_writes_costs_and_plots_from_save_directories(write_files, gcn_nmt):
    write_files(gold=["a b c d"], run=["a b c e"])
    Path("saved").mkdir()
    log_lines = ["parameters: 1,234, of which 5 are trained"]
    log_lines += [f"epoch 00{n} | loss {9 - n} | num_updates {n}0 | wall {n}900" for n in (1, 2)]
    Path("saved/train.log").write_text("\n".join(log_lines))
    systems = ["--system", "$x^$", "run", "--system", "b", "gold", "--save-dirs", "$x^$", "saved"]
    stdout = gcn_nmt("compare", "translation", "--gold=gold", *systems, "--plots=plots").out
    assert re.search(r"\$x\^\$ +1,234 +0:48:20\n", stdout)
    plots = sorted(Path("plots").iterdir())
    assert [path.name for path in plots] == ["sentence-length.pdf", "training-loss.pdf"]
    assert all(path.read_bytes().startswith(b"%PDF") for path in plots)
