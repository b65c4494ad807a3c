"""`prepare relations`, on synthetic examples that have their own trees."""

import re
from dataclasses import replace

import pytest

from gcn_nmt import Arc, Entity, Instance, Sentence
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.formats.instances import read_instances
from gcn_nmt.formats.records import format_instance

SPLITS = ("train", "valid", "test")
TREE = (Arc(1, 0, "nsubj"), Arc(-1, 1, "root"), Arc(1, 2, "obj"))
EMPTY_ENTITIES = (Entity(0, 0), Entity(2, 3))


def build_instances(count, tuple_count=50, labels=("cause", "part", "Other"), name="train"):
    """Return `count` distinct examples, which cycle through `tuple_count` entity tuples."""
    instances = []
    for index in range(count):
        words = (f"noun{index % tuple_count}", f"{name}{index}", "object")
        sentence = Sentence(words, {"syn": TREE}, {"upos": ("NOUN", "VERB", "NOUN")})
        entities = (Entity(0, 1), Entity(2, 3))
        instances.append(
            Instance(sentence, entities, labels[index % len(labels)], f"{name}{index}")
        )
    return instances


def read_splits(path):
    splits = {}
    for split in DatasetDirectory.open(path).splits:
        splits[split] = list(read_instances(path / f"{split}.jsonl", allow_empty_entities=True))
    return splits


def share_entity_tuple(first, second):
    first_tuples = {instance.names for instance in first}
    return any(instance.names in first_tuples for instance in second)


@pytest.fixture
def prepare(gcn_nmt, tmp_path):
    """Prepare instances, which are passed by flag name, into `data`. Return standard error."""

    def run(*flags, succeeds=True, **instances_by_flag):
        arguments = ["--destdir", tmp_path / "data"]
        for flag, instances in instances_by_flag.items():
            path = tmp_path / f"{flag}.jsonl"
            path.write_text("".join(map(format_instance, instances)))
            arguments += [f"--{flag}", path]
        return gcn_nmt("prepare", "relations", *arguments, *flags, succeeds=succeeds).err

    return run


def test_summary_counts_labels_and_names_unseen_ones(prepare, caplog):
    summary = prepare(train=build_instances(200), test=build_instances(7, labels=["own"], name="t"))
    assert re.search(r"all +180 +20 +7", summary)
    assert "test: unseen in training, and so always wrong: own" in summary
    assert not caplog.records


def test_prepare_refuses_unlabeled_dev_example(prepare):
    dev_set = build_instances(1, labels=[None], name="dev")
    error = prepare(train=build_instances(20), valid=dev_set, succeeds=False)
    assert "example dev0 has no label" in error


@pytest.mark.parametrize(("flags", "is_shared"), [([], False), (["--dev-split=random"], True)])
def test_dev_set_shares_entity_tuples_only_if_random(prepare, tmp_path, flags, is_shared):
    prepare(*flags, train=build_instances(200))
    splits = read_splits(tmp_path / "data")
    assert len(splits["valid"]) == 20
    assert share_entity_tuple(splits["train"], splits["valid"]) == is_shared


def test_dev_set_is_random_if_tuples_are_too_few(prepare, tmp_path, caplog):
    prepare(train=build_instances(200, tuple_count=4))
    assert len(read_splits(tmp_path / "data")["valid"]) == 20
    assert "200 examples have only 4 entity tuples" in caplog.text


def test_prepare_warns_about_test_examples_in_training(prepare, caplog):
    prepare(train=build_instances(200), test=build_instances(10))
    assert "10 of 10 test sentences also occur in the training set" in caplog.text


@pytest.mark.parametrize("is_disjoint", [False, True])
def test_folds_test_each_example_once(prepare, tmp_path, is_disjoint):
    instances = build_instances(200)
    instances[0] = replace(instances[0], entities=EMPTY_ENTITIES)
    flags = ["--disjoint"] if is_disjoint else []
    assert "by looking up the entities' names" in prepare(*flags, folds=instances)
    test_ids = []
    for index in range(5):
        training_set, dev_set, test_set = read_splits(tmp_path / "data" / f"fold{index}").values()
        test_ids += [instance.id for instance in test_set]
        fold = training_set + dev_set + test_set
        usable_ids = [instance.id for instance in fold if not instance.has_empty_entity]
        assert len(set(usable_ids)) == len(usable_ids) == 199
        assert not any(instance.has_empty_entity for instance in training_set)
        assert share_entity_tuple(training_set, test_set) != is_disjoint
        assert not share_entity_tuple(training_set, dev_set)
    assert sorted(test_ids) == sorted(instance.id for instance in instances)
    assert DatasetDirectory.open(tmp_path / "data" / "fold0").schema.annotator == {"kind": "file"}


def test_prepare_drops_empty_entities_only_from_training(prepare, tmp_path):
    splits = {split: build_instances(10, name=split) for split in SPLITS}
    for instances in splits.values():
        instances[0] = replace(instances[0], entities=EMPTY_ENTITIES)
    summary = prepare(**splits)
    assert read_splits(tmp_path / "data") == splits | {"train": splits["train"][1:]}
    assert "train: 1 dropped for an empty entity" in summary
    assert "valid: 1 with an empty entity, and so always wrong" in summary


def test_prepare_asks_for_negative_label_and_stores_metric(prepare, tmp_path):
    instances = build_instances(100, labels=["cause", "0", "0", "0"])
    assert "--negative-label '0'" in prepare(train=instances, succeeds=False)
    assert "metric: micro-F1; negative label: '0'" in prepare("--negative-label=0", train=instances)
    prepare("--negative-label=0", "--metric=macro-F1", train=instances)
    actual = DatasetDirectory.open(tmp_path / "data").schema.metric
    assert actual == {"name": "macro_f1", "negative_labels": ["0"]}


@pytest.mark.parametrize(("untagged_count", "is_kept"), [(2, True), (3, False)])
def test_tag_is_omitted_only_if_many_lack_it(prepare, tmp_path, untagged_count, is_kept):
    instances = build_instances(200)
    for index in range(untagged_count):
        sentence = instances[index].sentence.without({"upos"})
        instances[index] = replace(instances[index], sentence=sentence)
    summary = prepare(train=instances, valid=build_instances(5, name="dev"))
    assert ("upos" in DatasetDirectory.open(tmp_path / "data").schema.tags) == is_kept
    note = f"no model will read upos: train has {untagged_count} without it"
    assert (note in summary) != is_kept
