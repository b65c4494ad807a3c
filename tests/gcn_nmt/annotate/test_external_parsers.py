"""Stanza and spaCy, with real models that are trained here on a synthetic treebank.

Stanza needs an environment of its own: `make test-stanza` runs the tests with "stanza" in their id.
"""

import random
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
import spacy
import torch
from spacy.training import Example

from gcn_nmt import ROOT, Annotator, Arc, InputError, Sentence, Translator
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.formats.sentences import read_sentences, write_sentences
from gcn_nmt.graphs.sentence import strip_whitespace

LINES = ["Ana geht zum Haus.", "", "Eva geht zum Markt. Ana geht zum See.", " a\tb  😀 <s> _ "]
HEADS = [1, ROOT, 4, 4, 1, 1]
LABELS = "nsubj root case det obl punct".split()
UPOS = tuple("PROPN VERB ADP DET NOUN PUNCT".split())

requires_stanza = pytest.mark.skipif(not find_spec("stanza"), reason="run make test-stanza")


def generate_treebank():
    rng = random.Random(0)
    tree = tuple(map(Arc, HEADS, range(len(HEADS)), LABELS))
    sentences = []
    for _ in range(60):
        subject = rng.choice(["Ana", "Eva", "Otto"])
        noun = rng.choice(["Haus", "Markt", "See"])
        words = (subject, "geht", "zu", "dem", noun, ".")
        tokens = (subject, "geht", "zum", "", noun, ".")
        tags = {"token": tokens, "upos": UPOS, "xpos": UPOS, "lemma": words}
        sentences.append(Sentence(words, {"syn": tree}, tags, f"{subject} geht zum {noun}."))
    return sentences


def train_spacy_parser(pipeline, examples, directory):
    """Train a parser on `examples`, save the pipeline, and return its name for `--parser`."""
    spacy.util.fix_random_seed(0)
    pipeline.add_pipe("parser", config={"min_action_freq": 1})
    pipeline.initialize(lambda: examples)
    for _ in range(15):
        pipeline.update(examples)
    pipeline.to_disk(directory)
    return f"spacy:{directory}"


@pytest.fixture(scope="module")
def stanza_name(run, tmp_path_factory):
    directory = tmp_path_factory.mktemp("stanza")
    treebank_path = directory / "gold.conllu"
    with treebank_path.open("w") as file:
        write_sentences(generate_treebank(), file)
    run(sys.executable, "benchmarks/stanza_models.py", treebank_path, directory, "de", "tiny")
    return f"stanza:{directory}"


@pytest.fixture(scope="module")
def spacy_name(tmp_path_factory):
    pipeline = spacy.blank("de")
    heads = [index if head == ROOT else head for index, head in enumerate(HEADS)]
    labels = [label.replace("root", "ROOT") for label in LABELS]
    paragraph_parse = {"heads": heads + [head + len(heads) for head in heads], "deps": labels * 2}
    sentences = generate_treebank()[:20]
    examples = []
    for first, second in zip(sentences[::2], sentences[1::2], strict=True):
        document = pipeline.make_doc(" ".join(first.words + second.words).replace(" .", "."))
        examples.append(Example.from_dict(document, paragraph_parse))
    return train_spacy_parser(pipeline, examples, tmp_path_factory.mktemp("spacy"))


@pytest.fixture(scope="module", params=[pytest.param("stanza", marks=requires_stanza), "spacy"])
def german_annotator(request):
    return Annotator.load(request.getfixturevalue(f"{request.param}_name"), language="de")


def test_parser_builds_one_tree_for_each_line(german_annotator):
    lines = [*LINES, LINES[0] * 60, "Ana geht zum H" + "a" * 8000, "Ａｎａ geht ｚｕｍ Ｈａｕｓ．"]
    for line, sentence in zip(lines, german_annotator(lines), strict=True):
        assert strip_whitespace(*sentence.tokens) == strip_whitespace(line)
        tree = sentence.graphs["syn"]
        assert [arc.dependent for arc in tree] == list(range(len(sentence.words)))
        assert sum(arc.head == ROOT for arc in tree) == bool(line)
        assert "sem" not in sentence.graphs


def test_parser_keeps_fixed_words(german_annotator):
    words = ("Ana", "geht zum", "Haus")
    assert german_annotator(Sentence(words)).words == words


def test_parser_splits_sentences_with_its_own_model(german_annotator, monkeypatch):
    monkeypatch.delattr("gcn_nmt.annotate.segmentation.split_sentences")
    contraction = "zum" if german_annotator.plan.parser.kind == "stanza" else "zu dem"
    expected = [f"Eva geht {contraction} Markt.", f"Ana geht {contraction} See."]
    line = " ".join(expected)
    actual = german_annotator.split_sentences([expected[0], "", line])
    assert actual == [expected[:1], [], expected]
    assert len(german_annotator(line).words) == 12


