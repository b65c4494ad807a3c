"""`gcn-nmt translate`, `export` and `Translator`, with the stored checkpoint of format 1."""

import json
import math
import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from gcn_nmt import ROOT, InputError, Sentence, Translator
from gcn_nmt.annotate.builtin import BUILTIN
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.checkpoints.state import read_state
from gcn_nmt.formats.sentences import write_sentences

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format1"
MODEL = FIXTURE / "checkpoint_last.pt"
SOURCE_PATH = FIXTURE / "test.en"
LINES = SOURCE_PATH.read_text().splitlines()
EXPECTED_ROWS = [row.split("\t") for row in (FIXTURE / "expected.tsv").read_text().splitlines()]
EXPECTED_SCORES = [float(score) for score, _ in EXPECTED_ROWS]
EXPECTED = [text for _, text in EXPECTED_ROWS]
FP32 = ["--precision", "fp32"]
TRANSLATE = ["translate", "--path", MODEL, *FP32]


@pytest.fixture(scope="module")
def translator():
    return Translator.load(MODEL, precision="fp32")


@pytest.fixture
def edit_checkpoint(tmp_path):
    """A function that saves a copy of `MODEL` after `edit(metadata, weights)`."""

    def save_edited_copy(edit, name="edited.pt"):
        state = read_state(MODEL)
        edit(state["task_state"]["gcn_nmt"], state["model"])
        torch.save(state, tmp_path / name)
        return tmp_path / name

    return save_edited_copy


def parse_fairseq_translations(process):
    rows = re.findall(r"^D-(\d+)\t\S+\t(.*)$", process.stdout, re.MULTILINE)
    return [text for _, text in sorted(rows, key=lambda row: int(row[0]))]


def uppercase_labels(sentence, labels=None):
    """Return `sentence` with the dependency `labels`, by default all, in upper case."""
    tree = []
    for arc in sentence.graphs["syn"]:
        is_selected = labels is None or arc.label in labels
        tree.append(arc._replace(label=arc.label.upper()) if is_selected else arc)
    return replace(sentence, graphs={**sentence.graphs, "syn": tuple(tree)})


def test_every_entry_point_reproduces_stored_translations(translator, gcn_nmt, run):
    assert [translator(line) for line in LINES] == EXPECTED
    assert list(translator.translate(LINES)) == EXPECTED
    assert translator(LINES) == EXPECTED
    base2_scores = [best.score / math.log(2) for [best] in translator.nbest(LINES, 1)]
    assert base2_scores == pytest.approx(EXPECTED_SCORES, abs=1e-4)
    captured = gcn_nmt(*TRANSLATE, SOURCE_PATH)
    assert captured.out.splitlines() == EXPECTED
    assert captured.err == ""

    flags = [FIXTURE / "data", "--path", MODEL, *FP32]
    assert parse_fairseq_translations(run("fairseq-generate", *flags)) == EXPECTED
    stdin = b"\xef\xbb\xbf" + SOURCE_PATH.read_bytes() + b"\na\rb\n"
    process = run("fairseq-interactive", *flags, "--buffer-size=7", "--batch-size=3", input=stdin)
    assert parse_fairseq_translations(process) == [*EXPECTED, "", translator("a\rb")]


def test_train_resumes_a_checkpoint_of_format_1(run, tmp_path):
    shutil.copy(MODEL, tmp_path)
    flags = """--arch gcn_birnn --encoder-embed-dim 16 --encoder-hidden-size 16 --encoder-layers 1
        --decoder-layers 1 --decoder-ffn-embed-dim 16 --graph-layers syn,sem --max-tokens 512
        --max-update 304""".split()
    run("fairseq-train", FIXTURE / "data", *flags, "--save-dir", tmp_path)
    stored = read_checkpoint(MODEL)
    resumed = read_checkpoint(tmp_path / MODEL.name)
    assert_close(stored.weights, resumed.weights, atol=0.15, rtol=0)
    assert resumed.metadata.longest_source > stored.metadata.longest_source


def test_translate_answers_each_line_of_an_open_pipe_without_fairseq():
    code = "import sys; from gcn_nmt_cli.main import main; main(); print('fairseq' in sys.modules)"
    command = [sys.executable, "-c", code, *TRANSLATE]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        for line, expected in zip(LINES[:2], EXPECTED[:2], strict=True):
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == expected + "\n"
        assert process.communicate()[0] == "False\n"


