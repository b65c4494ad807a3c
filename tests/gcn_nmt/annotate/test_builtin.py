"""The built-in English annotator, through the Python API."""

import pickle
import sys
from itertools import islice, repeat
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gcn_nmt import ROOT, Annotator, Arc, InputError, Sentence
from gcn_nmt.annotate.builtin import BUILTIN
from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.formats.sentences import read_sentences
from gcn_nmt.scoring.matches import PRFCounts
from gcn_nmt.scoring.parses import match_sentence

UNUSUAL_WORDS = ["[SEP]", "\u200b", "😀", "猫", "x-" * 99, "runs", ".", "He", "ﬁ", "e\u0301"]


def assert_one_tree(sentence):
    tree = sentence.graphs["syn"]
    heads = {arc.dependent: arc.head for arc in tree}
    assert len(tree) == len(heads) == len(sentence.words)
    assert [arc.head for arc in tree if arc.label == "root"] == [ROOT]
    assert list(heads.values()).count(ROOT) == 1
    for index in heads:
        visited = set()
        while index != ROOT:
            assert index not in visited
            visited.add(index)
            index = heads[index]


def test_annotator_tags_parses_and_labels_a_sentence(annotator):
    sentence = annotator("The teacher gave the students two books.")
    assert sentence.tags["lemma"][2:] == ("give", "the", "student", "two", "book", ".")
    assert sentence.tags["upos"][:3] == ("DET", "NOUN", "VERB")
    assert {Arc(2, 1, "nsubj"), Arc(2, 4, "iobj"), Arc(2, 6, "obj")} < {*sentence.graphs["syn"]}
    assert {Arc(2, 1, "ARG0"), Arc(2, 4, "ARG2"), Arc(2, 6, "ARG1")} <= {*sentence.graphs["sem"]}


def test_annotator_labels_the_roles_of_a_passive(annotator):
    roles = annotator("The window was broken by a child.").graphs["sem"]
    assert {Arc(3, 1, "ARG1"), Arc(3, 6, "ARG0")} <= set(roles)


def test_annotator_returns_an_empty_role_graph_without_predicates(annotator):
    assert annotator("Good morning").graphs["sem"] == ()


def test_annotator_returns_a_list_equal_to_single_results_with_blank_lines(annotator):
    lines = ["He left. She stayed.", "", "\u200b ", "Dogs that bark rarely bite people, they say."]
    actual = annotator(lines)
    assert [len(sentence.words) for sentence in actual] == [6, 0, 0, 10]
    assert actual == [annotator(line) for line in lines]
    assert annotator([]) == []


@settings(max_examples=25)
@given(st.lists(st.sampled_from(UNUSUAL_WORDS), min_size=1))
def test_annotator_builds_one_tree_for_any_words(annotator, words):
    sentence = annotator(Sentence(tuple(words)))
    assert sentence.words == tuple(words)
    assert_one_tree(sentence)


@pytest.mark.parametrize("phrase", ["The dog chased cats. ", "and the dog chased cats "])
def test_annotator_annotates_all_of_a_line_of_2000_words(annotator, phrase):
    sentence = annotator(phrase * 400)
    assert len(sentence.words) == 2000
    assert_one_tree(sentence)
    assert max(sentence.predicates) > 1950


@pytest.mark.parametrize("word", ["a" * 8000, "ａ" * 8000, "a" + "\u0301" * 8000])
def test_annotator_annotates_a_word_of_8000_characters(annotator, word):
    [sentence] = annotator.complete([f"He typed {word}"], {"syn"})
    assert sentence.words == ("He", "typed", word)
    assert_one_tree(sentence)


def test_annotate_streams_endless_input(annotator):
    assert len(list(islice(annotator.annotate(repeat("")), 3))) == 3


def test_annotator_survives_pickling_with_its_options():
    original = Annotator.load(srl="none", precision="fp32")
    restored = pickle.loads(pickle.dumps(original))
    actual = restored("The old man left.")
    assert actual == original("The old man left.")
    assert set(actual.graphs) == {"syn"}


def test_annotator_refuses_another_release_than_the_recorded_one():
    annotator = Annotator(AnnotatorConfig(), {"kind": "builtin", "sha256": "0" * 64})
    with pytest.raises(InputError, match="another release of the annotator builtin"):
        annotator.complete(["He left."], {"syn"})


def test_annotator_needs_neither_fairseq_nor_transformers(run):
    assert BUILTIN.stat().st_size <= 30_000_000
    code = "import sys, gcn_nmt; gcn_nmt.Annotator.load()('Hi'); print(*sys.modules)"
    modules = run(Path(sys.executable).name, "-c", code).stdout.split()
    assert "torch" in modules
    assert not {"fairseq", "transformers", "huggingface_hub"} & set(modules)


@pytest.mark.parametrize(
    ("corpus", "metric", "min_f1"),
    [
        ("ud-english-ewt/en_ewt-ud-dev", "las", 86),
        ("up-english-ewt/en_ewt-up-dev", "arguments", 74),
    ],
)
def test_annotator_is_accurate_on_real_data(annotator, real_data, corpus, metric, min_f1):
    references = list(read_sentences(real_data / f"{corpus}.conllu.gz"))[::4]
    predictions = annotator([Sentence(reference.words) for reference in references])
    counts = PRFCounts()
    for reference, prediction in zip(references, predictions, strict=True):
        counts = counts.plus(match_sentence(reference, prediction).get(metric, PRFCounts()))
    assert counts.f1 > min_f1


def test_annotator_is_independent_of_the_thread_count_and_preserves_it(annotator):
    lines = [f"{count} dogs chased the cat" + " and barked" * (count % 9) for count in range(300)]
    original_thread_count = torch.get_num_threads()
    results = {}
    for thread_count in (1, 2):
        torch.set_num_threads(thread_count)
        results[thread_count] = annotator(lines)
        assert torch.get_num_threads() == thread_count
    torch.set_num_threads(original_thread_count)
    assert results[1] == results[2]
