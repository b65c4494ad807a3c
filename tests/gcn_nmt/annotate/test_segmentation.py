"""One record for each sentence."""

from gcn_nmt import Annotator, Arc, Sentence
from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.formats.raw_text import split_words
from gcn_nmt.graphs.metadata import Metadata


def test_split_sentences_uses_the_recorded_language_and_loads_no_model():
    fingerprint = {"kind": "checkpoint", "sha256": "0" * 64, "language": "de"}  # cannot be loaded
    lines = ["Er kam am 3. Oktober. Sie blieb.", "", "\u200b", " Ja "]
    actual = Annotator(AnnotatorConfig(), fingerprint).split_sentences(lines)
    assert actual == [["Er kam am 3. Oktober.", "Sie blieb."], [], [], ["Ja"]]


def test_split_sentences_splits_full_width_text(annotator):
    sentences = ["Ｄｒ． Ｌｅｅ ｌｅｆｔ．", "Ｗｅ ｓｔａｙｅｄ．"]
    assert annotator.split_sentences([" ".join(sentences)]) == [sentences]


def test_annotate_yields_each_sentence_and_marks_paragraphs(annotator):
    lines = ['Dr. Lee said "Go." We left.', "", "It rained."]
    actual = list(annotator.annotate(lines, split_sentences=True))
    assert actual == annotator(['Dr. Lee said "Go."', "We left.", "It rained."])
    comments = [sentence.metadata.comments for sentence in actual]
    assert comments == [("# newpar",), (), ("# newpar",)]


def test_annotate_splits_pretokenized_lines(annotator):
    lines = [split_words(text, pretokenized=True) for text in ("He left . She stayed .", "")]
    actual = [sentence.words for sentence in annotator.annotate(lines, split_sentences=True)]
    assert actual == [("He", "left", "."), ("She", "stayed", ".")]


def test_annotate_divides_tags_and_metadata_among_the_sentences_of_a_record(annotator):
    metadata = Metadata(
        id="doc7",
        json_fields={"genre": "news"},
        comments=("# source = synthetic",),
        misc=("A=1", "_", "_", "B=2", "_", "_", "_"),
        extra_rows=(("5-6", "can't", *"________"),),
        word_count=7,
    )
    words = ("Ana", "left", ".", "Eva", "ca", "n't", ".")
    tags = {"ner": ("PER", "O", "O", "PER", "O", "O", "O")}
    record = Sentence(words, {}, tags, "Ana left. Eva can't.", metadata)
    first, second = annotator.annotate([record], split_sentences=True)
    assert [first.text, second.text] == ["Ana left.", "Eva can't."]
    assert [first.metadata.id, second.metadata.id] == ["doc7-1", "doc7-2"]
    assert first.metadata.comments == ("# source = synthetic",)
    assert second.metadata.json_fields == {"genre": "news"}
    assert second.metadata.misc == ("B=2", "_", "_", "_")
    assert second.metadata.extra_rows == (("2-3", "can't", *"________"),)
    assert second.tags["ner"] == ("PER", "O", "O", "O")


def test_annotate_does_not_cut_a_graph_that_it_keeps(annotator, caplog):
    record = Sentence(("Ana", "left", ".", "She", "ran", "."), {"coref": (Arc(0, 3, "same"),)})
    [actual] = annotator.annotate([record], split_sentences=True)
    assert actual.graphs["coref"] == record.graphs["coref"]
    assert "1 records of several sentences were not split" in caplog.text