def test_translate_reads_few_lines_before_the_first_result(translator):
    lines = iter(LINES * 100)
    assert next(translator.translate(lines)) == EXPECTED[0]
    assert len(list(lines)) > 900


@pytest.mark.parametrize("split_sentences", [True, False])
def test_translate_keeps_blank_and_very_long_lines(translator, split_sentences):
    lines = [LINES[0], "\u200b", " ".join(LINES * 30), LINES[1]]
    first, blank, long, last = translator.translate(lines, split_sentences=split_sentences)
    assert [first, blank, last] == [EXPECTED[0], "", EXPECTED[1]]
    assert long.count(".") >= 290


def test_translate_splits_a_line_into_sentences(translator, gcn_nmt, tmp_path):
    lines = [" ".join(LINES[:3]), "", LINES[3], "  ".join(LINES[4:6])]
    expected = [" ".join(EXPECTED[:3]), "", EXPECTED[3], " ".join(EXPECTED[4:6])]
    input_path = tmp_path / "paragraphs.en"
    input_path.write_text("\n".join(lines))
    assert translator(lines) == expected
    assert gcn_nmt(*TRANSLATE, input_path).out.splitlines() == expected

    unsplit = gcn_nmt(*TRANSLATE, input_path, "--no-split-sentences").out.splitlines()
    assert unsplit == translator(lines, split_sentences=False)
    assert unsplit[0] != expected[0]


def test_translate_splits_after_closing_quotes(translator):
    quotations = [f'"{line}"' for line in LINES[:7]]
    assert translator(" ".join(quotations)) == " ".join(translator(quotations))


def test_translate_splits_sentences_with_fixed_words(translator, annotator, gcn_nmt, tmp_path):
    expected = " ".join(EXPECTED[:2])
    first, second = annotator.annotate(LINES[:2])
    input_path = tmp_path / "tokenized.en"
    input_path.write_text(" ".join(first.words + second.words))
    assert gcn_nmt(*TRANSLATE, input_path, "--pretokenized").out == expected + "\n"
    assert translator(translator.inspect(" ".join(LINES[:2])).sentence) == expected


@pytest.mark.parametrize(("fraction", "splits_by_default"), [(0.1, True), (0.5, False)])
def test_split_default_follows_the_training_data(edit_checkpoint, fraction, splits_by_default):
    path = edit_checkpoint(lambda metadata, _: metadata.update(multi_sentence_fraction=fraction))
    translator = Translator.load(path, precision="fp32")
    line = " ".join(LINES[:3])
    split_translation = " ".join(EXPECTED[:3])
    assert (translator(line) == split_translation) == splits_by_default
    assert translator(line, split_sentences=True) == split_translation


def test_nbest_joins_the_hypotheses_of_equal_rank(translator):
    first, second, actual = translator.nbest([*LINES[:2], " ".join(LINES[:2])], 3)
    expected = [
        (f"{left.text} {right.text}", pytest.approx((left.score + right.score) / 2, abs=1e-5))
        for left, right in zip(first, second, strict=True)
    ]
    assert actual == expected


def test_nbest_rows_are_ranked(gcn_nmt):
    stdout = gcn_nmt(*TRANSLATE, SOURCE_PATH, "--nbest", 3).out
    rows = [row.split("\t") for row in stdout.splitlines()]
    line_numbers, scores, texts = zip(*rows, strict=True)
    assert list(map(int, line_numbers)) == sorted([*range(1, 11)] * 3)
    assert list(texts[::3]) == EXPECTED
    assert float(scores[0]) >= float(scores[1]) >= float(scores[2])


def test_translate_writes_the_lines_before_an_invalid_one(gcn_nmt, tmp_path):
    input_path = tmp_path / "input.en"
    input_path.write_bytes(SOURCE_PATH.read_bytes() * 3 + b"\xff\n" + SOURCE_PATH.read_bytes())
    captured = gcn_nmt(*TRANSLATE, input_path, succeeds=False)
    assert captured.out.splitlines() == EXPECTED * 3
    assert "input.en:31: not UTF-8" in captured.err
    gcn_nmt(*TRANSLATE, input_path, "-o", tmp_path / "out.de", succeeds=False)
    assert (tmp_path / "out.de").read_text().splitlines() == EXPECTED * 3


