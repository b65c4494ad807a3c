import gzip
import json
from dataclasses import replace

import pytest

from gcn_nmt import InputError, Sentence
from gcn_nmt.formats.sentences import read_sentences

CONLLU_TEXT = """\
# newdoc id = doc
# sent_id = doc-s42
#  a free comment
# text = Ana didn't, Bo did.
# translation = a = b
1\tAna\tAna\tPROPN\t_\t_\t2\tnsubj\t2:nsubj\tEntity=(person)
2-3\tdidn't\t_\t_\t_\tTypo=Yes\t_\t_\t_\tSpaceAfter=No|Note=x
2\tdid\tdo\tAUX\t_\t_\t0\troot\t0:root\t_
3\tn't\tnot\tPART\t_\t_\t2\tadvmod\t2:advmod\t_
4\t,\t,\tPUNCT\t_\t_\t6\tpunct\t6:punct\t_
5\tBo\tBo\tPROPN\t_\t_\t6\tnsubj\t6.1:nsubj\t_
6\tdid\tdo\tAUX\t_\t_\t2\tconj\t6.1:aux\tSpaceAfter=No
6.1\tgo\tgo\tVERB\t_\t_\t_\t_\t2:conj\t_
7\t.\t.\tPUNCT\t_\t_\t2\tpunct\t2:punct\tSpaceAfter=No

"""


@pytest.fixture
def sentence(parse_sentences):
    [sentence] = parse_sentences(CONLLU_TEXT)
    return sentence


def test_metadata_is_no_tag_and_does_not_affect_equality(sentence):
    assert sentence.parts == {"lemma", "upos", "syn"}
    assert sentence == Sentence(sentence.words, sentence.graphs, sentence.tags, sentence.text)


@pytest.mark.parametrize("format", ["conllu", "jsonl", "propositions"])
def test_conllu_is_unchanged_after_conversion(parse_sentences, format_sentences, sentence, format):
    converted = parse_sentences(format_sentences([sentence], format), format)
    assert format_sentences(converted) == CONLLU_TEXT


def test_metadata_survives_reannotation(parse_sentences, format_sentences, sentence):
    prediction = Sentence(sentence.words, sentence.graphs, sentence.tags)
    annotated = sentence.without(sentence.parts).completed(prediction)
    labeled = annotated.with_frames([(1, "do.01", [(0, "A0")])])
    expected = CONLLU_TEXT.replace("0:root\t_", "0:root\tFrame=do.01|Roles=1:A0")
    expected = expected.replace("a = b\n", "a = b\n# frames = 1\n")
    assert format_sentences([labeled]) == expected

    [reread] = parse_sentences(expected)
    assert format_sentences([reread.without({"sem", "frame"})]) == CONLLU_TEXT


def test_writer_omits_word_metadata_after_retokenization(format_sentences, sentence):
    retokenized = replace(sentence, words=("Ana", "left"), graphs={}, tags={}, text="Ana left")
    lines = format_sentences([retokenized]).splitlines()
    assert "# sent_id = doc-s42" in lines
    assert lines[5:7] == ["1\tAna" + "\t_" * 8, "2\tleft" + "\t_" * 8]


def test_writer_derives_a_missing_text_from_the_spacing(format_sentences, sentence):
    assert format_sentences([replace(sentence, text=None)]) == CONLLU_TEXT


def test_writer_updates_the_spacing_for_a_new_text(format_sentences, sentence):
    actual = format_sentences([replace(sentence, text="Ana didn't ,Bo did.")])
    assert "\t_\tNote=x\n" in actual
    assert "6:punct\tSpaceAfter=No\n" in actual


@pytest.mark.parametrize("format", ["jsonl", "conllu"])
def test_json_id_and_other_keys_survive_conversion(parse_sentences, format_sentences, format):
    record = {"id": "doc7", "words": ["Go"], "source": {"page": 3}, "frames": "kept"}
    sentences = parse_sentences(json.dumps(record), "jsonl")
    converted = parse_sentences(format_sentences(sentences, format), format)
    actual = json.loads(format_sentences(converted, "jsonl"))
    assert {key: actual[key] for key in record} == record


def test_writer_numbers_sentences_without_an_id(format_sentences):
    lines = format_sentences([Sentence(("Go",))] * 2, "jsonl").splitlines()
    assert [json.loads(line)["id"] for line in lines] == [1, 2]


def test_conllx_projective_columns_are_not_kept_as_deps(parse_sentences, format_sentences):
    sentences = parse_sentences("1\tGo\t_\t_\t_\t_\t0\tROOT\t0\tROOT\n")
    assert format_sentences(sentences).endswith("\t0\tROOT\t_\t_\n\n")


def test_jsonl_refuses_metadata_of_the_wrong_length(parse_sentences):
    with pytest.raises(InputError, match=r"jsonl:1: .*need 1 values"):
        parse_sentences('{"words": ["Go"], "conllu": {"misc": ["a", "b"]}}', "jsonl")


@pytest.mark.parametrize("name", ["ud-english-ewt/en_ewt-ud-dev", "ud-pud/de_pud-ud-test"])
def test_real_treebank_is_written_back_unchanged(real_data, format_sentences, name):
    path = real_data / f"{name}.conllu.gz"
    actual = format_sentences(read_sentences(path))
    expected = gzip.decompress(path.read_bytes()).decode()
    assert actual.split("\n") == expected.split("\n")
