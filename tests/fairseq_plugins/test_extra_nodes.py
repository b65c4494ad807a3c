"""A synthetic translation task that only nodes that are not words can solve, and the other heads.

A source is three letters. The target is the label of an unaligned concept, and then the letter to
which another concept is aligned.
"""

import json
import random

import pytest

from fairseq_plugins.study.sources import read_translation_sources
from gcn_nmt import InputError, Translator
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.formats.sentences import read_sentences
from gcn_nmt.graphs.sentence import EXTRA_NODES

TENSES = {"past": "X", "present": "Y", "future": "Z"}


def write_corpus(prefix, pair_count):
    rng = random.Random(pair_count)
    graphs = []
    targets = []
    for _ in range(pair_count):
        words = rng.sample("abc", 3)
        tense = rng.choice(list(TENSES))
        index = rng.randrange(3)
        graphs.append(f"# ::tok {' '.join(words)}\n(t / {tense} :ARG0 (x / thing~e.{index}))\n")
        targets.append(f"{TENSES[tense]} {words[index]}")
    prefix.with_suffix(".en.penman").write_text("\n".join(graphs))
    prefix.with_suffix(".de").write_text("\n".join(targets) + "\n")
    return targets


def test_translation_reads_labels_and_alignments_of_nodes(
    gcn_nmt, train_in_process, tiny, tmp_path
):
    write_corpus(tmp_path / "train", 400)
    targets = write_corpus(tmp_path / "valid", 30)
    data = tmp_path / "data"
    prefixes = [f"--{split}pref={tmp_path / split}" for split in ("train", "valid")]
    flags = ["-s", "en", "-t", "de", "--source-format", "penman", "--destdir", data]
    summary = gcn_nmt("prepare", "translation", *flags, *prefixes).err
    assert EXTRA_NODES not in summary
    source_path = tmp_path / "valid.en.penman"
    sources = list(read_sentences(source_path))
    stored_sources = read_translation_sources(DatasetDirectory.open(data), "valid")
    assert [source.extra_nodes for source in stored_sources] == [s.extra_nodes for s in sources]

    flags = "--graph-layers amr --graph-gain 1 --dropout 0 --edge-dropout 0 --warmup-updates 10"
    flags += " --max-tokens 256 --max-update 80 --disable-validation --no-epoch-checkpoints"
    train_in_process(
        *tiny, *flags.split(), "--save-interval", 99, "--save-dir", tmp_path, data=data
    )
    checkpoint = tmp_path / "checkpoint_last.pt"
    translations = gcn_nmt("translate", "--path", checkpoint, source_path).out.splitlines()
    assert sum(map(str.__eq__, translations, targets)) >= 28  # the words alone allow 1 in 9
    page = gcn_nmt("show", "--path", checkpoint, "--line", 1, source_path).out
    assert ">thing</text>" in page
    assert "layer 1:" in page  # the gates of the arc between the two nodes

    translator = Translator.load(checkpoint)
    with pytest.raises(InputError, match="the model reads 'amr'"):
        translator("a b c")
    paragraph = tmp_path / "paragraph.amr"
    paragraph.write_text("# ::tok It is a . It is b .\n(t / past :ARG0 (x / thing~e.6))")
    assert translator.inspect(*read_sentences(paragraph)).sentence.extra_nodes  # it is not split
    paragraph.write_text(f"# ::tok {'a b ' * 35}\n(t / future :ARG0 (x / thing~e.0,69))")
    assert translator(*read_sentences(paragraph), beam=1).count("Z") > 1  # each chunk has the nodes


HEADS = {
    "relations": ("relation_extraction", "c_gcn", {"entities": [[0, 1], [2, 3]], "label": "r"}),
    "roles": ("semantic_role_labeling", "gcn_srl", {}),
    "tags": ("sequence_tagging", "gcn_tagger", {"entities": [[0, 1, "PER"]]}),
}


@pytest.mark.parametrize("name", HEADS)
def test_head_trains_on_extra_nodes(name, gcn_nmt, train_in_process, tmp_path):
    task, architecture, fields = HEADS[name]
    tree = [[1, 0, "nsubj"], [-1, 1, "root"], [1, 2, "obj"], [1, 3, "punct"]]
    graphs = {"syn": tree, "sem": [[1, 0, "A0"]], "links": []}
    plain_record = {"words": ["Ana", "sold", "it", "."], "graphs": graphs, **fields}
    node_record = plain_record | {
        "graphs": graphs | {"links": [[4, 5, "is"], [5, 3, "of"]]},
        "extra_nodes": [{"label": "Q1", "words": [0, 3]}, {"label": "human"}],
    }
    if name == "relations":
        node_record["label"] = "s"
    path = tmp_path / "records.jsonl"
    path.write_text(f"{json.dumps(plain_record)}\n{json.dumps(node_record)}\n" * 2)
    data = tmp_path / "data"
    flags = ["--train", path, "--valid", path, "--destdir", data]
    gcn_nmt("prepare", name, *flags, *(["--parser", "none"] if name == "roles" else []))

    flags = "--encoder-embed-dim 8 --encoder-hidden-size 8 --encoder-layers 1 --graph-hidden-size 8"
    flags += f" --task {task} --arch {architecture} --graph-layers syn+links --max-epoch 1"
    train_in_process(*flags.split(), "--save-dir", tmp_path, data=data)
    checkpoint = read_checkpoint(tmp_path / "checkpoint_last.pt")
    assert checkpoint.metadata.schema.graphs[EXTRA_NODES] == ["Q1", "human"]
    assert checkpoint.weights["encoder.extra_node_features.embedding.weight"].shape == (3, 8)
