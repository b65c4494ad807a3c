from pathlib import Path

import pytest

from gcn_nmt import Translator

spacy = pytest.importorskip("spacy")

MODELS = Path(__file__).parents[2] / "fixtures" / "release_0_5_0" / "models"


@pytest.fixture(scope="module")
def vocabulary():
    return spacy.vocab.Vocab()


def test_annotator_keeps_words_of_document(annotator, vocabulary):
    words = ["New York", "\n", "sleeps", "."]
    document = spacy.tokens.Doc(vocabulary, words, [False, False, False, False])
    sentence = annotator(document)
    assert sentence.words == ("New York", "sleeps", ".")
    assert len(sentence.graphs["syn"]) == 3
    assert annotator([document[2:], document[:0]])[0].words == ("sleeps", ".")
    with pytest.raises(TypeError, match="expected many lines"):
        next(annotator.annotate(document))


def test_translator_gives_same_result_for_document_and_text(vocabulary):
    translator = Translator.load(MODELS / "gcn_birnn" / "checkpoint_last.pt", precision="fp32")
    words = "The man waits . A queen sleeps .".split()
    spaces = [True, True, False, True, True, True, False, False]
    document = spacy.tokens.Doc(vocabulary, words, spaces)
    expected = translator(document.text)
    assert translator(document) == expected
    assert translator([document]) == [expected]
    assert translator.gates(document) == translator.gates(document.text)
