"""A model learns the synthetic reordering task from a graph that the user supplies."""

from statistics import mean

from gcn_nmt import Translator
from gcn_nmt.formats.sentences import read_sentences
from preprocess.reordering import write_corpus

SPLIT_SIZES = {"train": 10_000, "valid": 50, "test": 100}
TRAINING_FLAGS = """--graph-layers order --dropout 0 --edge-dropout 0 --weight-decay 0.01
    --max-epoch 10 --encoder-embed-dim 48 --encoder-hidden-size 64 --label-smoothing 0""".split()


def compute_mean_gate(gates, label_prefix):
    matching_gates = [gate for gate in gates if gate.arc.label.startswith(label_prefix)]
    return mean((gate.along + gate.against) / 2 for gate in matching_gates)


def test_custom_graph_solves_reordering_with_higher_gates_on_true_arcs(
    gcn_nmt, run, train, tmp_path
):
    write_corpus(tmp_path, "predecessor", SPLIT_SIZES, max_length=4)
    flags = "-s src -t tgt --source-format jsonl --source-units words".split()
    prefixes = [f"--{split}pref={tmp_path / split}" for split in SPLIT_SIZES]
    gcn_nmt("prepare", "translation", *flags, *prefixes, "--destdir", tmp_path / "data")
    train(tmp_path, *TRAINING_FLAGS, data=tmp_path / "data")

    checkpoint = tmp_path / "checkpoint_best.pt"
    sentences = list(read_sentences(tmp_path / "test.src.jsonl"))
    references = (tmp_path / "test.tgt").read_text().splitlines()
    translator = Translator.load(checkpoint, precision="fp32")
    pairs = zip(translator.translate(sentences), references, strict=True)
    assert mean(hypothesis == reference for hypothesis, reference in pairs) >= 0.9

    gates = []
    for sentence in sentences:
        gates += translator.gates(sentence)
    assert compute_mean_gate(gates, "true") > compute_mean_gate(gates, "fake") + 0.2
    stdout = run("fairseq-generate", tmp_path / "data", "--path", checkpoint).stdout
    assert f"S-0\t{' '.join(sentences[0].words)}\n" in stdout
