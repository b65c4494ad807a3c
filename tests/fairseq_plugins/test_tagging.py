"""The sequence tagger: training, the stored checkpoint, `Tagger`, and the commands."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tagging_corpus import write_corpus

from gcn_nmt import Entity, InputError, Sentence, Tagger
from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.formats.tagged_records import read_tagged_records
from gcn_nmt_cli.main import main

FIXTURE = Path(__file__).parents[1] / "fixtures" / "tagging"
DATA = FIXTURE / "data"
CHECKPOINT = FIXTURE / "checkpoint_last.pt"
FLAGS = (FIXTURE / "flags.txt").read_text().split()
TEST_RECORDS = list(read_tagged_records(DATA / "test.jsonl"))
# `fell` is an event only in a sentence that mentions an entity, which no word reveals.
EVENT_ROWS = "it\tO\tO\nfell\tO\tO\n\nit\tO\tB-PER\nfell\tEVENT\tO\n\n"
NAME_ROWS = "the\tO\nAna\tB-PER\nBo\tI-PER\n.\tO\n\nAna\tB-PER\nBo\tI-PER\nmet\tO\nit\tB-PER\n\n"


@pytest.fixture(scope="module")
def tagger():
    return Tagger.load(CHECKPOINT, precision="fp32")


@pytest.fixture
def train_on_rows(train_in_process, tmp_path):
    """Prepare `rows` without a parser, train on them, and return the checkpoint."""

    def train(name, rows, prepare_flags=(), train_flags=()):
        corpus = tmp_path / f"{name}.conll"
        corpus.write_text(rows * 16)
        data = tmp_path / f"{name}-data"
        flags = [f"--train={corpus}", f"--valid={corpus}", f"--destdir={data}", "--parser=none"]
        assert main(["prepare", "tags", *flags, *prepare_flags]) == 0
        schedule = ["--max-epoch=12", "--validate-interval=12", "--save-interval=12"]
        train_in_process(*FLAGS, *schedule, *train_flags, "--save-dir", tmp_path / name, data=data)
        return tmp_path / name / "checkpoint_last.pt"

    return train


def test_stored_checkpoint_reproduces_its_generated_output(run):
    flags = ["--task=sequence_tagging", "--path", CHECKPOINT, "--precision=fp32"]
    stdout = run("fairseq-generate", DATA, *flags).stdout
    actual_rows = sorted(line.split("\t") for line in stdout.splitlines() if line.startswith("D-"))
    expected_lines = (FIXTURE / "expected.tsv").read_text().splitlines()
    for (name, score, tags), line in zip(actual_rows, expected_lines, strict=True):
        expected_name, expected_score, expected_tags = line.split("\t")
        assert (name, tags) == (expected_name, expected_tags)
        assert float(score) == pytest.approx(float(expected_score), abs=1e-4)
    assert "precision 100.00, recall 100.00, f1 100.00" in stdout


def test_stored_checkpoint_reproduces_its_tag_output(gcn_nmt):
    stdout = gcn_nmt("tag", "--path", CHECKPOINT, "--precision=fp32", DATA / "test.jsonl").out
    assert stdout == (FIXTURE / "expected.jsonl").read_text()


def test_stored_checkpoint_resumes(train_in_process, tmp_path):
    shutil.copy(CHECKPOINT, tmp_path)
    train_in_process(*FLAGS, "--max-epoch=11", "--save-dir", tmp_path, data=DATA)
    stored = read_checkpoint(CHECKPOINT).weights["transitions"]
    resumed = read_checkpoint(tmp_path / "checkpoint_last.pt").weights["transitions"]
    assert 0 < (resumed - stored).abs().max() < 0.2


def test_tagger_needs_the_true_graph(tagger):
    sentences = [record.sentence for record in read_tagged_records(DATA / "train.jsonl")]
    checkpoint = read_checkpoint(CHECKPOINT)
    options = checkpoint.metadata.options | {"graph_control": "chain"}
    control = replace(checkpoint, metadata=replace(checkpoint.metadata, options=options))
    control_results = Tagger([control], AnnotatorConfig()).tag_sentences(sentences)
    pairs = zip(tagger.tag_sentences(sentences), control_results, strict=True)
    assert sum(true.spans == chain.spans for true, chain in pairs) < 0.7 * len(sentences)


def test_sentence_has_the_same_spans_alone_in_a_batch_and_in_an_ensemble(tagger):
    sentences = [record.sentence for record in TEST_RECORDS]
    assert tagger.tag_sentences(sentences) == TEST_RECORDS
    assert [tagger(sentence).sentences[0] for sentence in sentences] == TEST_RECORDS
    assert Tagger.load([CHECKPOINT, CHECKPOINT]).tag_sentences(sentences) == TEST_RECORDS
    assert tagger.types == ["SUBJ"]


def test_tagger_parses_raw_text():
    result = Tagger.load(CHECKPOINT, parser="builtin")("Ana met Ed.")
    assert "syn" in result.sentences[0].sentence.graphs
    assert result.spans[0] == (0, 3, "SUBJ", "Ana")


def test_tagger_refuses_input_without_a_graph(tagger):
    with pytest.raises(InputError, match="the model reads 'syn', which the input lacks"):
        tagger("Ana met Ed.")


def test_show_draws_the_spans_and_the_gates(gcn_nmt, tagger):
    record = TEST_RECORDS[0]
    stdout = gcn_nmt("show", "--path", CHECKPOINT, "--line=1", DATA / "test.jsonl").out
    assert record.format_spans() in stdout
    assert len(tagger.inspect(record.sentence).gates) == len(record.sentence.words) - 1


def test_raw_text_gets_character_offsets(train_on_rows, gcn_nmt, tmp_path):
    checkpoint = train_on_rows("names", NAME_ROWS, train_flags=["--no-crf"])
    text_path = tmp_path / "input.txt"
    text_path.write_text("the  Ana\u00a0Bo.  Ana Bo met it\n\n")
    first, blank = map(json.loads, gcn_nmt("tag", "--path", checkpoint, text_path).out.splitlines())
    assert first["spans"][0] == {"start": 5, "end": 11, "type": "PER", "text": "Ana\u00a0Bo"}
    assert [span["start"] for span in first["spans"]] == [5, 14, 25]
    assert blank == {"id": 2, "text": "", "spans": []}

    json_path = tmp_path / "input.jsonl"
    json_path.write_text('{"id": "a", "text": "the Ana Bo."}\n')
    assert json.loads(gcn_nmt("tag", "--path", checkpoint, json_path).out)["id"] == "a"
    gcn_nmt("tag", "--path", checkpoint, json_path, "-o", tmp_path / "output.conll")
    assert NAME_ROWS.startswith((tmp_path / "output.conll").read_text())

    tagger = Tagger.load(checkpoint)
    long_sentence = Sentence(("the", "Ana", "Bo", ".") * 600)
    assert tagger(long_sentence).sentences[0].spans[-1] == Entity(2397, 2399, "PER")

    @settings(max_examples=40)
    @given(st.lists(st.sampled_from(["Ana Bo", "it", ". ", " ", "\n", "\u200b", "e\u0301", "’"])))
    def check_offsets(fragments):
        text = "".join(fragments)
        result = tagger(text)
        assert result.text == text
        names = []
        for tagged in result.sentences:
            names += ["".join(tagged.sentence.words[start:end]) for start, end, _ in tagged.spans]
        assert ["".join(text[span.start : span.end].split()) for span in result.spans] == names

    check_offsets()


def test_entity_pooling_reads_mentions_from_a_column_or_a_tagger(train_on_rows, gcn_nmt, tmp_path):
    pooling_flags = ["--entity-pooling", "--base-encoder=none"]  # only pooling links the words
    events = train_on_rows("events", EVENT_ROWS, ["--entity-column=3"], pooling_flags)
    names = train_on_rows("names", "it\tB-PER\nfell\tO\n\n")
    rows_path = tmp_path / "input.conll"
    rows_path.write_text(EVENT_ROWS)
    gcn_nmt("tag", "--path", events, rows_path, "--entity-column=3", "-o", tmp_path / "a.conll")
    assert (tmp_path / "a.conll").read_text() == "it\tO\nfell\tO\n\nit\tO\nfell\tB-EVENT\n\n"
    gcn_nmt("tag", "--path", events, rows_path, "--entities", names, "-o", tmp_path / "b.conll")
    assert (tmp_path / "b.conll").read_text() == "it\tO\nfell\tB-EVENT\n\n" * 2
    assert "--entities" in gcn_nmt("tag", "--path", events, rows_path, succeeds=False).err
    stderr = gcn_nmt("tag", "--path", names, rows_path, "--entities", names, succeeds=False).err
    assert "trained without --entity-pooling" in stderr


def test_pretrained_tagger_predicts_words_from_subwords(train_on_rows, tiny_bert):
    rows = "dogs\tB-PET\nsee\tO\nowls\tB-BIRD\n\n"
    checkpoint = train_on_rows(
        "bert",
        rows,
        train_flags=["--pretrained", tiny_bert, "--lr=0.005", "--encoder-embed-dim=16"],
    )
    spans = Tagger.load(checkpoint)("dogs see owls").spans
    assert [(span.text, span.type) for span in spans] == [("dogs", "PET"), ("owls", "BIRD")]


def test_prepare_parses_only_sentences_without_a_tree(gcn_nmt, tmp_path):
    parsed_path = write_corpus(tmp_path / "parsed.jsonl", 2, seed=0)
    columns_path = tmp_path / "columns.conll"
    columns_path.write_text("Ana\tB-PER\nleft\tO\n")
    words_path = tmp_path / "words.conll"
    words_path.write_text("Bo\nleft\n")
    flags = ["--train", parsed_path, "--valid", columns_path, "--test", words_path]
    stderr = gcn_nmt("prepare", "tags", *flags, "--destdir", tmp_path / "data").err
    assert "the valid set has span types that the training set lacks" in stderr
    assert "types: SUBJ 2" in stderr
    splits = {
        split: list(read_tagged_records(tmp_path / "data" / f"{split}.jsonl"))
        for split in DatasetDirectory.open(tmp_path / "data").splits
    }
    assert splits["train"] == list(read_tagged_records(parsed_path))
    assert splits["valid"][0].sentence.tags["upos"] == ("PROPN", "VERB")
    assert not splits["test"][0].is_labeled

    flags = ["--train", words_path, "--valid", columns_path, "--destdir", tmp_path / "other"]
    assert "has no span" in gcn_nmt("prepare", "tags", *flags, succeeds=False).err


def test_prepare_warns_about_inclusive_character_offsets(gcn_nmt, tmp_path):
    path = tmp_path / "corpus.jsonl"
    path.write_text('{"text": "We left Rome.", "spans": [[8, 11, "LOC"]]}\n')
    flags = ["--train", path, "--valid", path, "--parser=none", "--destdir", tmp_path / "data"]
    assert "end inside a word, as in 'Rom|e'" in gcn_nmt("prepare", "tags", *flags).err


def test_exported_tagger_is_fine_tuned_with_a_new_type(gcn_nmt, train_in_process, tmp_path):
    corpus = write_corpus(tmp_path / "corpus.jsonl", 8, seed=3)
    corpus.write_text(corpus.read_text().replace("SUBJ", "AGENT"))
    exported = tmp_path / "model.pt"
    gcn_nmt("export", CHECKPOINT, "-o", exported)
    data = tmp_path / "data"
    split_flags = ["--train", corpus, "--valid", corpus]
    gcn_nmt("prepare", "tags", *split_flags, "--reuse", exported, "--destdir", data)
    flags = ["--finetune-from-model", exported, "--max-update=1", "--save-dir", tmp_path / "run"]
    train_in_process(*FLAGS, *flags, data=data)
    tagger = Tagger.load(tmp_path / "run" / "checkpoint_last.pt")
    assert tagger.types == ["SUBJ", "AGENT"]
    assert tagger.tag_sentences([record.sentence for record in TEST_RECORDS]) == TEST_RECORDS


def test_tagger_reads_a_spacy_document():
    document = pytest.importorskip("spacy").blank("en")("Ana met Ed.")
    tagger = Tagger.load(CHECKPOINT, parser="builtin")
    assert tagger(document).spans == tagger([document])[0].spans == tagger(document.text).spans


def test_pretokenized_applies_to_json_text(gcn_nmt, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "Ana met Ed."}')
    flags = ["--path", CHECKPOINT, "--parser=builtin", "--pretokenized", "--format=columns"]
    assert gcn_nmt("tag", tmp_path / "a.jsonl", *flags).out.split()[::2] == ["Ana", "met", "Ed."]


@pytest.mark.parametrize("output_name", ["a.txt", "model.safetensors"])
def test_tag_does_not_overwrite_brat_text_or_model_of_directory(gcn_nmt, tmp_path, output_name):
    for name in ("a.ann", output_name):
        (tmp_path / name).touch()
    flags = ["--path", tmp_path, "-o", tmp_path / output_name]
    error = gcn_nmt("tag", tmp_path / "a.ann", *flags, succeeds=False).err
    assert "is the same file as the input" in error
