"""Relation extraction through the real commands, on synthetic marked-up sentences."""

import json
import random
import re
from dataclasses import replace

import pytest
import torch

from fairseq_plugins.study import get_default_variants
from gcn_nmt import InputError, RelationExtractor
from gcn_nmt.checkpoints.state import read_state
from gcn_nmt.formats.instances import read_instances
from gcn_nmt.formats.records import format_instance
from gcn_nmt_cli.main import main

TASK = ["--task", "relation_extraction"]
TINY_MODEL = """--arch c_aggcn --encoder-embed-dim 16 --encoder-hidden-size 32
    --graph-hidden-size 24 --dropout 0 --graph-dropout 0 --lr 0.01 --warmup-updates 10
    --batch-size 20 --precision fp32 --log-format json""".split()
LABELS = {"causes": "Cause-Effect(e1,e2)", "follows": "Cause-Effect(e2,e1)", "resembles": "Other"}
NOUNS = "smoke rain noise dust heat wind frost cancer".split()


def generate_examples(count, seed):
    """Return `count` marked-up lines, whose verb determines the label."""
    rng = random.Random(seed)
    lines = []
    for _ in range(count):
        first, second = rng.sample(NOUNS, 2)
        verb = rng.choice(list(LABELS))
        adverbs = "very " * rng.randrange(4)
        lines.append(
            f"The {adverbs}old <e1>{first}</e1> {verb} <e2>{second}</e2>.\t{LABELS[verb]}\n"
        )
    return "".join(lines)


def parse_logs(log, split):
    return [json.loads(entry) for entry in re.findall(rf"\| {split} \| (.*)", log)]


@pytest.fixture(scope="module")
def work_directory(tmp_path_factory):
    """Contains the files `train`, `test` and `vectors`, and the data directory `data`."""
    directory = tmp_path_factory.mktemp("relations")
    (directory / "train").write_text(generate_examples(300, seed=0))
    unseen_label_line = "<e1>Ana</e1> has <e2>it</e2>\tOwner-Thing(e1,e2)\n"
    (directory / "test").write_text(generate_examples(40, seed=1) + unseen_label_line)
    rng = random.Random(0)
    with (directory / "vectors").open("w") as file:
        for word in [*LABELS, *NOUNS, "fog"]:
            print(word, *(rng.gauss(0, 1) for _ in range(10)), file=file)
    flags = [f"--{split}={directory / split}" for split in ("train", "test")]
    assert main(["prepare", "relations", *flags, f"--destdir={directory / 'data'}"]) == 0
    return directory


@pytest.fixture(scope="module")
def data(work_directory):
    return work_directory / "data"


@pytest.fixture(scope="module")
def checkpoint(run, work_directory, data):
    """The best checkpoint of a run that was resumed once."""
    flags = [*TASK, *TINY_MODEL, "--vectors", work_directory / "vectors"]
    flags += ["--save-dir", work_directory / "run"]
    first_log = run("fairseq-train", data, *flags, "--max-epoch=2").stdout
    second_log = run("fairseq-train", data, *flags, "--max-epoch=4").stdout
    assert "Loaded checkpoint" in second_log
    (work_directory / "log").write_text(first_log + second_log)
    return work_directory / "run" / "checkpoint_best.pt"


def test_training_logs_scores_and_keeps_best_checkpoint(checkpoint, work_directory):
    logs = parse_logs((work_directory / "log").read_text(), "valid")
    assert {"valid_precision", "valid_recall", "valid_f1"} <= logs[0].keys()
    best_f1 = max(float(entry["valid_f1"]) for entry in logs)
    assert read_state(checkpoint)["extra_state"]["val_loss"] == best_f1 == 100


def test_entry_points_agree_and_count_unseen_label_as_error(
    checkpoint, work_directory, data, run, gcn_nmt, tmp_path
):
    test_file = work_directory / "test"
    flags = [data, *TASK, "--path", checkpoint, "--precision", "fp32"]
    generate_output = run("fairseq-generate", *flags).stdout
    (tmp_path / "generated").write_text(generate_output)
    gcn_nmt("extract", "--path", checkpoint, test_file, "-o", tmp_path / "extracted")
    score_command = ["score", "relations", "--gold", test_file, "--pred"]
    report = gcn_nmt(*score_command, tmp_path / "generated").out
    assert gcn_nmt(*score_command, tmp_path / "extracted").out == report
    assert "never predicted: Owner-Thing(e1,e2)" in report
    score = float(re.match(r"macro-F1: ([\d.]+)", report)[1])
    assert 48 < score <= 50  # one relation is correct, and the unseen one is not
    assert f"score {score:.2f} (macro_f1)" in generate_output
    assert f"score {score:g}" in run("fairseq-validate", *flags, "--valid-subset", "test").stdout


def test_empty_entity_counts_as_error(checkpoint, data, run, gcn_nmt, tmp_path):
    empty_entity_line = "The old <e1> </e1> resembles <e2>rain</e2>.\tOther\n"
    (tmp_path / "test").write_text(empty_entity_line + generate_examples(9, seed=2))
    flags = ["--train", data / "train.jsonl", "--test", tmp_path / "test", "--metric=accuracy"]
    gcn_nmt("prepare", "relations", *flags, "--destdir", tmp_path / "data")
    flags = [tmp_path / "data", *TASK, "--path", checkpoint, "--precision", "fp32"]
    generate_output = run("fairseq-generate", *flags).stdout
    assert "score 90.00 (accuracy)" in generate_output
    (tmp_path / "generated").write_text(generate_output)
    flags = ["--gold", tmp_path / "data" / "test.jsonl", "--pred", tmp_path / "generated"]
    assert gcn_nmt("score", "relations", *flags).out.startswith("accuracy: 90.00")


