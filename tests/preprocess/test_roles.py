"""`prepare roles` stores trees like those that a model gets at inference."""

import io
from itertools import islice

import pytest

from gcn_nmt import Arc, Sentence
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.formats.sentences import read_sentences, write_sentences
from gcn_nmt.graphs.sentence import Frame

ENGLISH = "The old dog barks at the small cat in the garden"
GERMAN = "Der alte Hund bellt im Garten eine kleine Katze an"


def build_sentences(text, last_words):
    """Return `text` with each of `last_words`, and with a tree that no parser would produce."""
    sentences = []
    for last_word in last_words:
        words = (*text.split(), last_word)
        tree = tuple(Arc(index - 1, index, "gold") for index in range(len(words)))
        sentence = Sentence(words, {"syn": tree}, {"xpos": ("GOLD",) * len(words)})
        sentences.append(sentence.with_frames([Frame(3, "bark.01", ((2, "A0"),))]))
    return sentences


def format_sentences(sentences, format):
    file = io.StringIO()
    write_sentences(sentences, file, format)
    return file.getvalue()


@pytest.fixture
def prepare(gcn_nmt, piped, tmp_path):
    """Prepare sentences that start with `text`, and return the stored training set and schema."""

    def run(*flags, text=ENGLISH, format="propositions", edit=str):
        arguments = ["--destdir", tmp_path, "--precision=fp32"]
        for split, last_words in {"train": ".!?", "valid": ";"}.items():
            content = format_sentences(build_sentences(text, last_words), format)
            arguments += [f"--{split}", piped(edit(content))]
        gcn_nmt("prepare", "roles", *arguments, *flags)
        return list(read_sentences(tmp_path / "train.jsonl")), DatasetDirectory.open(
            tmp_path
        ).schema

    return run


def test_prepare_parses_english_gold_trees_by_default(prepare, annotator, caplog):
    sentences, schema = prepare()
    for actual, gold in zip(sentences, build_sentences(ENGLISH, ".!?"), strict=True):
        assert actual.graphs["syn"] == annotator(Sentence(gold.words)).graphs["syn"]
        assert actual.frames == gold.frames
        assert "xpos" not in actual.tags  # the parser does not assign it
    assert schema.annotator["kind"] == "builtin"
    assert not caplog.records


@pytest.mark.parametrize(
    ("flags", "format"),
    [(["--parser=none"], "propositions"), ([], "conll2009"), (["--gold-columns"], "conll2009")],
)
def test_prepare_keeps_requested_or_predicted_trees(prepare, caplog, flags, format):
    _, schema = prepare(*flags, format=format)
    assert schema.graphs["syn"] == ["gold"]
    assert schema.annotator == {"kind": "file"}
    assert not caplog.records


def test_prepare_parses_conll2009_without_predicted_columns(prepare):
    def clear_predicted_trees(content):
        rows = [line.split("\t") for line in content.split("\n")]
        for row in rows:
            if len(row) > 1:
                row[9] = row[11] = "_"
        return "\n".join("\t".join(row) for row in rows)

    _, schema = prepare(format="conll2009", edit=clear_predicted_trees)
    assert schema.annotator["kind"] == "builtin"


@pytest.mark.parametrize(
    ("flags", "reason"),
    [(["-l=de"], "no built-in parser reads -l de"), ([], "not English (3 of 3")],
)
def test_prepare_keeps_trees_of_other_language_with_warning(prepare, caplog, flags, reason):
    _, schema = prepare(*flags, text=GERMAN)
    assert schema.graphs["syn"] == ["gold"]
    assert reason in caplog.text


def test_prepare_warns_about_parser_trained_on_corpus(gcn_nmt, real_data, tmp_path, caplog):
    flags = ["--destdir", tmp_path / "data"]
    for split, name in {"train": "train", "valid": "dev"}.items():
        corpus = read_sentences(real_data / "up-english-ewt" / f"en_ewt-up-{name}.conllu.gz")
        sample = list(islice(corpus, 0, 2000, 8))
        (tmp_path / f"{split}.jsonl").write_text(format_sentences(sample, "jsonl"))
        flags += [f"--{split}", tmp_path / f"{split}.jsonl"]
    gcn_nmt("prepare", "roles", *flags)
    assert "probably trained on this corpus" in caplog.text