def test_translator_yields_the_lines_before_one_that_cannot_be_annotated(
    edit_checkpoint, annotator
):
    path = edit_checkpoint(
        lambda metadata, _: metadata["schema"].update(annotator={"kind": "file"})
    )
    lines = [*annotator.annotate(LINES[:2]), LINES[2], annotator(LINES[3])]
    translations = Translator.load(path, precision="fp32").translate(lines)
    assert [next(translations), next(translations)] == EXPECTED[:2]
    with pytest.raises(InputError, match="--parser"):
        next(translations)


def test_translator_survives_pickling(translator):
    translator(LINES[0])  # loads the annotator and fills the caches
    assert pickle.loads(pickle.dumps(translator))(LINES) == EXPECTED


def test_translate_uses_the_graphs_of_its_input(translator, annotator, gcn_nmt, tmp_path):
    gcn_nmt("annotate", SOURCE_PATH, "-o", tmp_path / "parsed", *FP32)
    captured = gcn_nmt(*TRANSLATE, tmp_path / "parsed", "--source-format", "conllu")
    assert captured.out.splitlines() == EXPECTED
    assert captured.err == ""
    sentence = annotator(LINES[0])
    assert {gate.graph for gate in translator.gates(sentence)} == {"syn", "sem"}
    sentence_with_empty_tree = Sentence(sentence.words, {"syn": ()})
    assert {gate.graph for gate in translator.gates(sentence_with_empty_tree)} == {"sem"}


def test_translate_reports_unknown_arc_labels(translator, annotator, gcn_nmt, tmp_path):
    sentences = list(annotator.annotate(LINES))
    input_path = tmp_path / "input.conllu"
    with input_path.open("w") as file:
        write_sentences([uppercase_labels(sentence, ["det"]) for sentence in sentences * 3], file)
    [warning] = gcn_nmt(*TRANSLATE, input_path).err.splitlines()
    assert re.match(r"gcn-nmt: warning: \d+ of \d+ arcs \(\d+%\) .*\(DET\)", warning)

    with pytest.raises(InputError, match=r"100%.*DET"):
        translator([uppercase_labels(sentence) for sentence in sentences])
    assert translator(sentences[0]) == EXPECTED[0]  # the refused input is not counted again


def test_gates_equal_the_values_computed_from_the_weights(translator, annotator):
    checkpoint = read_checkpoint(MODEL)
    encoder = checkpoint.build_model(torch.device("cpu")).encoder
    example_encoder = checkpoint.metadata.build_example_encoder()
    sentence = annotator(LINES[0])
    layer = encoder.graph_stack.layers[0]
    layer_inputs = []
    layer.register_forward_pre_hook(lambda _, inputs: layer_inputs.extend(inputs))
    encoder(example_encoder.collate([example_encoder.encode_example(sentence)]))
    word_states = layer_inputs[0]

    expected = {}
    for arc in sentence.graphs["syn"]:
        if arc.head == ROOT:
            continue
        biases = layer.label_gate_biases[:, checkpoint.metadata.schema.labels["syn"][arc.label]]
        forward_gate = (layer.gate_weights[0] @ word_states[arc.head] + biases[0]).sigmoid()
        reverse_gate = (layer.gate_weights[1] @ word_states[arc.dependent] + biases[1]).sigmoid()
        expected[arc] = pytest.approx((forward_gate.item(), reverse_gate.item()), abs=1e-5)
    first_layer_gates = [gate for gate in translator.gates(sentence) if gate.layer == 0]
    assert {gate.arc: (gate.along, gate.against) for gate in first_layer_gates} == expected


def test_inspect_covers_every_sentence_of_a_line(translator):
    first = translator.inspect(LINES[0])
    second = translator.inspect(LINES[1])
    actual = translator.inspect(" ".join(LINES[:2]))
    assert actual.output == " ".join(EXPECTED[:2])
    assert actual.sentence.words == first.sentence.words + second.sentence.words
    assert actual.attention == [*first.attention, *second.attention]
    word_offset = len(first.sentence.words)
    assert actual.gates[-1].arc.head == second.gates[-1].arc.head + word_offset


@pytest.mark.parametrize(("line", "message"), [("dog " * 501, "501 words"), ("q" * 8000, "tokens")])
def test_inspect_refuses_a_very_long_line(translator, line, message):
    for method in (translator.gates, translator.inspect):
        with pytest.raises(InputError, match=message):
            method(line)