def test_extractor_reads_marked_text_and_keeps_vectors_of_unseen_words(
    checkpoint, gcn_nmt, tmp_path
):
    gcn_nmt("export", checkpoint, "-o", tmp_path / "model.pt")
    extractor = RelationExtractor.load([checkpoint, tmp_path / "model.pt"], precision="fp32")
    prediction = extractor("The old <e1>smoke</e1> causes <e2>cancer</e2>.")
    assert prediction.entities == ("smoke", "cancer")
    assert prediction.relation == "Cause-Effect(e1,e2)"
    assert sum(prediction.probabilities.values()) == pytest.approx(1)
    assert "fog" in read_state(checkpoint)["task_state"]["gcn_nmt"]["schema"]["words"]
    with pytest.raises(InputError, match="input:2: 1 entities where 2"):
        list(extractor.extract(["<e1>a</e1> <e2>b</e2>", "<e1>a</e1> b"]))


def test_show_draws_each_head_of_each_attention_unit(checkpoint, work_directory, gcn_nmt):
    page = gcn_nmt("show", work_directory / "test", "--line=41", "--path", checkpoint).out
    expected = [(unit, head) for unit in "12" for head in "123"]
    assert re.findall(r"unit (\d), head (\d)", page) == expected
    assert ": Ana, it" in page


def test_two_ranks_score_whole_split(run, data, tmp_path):
    launcher = "--nproc-per-node 2 --standalone --local-addr 127.0.0.1 -m fairseq_cli.train".split()
    flags = ["--user-dir", "fairseq_plugins", "--save-dir", tmp_path, "--cpu", "--max-update", 6]
    flags += ["--valid-subset", "test", "--batch-size-valid", 9, "--ignore-unused-valid-subsets"]
    training_log = run("torchrun", *launcher, data, *TASK, *TINY_MODEL, *flags).stdout
    distributed_scores = parse_logs(training_log, "test")[-1]
    flags = ["--path", tmp_path / "checkpoint_last.pt", "--valid-subset=test", "--precision=fp32"]
    single_process_log = run("fairseq-validate", data, *TASK, *flags).stdout
    for name in ("score", "accuracy"):
        expected = float(re.search(rf"\| {name} ([\d.]+)", single_process_log)[1])
        assert float(distributed_scores[f"test_{name}"]) == expected


def test_checkpoint_contains_pretrained_encoder(run, data, tiny_bert, tmp_path):
    flags = ["--pretrained", tiny_bert, "--save-dir", tmp_path, "--graph-layers", "syn,sem"]
    run("fairseq-train", data, *TASK, *TINY_MODEL, *flags, "--max-epoch=1", "--train-share=0.5")
    state = read_state(tmp_path / "checkpoint_last.pt")
    assert state["optimizer_history"][-1]["num_updates"] == 7
    extractor = RelationExtractor.load(tmp_path / "checkpoint_last.pt", precision="fp32")
    lines = [f"<e1>a</e1> {'b ' * word_count}<e2>c</e2>" for word_count in (1, 700)]
    batched = [list(prediction.probabilities.values()) for prediction in extractor.extract(lines)]
    single = [list(extractor(line).probabilities.values()) for line in lines]
    torch.testing.assert_close(batched, single, atol=1e-5, rtol=0)


@pytest.mark.parametrize("untagged_count", [2, 3], ids=["tag kept", "tag omitted"])
def test_training_accepts_examples_without_tag(data, run, gcn_nmt, tmp_path, untagged_count):
    instances = list(read_instances(data / "train.jsonl"))
    for index in range(untagged_count):
        sentence = instances[index].sentence.without({"upos"})
        instances[index] = replace(instances[index], sentence=sentence)
    (tmp_path / "train.jsonl").write_text("".join(map(format_instance, instances)))
    flags = ["--train", tmp_path / "train.jsonl", "--valid", data / "valid.jsonl"]
    gcn_nmt("prepare", "relations", *flags, "--destdir", tmp_path / "data")
    flags = [*TASK, *TINY_MODEL, "--max-epoch=1", "--save-dir", tmp_path]
    run("fairseq-train", tmp_path / "data", *flags)
    schema = read_state(tmp_path / "checkpoint_last.pt")["task_state"]["gcn_nmt"]["schema"]
    assert ("upos" in schema["tags"]) == (untagged_count == 2)


def test_study_does_not_prune_controls(data):
    def list_unpruned_variants(*flags):
        variants = get_default_variants(data, flags)
        return [name for name in variants if variants[name][-2:] == ["--prune", "-1"]]

    controls = ["no-graph", "random", "chain"]
    assert list_unpruned_variants("--arch", "c_gcn") == controls
    assert list_unpruned_variants("--prune=0") == controls
    assert list_unpruned_variants() == []
    assert list_unpruned_variants("--arch=c_gcn", "--prune", "-1") == []


def test_tacred_recipe_trains_on_sample(real_data, run, tmp_path):
    corpus = real_data / "tacred-sample"
    run("bash", "recipes/tacred.sh", corpus, tmp_path, *TINY_MODEL, "--max-epoch=1")
    extractor = RelationExtractor.load(tmp_path / "checkpoints" / "checkpoint_best.pt")
    with pytest.raises(InputError, match="--parser builtin"):
        extractor("<e1>Ana</e1> is <e2>mayor</e2>.")
