"""Role labeling through the real commands, on a toy language whose roles only the tree shows."""

import json
import random
import re

import pytest

from gcn_nmt import Annotator, InputError, Sentence, Translator
from gcn_nmt.checkpoints.state import read_state
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.formats.sentences import read_sentences, write_sentences
from gcn_nmt.graphs.sentence import ROOT, Arc, Frame
from gcn_nmt.pipelines.roles import RolePipeline
from gcn_nmt_cli.main import main

TASK = ["--task", "semantic_role_labeling"]
TINY_SIZES = """--encoder-embed-dim 16 --encoder-hidden-size 32 --encoder-layers 1
    --role-embed-dim 8 --dropout 0 --edge-dropout 0 --lr 0.02 --warmup-updates 10 --max-tokens 256
    --precision fp32 --log-format json""".split()
TINY_MODEL = ["--arch", "gcn_srl", *TINY_SIZES]
NOUNS = "dog cat fox owl cow pig".split()
UPOS = ("NOUN", "NOUN", "NOUN", "VERB", "ADV")
VERB_INDEX = 3
ADVERB_INDEX = 4


def generate_sentences(count, seed):
    """Return sentences of three nouns, a verb and an adverb.

    Any two of the nouns are the verb's arguments. The adverb `up` changes its sense.
    """
    rng = random.Random(seed)
    sentences = []
    for _ in range(count):
        nouns = rng.sample(NOUNS, 3)
        verb = rng.choice(["see", "give"])
        adverb = rng.choice(["up", "now"])
        agent, theme, modifier = rng.sample(range(3), 3)
        tree = [
            Arc(VERB_INDEX, agent, "nsubj"),
            Arc(VERB_INDEX, theme, "obj"),
            Arc(ADVERB_INDEX, modifier, "nmod"),
            Arc(ROOT, VERB_INDEX, "root"),
            Arc(VERB_INDEX, ADVERB_INDEX, "advmod"),
        ]
        tree.sort(key=lambda arc: arc.dependent)
        words = (*nouns, verb, adverb)
        sentence = Sentence(words, {"syn": tuple(tree)}, {"lemma": words, "upos": UPOS})
        roleset = f"{verb}.02" if adverb == "up" else f"{verb}.01"
        frame = Frame(VERB_INDEX, roleset, ((agent, "A0"), (theme, "A1")))
        sentences.append(sentence.with_frames([frame]))
    return sentences


def concatenate_sentences(sentences):
    """Return one sentence with the words, tags and trees of `sentences`, and without roles."""
    words = ()
    tree = []
    for sentence in sentences:
        offset = len(words)
        for head, dependent, label in sentence.graphs["syn"]:
            tree.append(Arc(ROOT if head == ROOT else offset + head, offset + dependent, label))
        words += sentence.words
    return Sentence(words, {"syn": tuple(tree)}, {"lemma": words, "upos": UPOS * len(sentences)})


def save_sentences(path, sentences, format="propositions"):
    with path.open("w", encoding="utf-8") as file:
        write_sentences(sentences, file, format)
    return path


@pytest.fixture(scope="module")
def work_directory(tmp_path_factory):
    """Contains a file for each split, and the data directory `data`, with the files' own trees."""
    directory = tmp_path_factory.mktemp("roles")
    flags = ["--parser=none", f"--destdir={directory / 'data'}"]
    for split, size in {"train": 400, "valid": 30, "test": 41}.items():
        path = save_sentences(directory / split, generate_sentences(size, seed=size))
        flags.append(f"--{split}={path}")
    assert main(["prepare", "roles", *flags]) == 0
    return directory


@pytest.fixture(scope="module")
def data(work_directory):
    return work_directory / "data"


@pytest.fixture(scope="module")
def checkpoint(run, work_directory, data):
    flags = [*TASK, *TINY_MODEL, "--save-dir", work_directory / "run"]
    log = run("fairseq-train", data, *flags, "--max-epoch", 7, "--patience", -1).stdout
    (work_directory / "log").write_text(log)
    return work_directory / "run" / "checkpoint_best.pt"