@pytest.mark.parametrize(
    "fingerprint",
    [
        {"kind": "file"},
        {"kind": "builtin", "sha256": "0" * 64},
        {"kind": "checkpoint", "sha256": "0" * 64},
    ],
)
def test_unavailable_training_annotator_requires_parser(fingerprint, edit_checkpoint, annotator):
    path = edit_checkpoint(lambda metadata, _: metadata["schema"].update(annotator=fingerprint))
    translator = Translator.load(path, precision="fp32")
    with pytest.raises(InputError, match="--parser"):
        translator(LINES[0])
    assert translator(annotator(LINES[0])) == EXPECTED[0]
    for parser in ("builtin", BUILTIN):
        assert Translator.load(path, precision="fp32", parser=parser)(LINES[0]) == EXPECTED[0]


def test_ensemble_requires_one_vocabulary(edit_checkpoint, gcn_nmt):
    assert Translator.load([MODEL, MODEL], precision="fp32")(LINES[0]) == EXPECTED[0]

    def rename_subword(metadata, _weights):
        schema = metadata["schema"]
        schema["segmenter"] = schema["segmenter"].replace(b"und", b"unt")

    ensemble = f"{MODEL}:{edit_checkpoint(rename_subword)}"
    stderr = gcn_nmt("translate", "--path", ensemble, SOURCE_PATH, succeeds=False).err
    assert "edited.pt has another vocabulary" in stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--beam", 0], "--beam"),
        (["--nbest", 0], "--nbest"),
        (["--lenpen", "nan"], "--lenpen"),
        (["--device", "cuda:99"], "no device"),
        (["--path", BUILTIN], "a model for annotation"),
    ],
)
def test_translate_names_an_invalid_flag(flags, message, gcn_nmt):
    assert message in gcn_nmt(*TRANSLATE, SOURCE_PATH, *flags, succeeds=False).err


def test_export_averages_into_a_loadable_checkpoint(edit_checkpoint, gcn_nmt, run, tmp_path):
    def save_shifted_copy(offset):
        def shift_weights(_metadata, weights):
            for weight in weights.values():
                weight.add_(offset)

        return edit_checkpoint(shift_weights, f"{offset}.pt")

    path = tmp_path / "model.pt"
    gcn_nmt("export", save_shifted_copy(1), save_shifted_copy(-1), "-o", path)
    assert_close(read_checkpoint(path).weights, read_checkpoint(MODEL).weights)
    assert path.stat().st_size < MODEL.stat().st_size / 3
    assert Translator.load(path, precision="fp32")(LINES[0]) == EXPECTED[0]
    process = run("fairseq-generate", FIXTURE / "data", "--path", path, *FP32)
    assert parse_fairseq_translations(process) == EXPECTED


def test_export_refuses_different_architectures(edit_checkpoint, gcn_nmt, tmp_path):
    other = edit_checkpoint(lambda metadata, _: metadata["options"].update(graph_layers="sem,syn"))
    stderr = gcn_nmt("export", MODEL, other, "-o", tmp_path / "model.pt", succeeds=False).err
    assert "another --graph-layers" in stderr


def test_score_equals_sacrebleu_for_text_and_fairseq_output(gcn_nmt, run, tmp_path):
    reference_path = FIXTURE / "data" / "test.reference.txt"
    text_path = tmp_path / "text"
    text_path.write_text("".join(line + "\n" for line in EXPECTED))
    fairseq_rows = [
        f"S-{index}\tx\nD-{index}\t-0.5\t{text}\nD-{index}\t-0.9\tworse\n"
        for index, text in enumerate(EXPECTED)
    ]
    fairseq_path = tmp_path / "log"
    fairseq_path.write_text("a log line\n" + "".join(reversed(fairseq_rows)))
    sacrebleu = run("sacrebleu", reference_path, "-i", text_path, "-m", "bleu", "chrf", "-w4")
    expected = [(row["score"], row["signature"]) for row in json.loads(sacrebleu.stdout)]
    command = ["score", "translation", "--gold", reference_path, "--pred"]
    for path in (text_path, fairseq_path):
        metrics = json.loads(gcn_nmt(*command, path, "--json").out).values()
        assert [(round(row["score"], 4), row["signature"]) for row in metrics] == expected

    text_path.write_text("one line\n")
    assert "has 10 lines" in gcn_nmt(*command, text_path, succeeds=False).err
    fairseq_path.write_text("".join(fairseq_rows[1:]))
    assert "no line D-0" in gcn_nmt(*command, fairseq_path, succeeds=False).err
