import io
import json
from dataclasses import replace

import pytest
from udtools import udeval

from gcn_nmt import ROOT, Arc, Sentence
from gcn_nmt.formats.sentences import write_sentences
from gcn_nmt.scoring.parses import match_sentence


def build_sentence(*rows):
    """Build a sentence from rows of a word, its UPOS, its 1-based head and its arc label."""
    words, upos, heads, labels = zip(*map(str.split, rows), strict=True)
    tree = tuple(Arc(int(head) - 1, index, labels[index]) for index, head in enumerate(heads))
    return Sentence(words, {"syn": tree}, {"upos": upos, "lemma": words})


def write_conllu(path, sentences):
    with path.open("w", encoding="utf-8") as file:
        write_sentences(sentences, file)
    return path


GOLD = build_sentence(
    "My PRON 2 nmod:poss", "e-mail NOUN 3 nsubj", "came VERB 0 root", "! PUNCT 3 punct"
)
PREDICTED = build_sentence(
    "My DET 4 nmod",
    "e X 4 dep",
    "- X 4 dep",
    "mail NOUN 5 nsubj",
    "came VERB 0 root:x",
    "! PUNCT 5 dep",
)


def test_score_parses_equals_the_official_scorer(gcn_nmt, tmp_path):
    without_lemma = replace(GOLD, tags=GOLD.tags | {"lemma": ("_", "e-mail", "come", "!")})
    gold = write_conllu(tmp_path / "gold", [GOLD, without_lemma])
    predicted = write_conllu(tmp_path / "predicted", [PREDICTED, GOLD])
    stdout = gcn_nmt("score", "parses", "--gold", gold, "--pred", predicted, "--json").out
    actual = json.loads(stdout)
    expected = udeval.evaluate(
        udeval.load_conllu(io.StringIO(gold.read_text()), "", {}),
        udeval.load_conllu(io.StringIO(predicted.read_text()), "", {}),
    )
    layers = {"words": "Words", "upos": "UPOS", "lemma": "Lemmas", "uas": "UAS", "las": "LAS"}
    for layer, official_name in layers.items():
        assert 0 < actual[layer]["f1"] < 100
        assert actual[layer]["f1"] == pytest.approx(100 * expected[official_name].f1)


def test_match_sentence_requires_an_arguments_predicate_head_and_label():
    words = tuple("abcd")
    gold = Sentence(words, {"sem": (Arc(1, 0, "A0"), Arc(1, 2, "A1"), Arc(3, 0, "A0"))})
    predicted = Sentence(words, {"sem": (Arc(1, 0, "A0"), Arc(1, 2, "A2"))})
    actual = match_sentence(gold, predicted)
    assert actual["arguments"] == (1, 3, 2)
    assert actual["predicates"] == (1, 2, 1)
    unannotated = Sentence(words, {"syn": (Arc(ROOT, 0, "root"),)})
    assert "arguments" not in match_sentence(unannotated, predicted)


@pytest.mark.parametrize(
    ("sentences", "message"),
    [([GOLD], "has 2 sentences and"), ([GOLD, Sentence(("other",))], "predicted:10: the words")],
)
def test_score_parses_refuses_other_sentences(gcn_nmt, tmp_path, sentences, message):
    gold = write_conllu(tmp_path / "gold", [GOLD, GOLD])
    predicted = write_conllu(tmp_path / "predicted", sentences)
    stderr = gcn_nmt("score", "parses", "--gold", gold, "--pred", predicted, succeeds=False).err
    assert message in stderr