def test_training_learns_roles_from_tree_and_keeps_best_checkpoint(checkpoint, work_directory):
    entries = re.findall(r"\| valid \| (.*)", (work_directory / "log").read_text())
    best_f1 = max(float(json.loads(entry)["valid_f1"]) for entry in entries)
    assert read_state(checkpoint)["extra_state"]["val_loss"] == best_f1 == 100


@pytest.mark.parametrize("sentence_count", [1, 60], ids=["one window", "several windows"])
def test_inspection_has_gate_for_each_arc(checkpoint, gcn_nmt, tmp_path, sentence_count):
    sentence = concatenate_sentences(generate_sentences(sentence_count, seed=1))
    gates = RolePipeline.load(checkpoint).inspect(sentence).gates
    expected_arcs = sorted(arc for arc in sentence.graphs["syn"] if arc.head != ROOT)
    assert sorted(gate.arc for gate in gates) == expected_arcs
    assert all(0 < gate.along < 1 and 0 < gate.against < 1 for gate in gates)
    path = save_sentences(tmp_path / "input.jsonl", [sentence], "jsonl")
    svg = gcn_nmt("show", path, "--path", checkpoint, "--format=svg").out
    assert f"layer 1: {gates[0].along:.2f} along" in svg
    assert ">A0<" in svg


def test_entry_points_agree_on_scores(checkpoint, work_directory, data, run, gcn_nmt, tmp_path):
    test_file = work_directory / "test"
    ensemble = f"{checkpoint}:{checkpoint.with_name('checkpoint_last.pt')}"
    flags = [data, *TASK, "--precision", "fp32", "--path"]
    generate_output = run("fairseq-generate", *flags, ensemble).stdout
    (tmp_path / "generated").write_text(generate_output)
    annotate_command = ["annotate", test_file, "--source-format=conllu", "--srl", ensemble]
    gcn_nmt(*annotate_command, "--keep-predicates", "-o", tmp_path / "gold_predicates")
    gcn_nmt(*annotate_command, "--format=conll2009", "-o", tmp_path / "detected_predicates")

    score_command = ["score", "roles", "--gold", test_file, "--json", "--pred"]
    expected = json.loads(gcn_nmt(*score_command, tmp_path / "generated").out)
    for name in ("gold_predicates", "detected_predicates"):
        assert json.loads(gcn_nmt(*score_command, tmp_path / name).out) == expected
    for name in ("generated", "gold_predicates"):
        stdout = run("gcn-nmt", *score_command, "-", input=(tmp_path / name).read_bytes()).stdout
        assert json.loads(stdout) == expected
    assert expected["all"]["arguments"]["gold"] == 82
    labeled_f1 = expected["all"]["labelled"]["f1"]
    assert labeled_f1 > 97
    assert f"f1 {labeled_f1:.2f}" in generate_output
    assert "| f1 100 " in run("fairseq-validate", *flags, checkpoint).stdout


def test_keep_predicates_ignores_input_frames(checkpoint):
    annotator = Annotator.load(srl=checkpoint, keep_predicates=True, precision="fp32")
    [gold] = generate_sentences(1, seed=5)
    mislabeled = gold.with_frames([Frame(VERB_INDEX, "other.09", ((ADVERB_INDEX, "A5"),))])
    assert annotator(mislabeled).frames == annotator(gold).frames == gold.frames
    assert annotator(gold.with_frames([Frame(0, "x", ())])).predicates == (0,)
    with pytest.raises(InputError, match="--keep-predicates"):
        annotator("dog cat see")