def test_builtin_labeler_follows_a_german_parser_only_by_request(spacy_name):
    assert "sem" not in Annotator.load(spacy_name)("The man left").graphs
    assert Annotator.load(spacy_name, srl="builtin")("The man left").predicates == (2,)
    with pytest.raises(InputError, match="reads English, not 'de'"):
        Annotator.load("builtin", language="de")


def test_spacy_parser_returns_the_tree_that_it_learned(spacy_name):
    words = generate_treebank()[0].words
    actual = Annotator.load(spacy_name, language="de")(Sentence(words))
    assert [arc.head for arc in actual.graphs["syn"]] == HEADS


def test_spacy_parser_reads_the_norms_of_spacys_tokenizer(tmp_path):
    # The two examples have the same words, and differ in whether "n't" has the norm "not".
    pipeline = spacy.blank("en")
    contracted = pipeline.make_doc("I can't go")
    without_norms = spacy.tokens.Doc(pipeline.vocab, ["I", "ca", "n't", "go"], [1, 0, 1, 0])
    examples = []
    for document, label in ((contracted, "neg"), (without_norms, "dep")):
        parse = {"heads": [3, 3, 3, 3], "deps": ["nsubj", "aux", label, "ROOT"]}
        examples += [Example.from_dict(document, parse)] * 5
    name = train_spacy_parser(pipeline, examples, tmp_path)
    assert pipeline(without_norms)[2].dep_ == "dep"
    assert pipeline("I can't go")[2].dep_ == "neg"
    assert Annotator.load(name, srl="none")("I can't go").graphs["syn"][2].label == "neg"


@requires_stanza
def test_stanza_multiword_tokens_round_trip_through_conllu(stanza_name, gcn_nmt, tmp_path):
    (tmp_path / "text").write_text(LINES[0])
    conllu = gcn_nmt("annotate", tmp_path / "text", "--parser", stanza_name, "-l", "de").out
    assert "\n3-4\tzum\t" in conllu
    (tmp_path / "text.conllu").write_text(conllu)
    assert next(read_sentences(tmp_path / "text.conllu")).words[2:4] == ("zu", "dem")
    assert gcn_nmt("annotate", tmp_path / "text", "--parser={}.conllu").out == conllu


@requires_stanza
def test_checkpoint_records_its_stanza_parser_and_language(stanza_name, gcn_nmt, run, tmp_path):
    (tmp_path / "text.de").write_text("\n".join(LINES))
    (tmp_path / "text.en").write_text("a\nb\nc\nd")
    data_directory = tmp_path / "data"
    prefixes = [f"--{split}pref={tmp_path / 'text'}" for split in ("train", "valid")]
    prepare_flags = ["-s=de", "-t=en", *prefixes, "--parser", stanza_name]
    gcn_nmt("prepare", "translation", *prepare_flags, "--destdir", data_directory)
    assert list(DatasetDirectory.open(data_directory).schema.graphs) == ["syn"]

    train_flags = "--arch gcn_bow --graph-layers syn --max-update 1 --disable-validation".split()
    run("fairseq-train", data_directory, *train_flags, "--save-dir", tmp_path)
    checkpoint_path = tmp_path / "checkpoint_last.pt"
    with pytest.raises(InputError, match="--parser stanza:DIRECTORY"):
        Translator.load(checkpoint_path)(LINES[0])
    translator = Translator.load(checkpoint_path, parser=stanza_name)
    assert len(translator.gates(LINES[0])) == 5  # six words, since "zum" is two


@pytest.mark.parametrize(
    ("kind", "expected_message"),
    [
        pytest.param("stanza", r"stanza.download\('de'", marks=requires_stanza),
        ("spacy", "spacy download"),
    ],
)
def test_parser_names_the_remedy_for_a_directory_without_models(kind, expected_message, tmp_path):
    with pytest.raises(InputError, match=expected_message):
        Annotator.load(f"{kind}:{tmp_path}", language="de")


def test_stanza_parser_names_the_remedy_if_torch_refuses_a_model(monkeypatch, tmp_path):
    model_path = tmp_path / "model.pt"
    torch.save({"config": Path("not a tensor")}, model_path)

    def load_pipeline(*arguments, **options):
        return torch.load(model_path, weights_only=True)

    monkeypatch.setitem(sys.modules, "stanza", SimpleNamespace(Pipeline=load_pipeline))
    with pytest.raises(InputError, match=r"refuses to load .* pip install 'gcn-nmt\[stanza\]'"):
        Annotator.load(f"stanza:{tmp_path}", language="de")
