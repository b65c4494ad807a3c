"""`prepare --reuse` and `--finetune-from-model`, on the stored models of every task."""

import json
import logging
import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch

from fairseq_plugins.presets import RECIPES
from gcn_nmt import Arc, InputError, Node, Sentence
from gcn_nmt.checkpoints.checkpoint import Checkpoint, read_checkpoint
from gcn_nmt.checkpoints.export import export_checkpoints
from gcn_nmt.checkpoints.metadata import CheckpointMetadata
from gcn_nmt.checkpoints.transfer import (
    extend_schema,
    get_inherited_options,
    require_extension,
    transfer_weights,
)
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.graphs.instance import Entity, Instance
from gcn_nmt.graphs.sentence import EXTRA_NODES
from gcn_nmt.tasks.registry import get_task

RELEASE = Path(__file__).parents[1] / "fixtures" / "release_0_5_0"
SCHEMA = Schema(
    "relation_extraction",
    b"",
    graphs={"syn": ["det", "nsubj"], "sem": ["ARG0"]},
    tags={"relation": ["a", "b"], "entity": ["e1", "e2"]},
    words=["the", "dog", "sees"],
)
SMALL = {"encoder_embed_dim": 8, "encoder_hidden_size": 8}
TRANSFORMER = {"base_encoder": "transformer", "encoder_ffn_embed_dim": 8}


def get_stored_checkpoint(name):
    return RELEASE / "models" / name / "checkpoint_last.pt"


def build_model(metadata):
    return get_task(metadata.schema.task).load_model_factory()(
        metadata.build_config(), metadata.schema
    )


def compute_logits(model, metadata, extra_nodes=()):
    graphs = {"syn": (Arc(1, 0, "det"), Arc(2, 1, "nsubj")), "sem": (Arc(2, 1, "ARG0"),)}
    sentence = Sentence(("The", "dog", "sees", "foxes"), graphs, extra_nodes=extra_nodes)
    instance = Instance(sentence, (Entity(1, 2), Entity(3, 4)))
    encoder = metadata.build_example_encoder()
    return model.eval()(encoder.collate([encoder.encode_example(instance)])).logits


@pytest.mark.parametrize(
    ("base_options", "changes"),
    [
        ({"graph_residual": "none"}, {"graph_layers": "syn,aggcn", "graph_position": "middle"}),
        ({"graph_layers": "syn,sem"}, {"graph_layers": "sem,syn,gcn,sem,syn"}),
        ({"graph_layers": "syn+sem", "graph_norm": True}, {"graph_layers": "syn,syn+sem"}),
        (TRANSFORMER, {"graph_attention_bias": "syn", "local_attention_bias": True}),
        ({"source_factors": "role"}, {"source_factors": "deprel,role"}),
    ],
)
def test_extended_model_starts_with_output_of_base(base_options, changes):
    base_metadata = CheckpointMetadata(SCHEMA, SMALL | base_options)
    base_model = build_model(base_metadata)
    for parameter in base_model.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    data = replace(SCHEMA, graphs={"syn": ["amod", "det"]}, tags={"relation": ["A", "b"]})
    schema = extend_schema(SCHEMA, data, ["The", "foxes", "dog"])
    metadata = CheckpointMetadata(schema, get_inherited_options(base_metadata) | changes)
    model = build_model(metadata)

    require_extension(base_metadata.build_config(), metadata.build_config())
    base = Checkpoint(base_metadata, base_model.state_dict())
    report = transfer_weights(base, model, metadata.build_config(), schema)

    assert schema.tags["relation"] == ["a", "b", "A"]
    assert schema.words == ["the", "dog", "sees", "The", "foxes"]
    expected = compute_logits(base_model, base_metadata)
    torch.testing.assert_close(compute_logits(model, metadata)[:, :2], expected)
    base_count, count = (sum(map(torch.numel, m.parameters())) for m in (base_model, model))
    assert report.new_names and report.new_value_count == count - base_count


@pytest.mark.parametrize(
    "change",
    [
        {"encoder_hidden_size": 16},
        {"graph_layers": "sem,syn"},
        {"graph_residual": "plain"},
        {"graph_position": "input"},
        {"source_factors": "none"},
    ],
)
def test_change_to_trained_module_is_refused(change):
    options = SMALL | {"graph_layers": "syn,sem", "source_factors": "role"}
    base = CheckpointMetadata(SCHEMA, options).build_config()
    [name] = change
    with pytest.raises(InputError, match=f"--{name.replace('_', '-')} is .* was trained with"):
        require_extension(base, replace(base, **change))