def test_checkpoint_labels_raw_text_and_translation_data(checkpoint, tiny, run, gcn_nmt, tmp_path):
    lines = ["The dog and the cat see an owl now", "", "Pigs give up. " * 150]
    (tmp_path / "text.en").write_text("\n".join(lines))
    (tmp_path / "text.de").write_text("eins\nzwei\ndrei")
    gcn_nmt("annotate", tmp_path / "text.en", "--srl", checkpoint, "-o", tmp_path / "out.conllu")
    short, blank, long = read_sentences(tmp_path / "out.conllu")
    assert [frame.name for frame in short.frames if frame.word == 5] == ["see.01"]
    assert blank.words == ()
    assert len(long.graphs["syn"]) == 600
    assert max(long.predicates) > 550

    prefixes = [f"--{split}pref={tmp_path / 'text'}" for split in ("train", "valid")]
    flags = ["-s=en", "-t=de", *prefixes, "--srl", checkpoint, "--destdir", tmp_path / "data"]
    gcn_nmt("prepare", "translation", *flags)
    assert set(DatasetDirectory.open(tmp_path / "data").schema.graphs["sem"]) <= {"A0", "A1"}
    flags = [*tiny, "--max-update=1", "--disable-validation", "--save-dir", tmp_path / "run"]
    run("fairseq-train", tmp_path / "data", *flags)
    translation_checkpoint = tmp_path / "run" / "checkpoint_last.pt"
    with pytest.raises(InputError, match="--srl CHECKPOINT"):
        Translator.load(translation_checkpoint)(lines[0])
    translator = Translator.load(translation_checkpoint, srl=checkpoint)
    assert len(list(translator.translate(lines[:2], beam=1))) == 2


def test_pretrained_encoder_is_batch_invariant(run, data, tiny_bert, tmp_path):
    flags = ["--pretrained", tiny_bert, "--save-dir", tmp_path, "--max-update", 12]
    run("fairseq-train", data, *TASK, *TINY_MODEL, *flags)
    path = tmp_path / "checkpoint_last.pt"
    annotator = Annotator.load(srl=path, keep_predicates=True, precision="fp32")
    sentences = generate_sentences(6, seed=3)
    assert list(annotator.annotate(sentences)) == list(map(annotator, sentences))


def test_labeler_without_lemmas_records_its_language(run, gcn_nmt, tmp_path):
    sentences = [sentence.without({"lemma"}) for sentence in generate_sentences(5, seed=0)]
    path = save_sentences(tmp_path / "corpus", sentences)
    flags = ["--train", path, "--valid", path, "-l=de", "--destdir", tmp_path / "data"]
    gcn_nmt("prepare", "roles", *flags)
    flags = [*TASK, *TINY_MODEL, "--max-update=1", "--save-dir", tmp_path]
    run("fairseq-train", tmp_path / "data", *flags)
    annotator = Annotator.load(srl=tmp_path / "checkpoint_last.pt")
    assert annotator(sentences[0]).parts == sentences[0].parts
    with pytest.raises(InputError, match="reads English, not 'de'"):
        annotator("Ana schläft.")


def test_training_refuses_predicted_graph_as_input(run, data, tmp_path):
    flags = [*TASK, *TINY_MODEL, "--graph-layers=syn,sem", "--save-dir", tmp_path]
    assert "predicts sem" in run("fairseq-train", data, *flags, succeeds=False).stderr


@pytest.mark.parametrize(
    ("name", "predicate_count"),
    [
        ("conll2009-trial/CoNLL2009-ST-English-trial.txt.gz", 101),
        ("conll2009-trial/CoNLL2009-ST-German-trial.txt.gz", 188),
        ("up-chinese/zh-up-dev.conllu.gz", 1257),
    ],
)
def test_conll2009_recipe_trains_on_sample(real_data, run, tmp_path, name, predicate_count):
    files = [real_data / name] * 3
    stdout = run(
        "bash", "recipes/conll2009.sh", *files, tmp_path, *TINY_SIZES, "--max-update=5"
    ).stdout
    assert re.search(rf"predicates +{predicate_count:,} +100.00 +100.00", stdout)
