"""The warnings about parallel text: each has its counts, and a clean corpus has none."""

import pytest

from preprocess.overlap import warn_about_overlap
from preprocess.synthetic import generate_sentence_pairs
from preprocess.translation.config import TranslationDataConfig
from preprocess.translation.corpus import Corpus
from preprocess.translation.corpus_files import CorpusFiles
from preprocess.translation.text_checks import warn_about_text

ENGLISH = [
    "The old dog sleeps in front of the house.",
    "A child is playing with a red ball outside.",
    "Two women walk to the market in the morning.",
    "We have not seen such weather for years.",
]
GERMAN = [
    "Der alte Hund schläft in der Sonne vor dem Haus.",
    "Ein Kind spielt draußen mit einem roten Ball.",
    "Zwei Frauen gehen am Morgen an den Markt.",
    "So ein Wetter will man seit Jahren nicht sehen.",
]
WITHOUT_ANNOTATOR = ["--parser=none", "--srl=none"]


def encode_lines(lines):
    return "".join(line + "\n" for line in lines).encode()


def test_prepare_does_not_warn_about_clean_text(prepare_text, caplog):
    pairs = generate_sentence_pairs(50, seed=3)
    english = ENGLISH + [source for source, _ in pairs]
    german = GERMAN + [target for _, target in pairs]
    prepare_text(encode_lines(english), encode_lines(german))
    assert not caplog.records


@pytest.mark.parametrize(("target", "remedy"), [(ENGLISH, "swapped"), (GERMAN, "with -s")])
def test_prepare_warns_about_german_source(prepare_text, caplog, target, remedy):
    prepare_text(encode_lines(GERMAN), encode_lines(target), *WITHOUT_ANNOTATOR)
    [message] = caplog.messages
    assert "train.en is probably not English" in message
    assert "4 of 4 tested sentences" in message
    assert remedy in message


def test_prepare_warns_about_german_as_english_target(prepare_text, caplog):
    prepare_text(encode_lines(GERMAN), encode_lines(ENGLISH), "-s=de", "-t=en", *WITHOUT_ANNOTATOR)
    [message] = caplog.messages
    assert message.startswith("the target in")
    assert "swapped" in message


@pytest.mark.parametrize("marked_line", ["It &apos;s a dog .", "A ken@@ nel .", "▁A ▁dog ."])
def test_prepare_warns_about_preprocessed_text(prepare_text, caplog, marked_line):
    source = encode_lines([*ENGLISH, marked_line])
    target = encode_lines([*GERMAN[:3], marked_line, marked_line])
    prepare_text(source, target, *WITHOUT_ANNOTATOR)
    source_message, target_message = caplog.messages
    assert source_message.startswith("1 of 5 source lines in")
    assert target_message.startswith("2 of 5 target lines in")


def test_prepare_warns_about_test_sentences_in_training(prepare_text, tmp_path, caplog):
    (tmp_path / "test.en").write_bytes(encode_lines([*ENGLISH[:2], "A new sentence."]))
    (tmp_path / "test.de").write_bytes(encode_lines(GERMAN[:3]))
    flags = ["--testpref", tmp_path / "test", *WITHOUT_ANNOTATOR]
    prepare_text(encode_lines(ENGLISH), encode_lines(GERMAN), *flags)
    [message] = caplog.messages
    assert message.startswith("2 of 3 test sentences also occur in the training set")


def test_overlap_tolerates_recurring_short_sentences(caplog):
    new_sentences = [f"New sentence {number}." for number in range(18)]
    warn_about_overlap({"train": ["Thank you."], "test": ["Thank you."] * 2 + new_sentences})
    assert not caplog.records


@pytest.mark.parametrize(
    ("corpus_name", "prefixes"),
    [
        ("multi30k", {"train": "train", "valid": "val", "test": "test_2016_flickr"}),
        ("europarl-aligned", {"train": "train", "valid": "dev", "test": "test"}),
    ],
)
def test_checks_accept_real_corpus(real_data, tmp_path, caplog, corpus_name, prefixes):
    config = TranslationDataConfig("en", "de", tmp_path)
    corpora = {}
    for split, prefix in prefixes.items():
        corpora[split] = [Corpus.scan(CorpusFiles.find(real_data / corpus_name / prefix, config))]
    warn_about_text(corpora)
    assert not caplog.records