@pytest.fixture
def fine_tune(train_in_process, tmp_path):
    """Fine-tune for one update with default flags, and return the flags and the new checkpoint."""

    def run_fine_tuning(base_path, data, *flags):
        save_dir = tmp_path / "fine-tuned"
        flags = ["--finetune-from-model", base_path, "--max-update", 1, *flags]
        args = train_in_process("--save-dir", save_dir, "--precision", "fp32", *flags, data=data)
        return args, read_checkpoint(save_dir / "checkpoint_last.pt")

    return run_fine_tuning


@pytest.mark.parametrize(
    ("model", "data"), [("gcn_srl", "roles"), ("vectors", "relations"), ("pretrained", "relations")]
)
def test_exported_model_is_fine_tuned_without_its_flags(model, data, fine_tune, tmp_path):
    base_path = tmp_path / "model.safetensors"
    export_checkpoints([get_stored_checkpoint(model)], base_path)
    base = read_checkpoint(base_path)
    _, result = fine_tune(base_path, RELEASE / "data" / data)
    assert result.metadata.find_mismatch(base.metadata) is None
    differences = [(result.weights[name] - base.weights[name]).abs().max() for name in base.weights]
    assert 0 <= max(differences) < 0.01


def test_new_relation_and_word_are_learned_and_run_resumes(gcn_nmt, fine_tune, tmp_path, caplog):
    base_path = get_stored_checkpoint("folds")
    with (RELEASE / "data" / "relations" / "train.jsonl").open() as file:
        records = [json.loads(line) for line in file][:10]
    records[0]["label"] = "a new label"
    records[0]["words"][0] = "Zebras"
    del records[0]["text"]
    path = tmp_path / "train.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    data = tmp_path / "data"
    flags = ["--train", path, "--valid", path, "--destdir", data, "--reuse"]
    error = gcn_nmt("prepare", "relations", *flags, RELEASE / "data" / "roles", succeeds=False).err
    assert "expected one for relation_extraction" in error
    gcn_nmt("prepare", "relations", *flags, base_path)

    caplog.set_level(logging.INFO)
    _, first = fine_tune(base_path, data)
    base_schema = read_checkpoint(base_path).metadata.schema
    assert first.metadata.schema.tags["relation"] == [*base_schema.tags["relation"], "a new label"]
    assert "Zebras" in first.metadata.schema.words
    assert re.search(r"weights with new rows: .*classifier\.4\.weight", caplog.text)
    _, second = fine_tune(base_path, data, "--max-update", 2)
    assert "@ 1 updates" in caplog.text
    assert second.metadata == first.metadata


def test_annotator_gets_new_labels(gcn_nmt, fine_tune, train_in_process, tmp_path):
    base_path = get_stored_checkpoint("annotator")
    path = tmp_path / "train.conllu"
    rows = ["1 Dogs dog NEW _ _ 2 new _ _", "2 run run VERB _ _ 0 root _ _", ""]
    path.write_text("\n".join(rows).replace(" ", "\t") + "\n")
    data = tmp_path / "data"
    flags = ["--train", path, "--valid", path, "--destdir", data, "--reuse", base_path]
    gcn_nmt("prepare", "treebank", *flags)
    _, result = fine_tune(base_path, data)
    base_schema = read_checkpoint(base_path).metadata.schema
    assert result.metadata.schema.tags["upos"] == [*base_schema.tags["upos"], "NEW"]
    assert result.metadata.schema.graphs["syn"] == [*base_schema.graphs["syn"], "new"]
    with pytest.raises(InputError, match="specify --finetune-from-model"):
        train_in_process("--arch", "annotator", "--save-dir", tmp_path / "new", data=data)


def test_graph_layers_are_added_to_baseline_without_graphs(
    gcn_nmt, train_in_process, fine_tune, tiny, run, tmp_path, caplog
):
    (tmp_path / "train.en").write_text("a dog runs\na cat sleeps\n")
    (tmp_path / "train.de").write_text("ein Hund rennt\neine Katze schläft\n")
    records = [
        {"words": ["a", noun], "graphs": {"syn": [[1, 0, "det"]]}} for noun in ("dog", "cat")
    ]
    (tmp_path / "train.en.jsonl").write_text("\n".join(map(json.dumps, records)))
    command = ["prepare", "translation", "-s", "en", "-t", "de"]
    command += [f"--{split}pref={tmp_path / 'train'}" for split in ("train", "valid")]
    gcn_nmt(*command, "--parser", "none", "--srl", "none", "--destdir", tmp_path / "plain")
    train_in_process(*tiny, "--max-update", 1, "--save-dir", tmp_path, data=tmp_path / "plain")
    base_path = shutil.move(tmp_path / "checkpoint_last.pt", tmp_path / "base.pt")
    data = tmp_path / "parsed"
    gcn_nmt(*command, "--source-format", "jsonl", "--reuse", base_path, "--destdir", data)
    assert DatasetDirectory.open(data).schema.graphs == {"syn": ["det"]}

    caplog.set_level(logging.INFO)
    args, result = fine_tune(base_path, data, "--graph-layers", "syn", "--max-update", 3)
    expected = asdict(read_checkpoint(base_path).metadata.build_config()) | {"graph_layers": "syn"}
    assert result.metadata.options == expected
    assert args.lr < RECIPES["gcn_birnn"]["lr"]
    assert "new weights: encoder.graph_stack.layers.0, encoder.graph_stack.gains.0\n" in caplog.text
    assert result.weights["encoder.graph_stack.gains.0"].abs().max() > 0
    run("fairseq-validate", data, "--path", base_path)  # the untouched model reads the new data


def write_tagged_data(path, word):
    path.write_text(f"Ana B-PER\nsees O\n{word} B-{word.upper()}\n\n")


def write_questions(path, word):
    question = {"id": "1", "query": "sees Ana", "candidates": [word, "Ana"], "answer": word}
    path.write_text(json.dumps([question | {"supports": [f"Ana sees {word} ."]}]))


@pytest.mark.parametrize(
    ("task", "write_data", "prepare_flags"),
    [("tags", write_tagged_data, ["--parser", "none"]), ("qa", write_questions, [])],
)
def test_record_task_is_fine_tuned_on_new_words(
    task, write_data, prepare_flags, gcn_nmt, train_in_process, fine_tune, tmp_path
):
    path = tmp_path / "input"
    command = ["prepare", task, "--train", path, "--valid", path, "--destdir"]
    write_data(path, "zoo")
    gcn_nmt(*command, tmp_path / "old", *prepare_flags)
    flags = ["--arch", get_task(task).default_architecture, "--save-dir", tmp_path]
    flags += [f"--{name}=8" for name in ("encoder-embed-dim", "encoder-hidden-size")]
    train_in_process(*flags, "--graph-hidden-size=8", "--max-update=1", data=tmp_path / "old")
    base_path = tmp_path / "checkpoint_last.pt"
    write_data(path, "art")
    reuse_flags = ["--reuse", base_path] if prepare_flags else []
    gcn_nmt(*command, tmp_path / "new", *reuse_flags)
    _, result = fine_tune(base_path, tmp_path / "new")
    base_schema = read_checkpoint(base_path).metadata.schema
    assert result.metadata.schema.words == [*base_schema.words, "art"]
    assert result.metadata.schema.annotator == base_schema.annotator


def test_architecture_of_another_task_is_refused(parse_flags):
    with pytest.raises(InputError, match="is a model for semantic_role_labeling, and --arch"):
        parse_flags(
            "--arch", "gcn_birnn", "--finetune-from-model", get_stored_checkpoint("gcn_srl")
        )


def test_new_extra_nodes_do_not_change_initial_output():
    base_metadata = CheckpointMetadata(SCHEMA, SMALL | {"graph_layers": "syn"})
    base = Checkpoint(base_metadata, build_model(base_metadata).state_dict())
    schema = extend_schema(SCHEMA, replace(SCHEMA, graphs={EXTRA_NODES: ["animal"]}))
    metadata = CheckpointMetadata(schema, get_inherited_options(base_metadata) | {"graph_gain": 1})
    model = build_model(metadata)
    transfer_weights(base, model, metadata.build_config(), schema)
    actual = compute_logits(model, metadata, (Node("animal", (1,)),))
    torch.testing.assert_close(actual, compute_logits(model, metadata, (Node("plant"),)))


@pytest.mark.parametrize(
    ("data_labels", "expected"), [(["none", "b"], ["none", "a"]), (["none", "a"], ["none"])]
)
def test_negative_label_of_base_stays_negative_unless_data_has_it(data_labels, expected):
    base = replace(SCHEMA, metric={"name": "macro_f1", "negative_labels": ["a"]})
    metric = {"name": "micro_f1", "negative_labels": ["none"]}
    data = replace(SCHEMA, tags={"relation": data_labels}, metric=metric)
    assert extend_schema(base, data).metric == {"name": "micro_f1", "negative_labels": expected}


@pytest.mark.parametrize("flag", ["--vectors", "--pretrained"])
def test_embeddings_that_base_lacks_are_refused(flag, fine_tune):
    fixture = RELEASE.with_name("tagging")
    with pytest.raises(InputError, match=f"was trained without {flag}"):
        fine_tune(fixture / "checkpoint_last.pt", fixture / "data", flag, fixture)


def test_reuse_is_refused_where_it_would_be_ignored(gcn_nmt, tmp_path, capsys):
    flags = ["--train=a", "--valid=b", "--reuse=builtin", "--destdir", tmp_path]
    error = gcn_nmt("prepare", "treebank", *flags, "--pretrained=c", succeeds=False).err
    assert "omit --pretrained" in error
    with pytest.raises(SystemExit):
        gcn_nmt("prepare", "qa", *flags)
    assert "unrecognized arguments: --reuse" in capsys.readouterr().err
