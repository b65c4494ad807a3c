"""From treebank files to a trained annotator, with a tiny synthetic BERT and corpus."""

import re
from dataclasses import replace
from itertools import permutations

import pytest
from torch.testing import assert_close

from fairseq_plugins.dataset import BinarizedDataset
from gcn_nmt import ROOT, Annotator, Arc, Sentence
from gcn_nmt.data.directory import PRETRAINED_FILE_NAME, DatasetDirectory
from gcn_nmt.formats.sentences import write_sentences
from gcn_nmt.models.backbones.pretrained import PretrainedWeights
from gcn_nmt.models.encoder import GraphEncoder
from gcn_nmt.tasks.annotation.config import AnnotationModelConfig
from gcn_nmt.tasks.annotation.encoding import AnnotationEncoder
from gcn_nmt.tasks.annotation.model import AnnotationModel
from gcn_nmt_cli.main import main

NOUNS = ["dog", "cat", "fox", "owl", "cow", "pig"]
TREE = (Arc(1, 0, "nsubj"), Arc(ROOT, 1, "root"), Arc(1, 2, "obj"))
WRONG_TREE = (Arc(ROOT, 0, "root"), Arc(0, 1, "wrong"), Arc(0, 2, "wrong"))
ROLES = (Arc(1, 0, "ARG0"), Arc(1, 2, "ARG1"))


def build_clause(agent, patient):
    tags = {
        "lemma": (agent, "see", patient),
        "upos": ("NOUN", "VERB", "NOUN"),
        "frame": ("", "see", ""),
    }
    return Sentence((f"{agent}s", "see", patient), {"syn": TREE, "sem": ROLES}, tags)


@pytest.fixture(scope="module")
def data_path(tmp_path_factory, tiny_bert):
    """30 clauses: the first 25 in a treebank, and the last 20 with roles and a wrong tree."""
    work_directory = tmp_path_factory.mktemp("treebank")
    clauses = [build_clause(agent, patient) for agent, patient in permutations(NOUNS, 2)]
    treebank = [clause.without({"sem", "frame"}) for clause in clauses[:25]]
    wrong_graphs = {"syn": WRONG_TREE, "sem": ROLES}
    propositions = [replace(clause, graphs=wrong_graphs) for clause in clauses[10:]]
    paths = []
    for format, sentences in (("conllu", treebank), ("propositions", propositions)):
        with (work_directory / format).open("w") as file:
            write_sentences(sentences, file, format)
        paths.append(str(work_directory / format))
    flags = [f"--pretrained={tiny_bert}", f"--destdir={work_directory / 'data'}"]
    assert main(["prepare", "treebank", "--train", *paths, "--valid", *paths, *flags]) == 0
    return work_directory / "data"


@pytest.fixture
def example_encoder(data_path):
    config = AnnotationModelConfig(
        **PretrainedWeights.read(data_path / PRETRAINED_FILE_NAME).options
    )
    return AnnotationEncoder(config, DatasetDirectory.open(data_path).schema)


def test_prepare_treebank_warns_about_dev_sentences_in_training(data_path, tiny_bert, gcn_nmt):
    treebank = data_path.with_name("conllu")
    flags = ["--pretrained", tiny_bert, "--destdir", data_path.with_name("overlapping")]
    stderr = gcn_nmt("prepare", "treebank", "--train", treebank, "--valid", treebank, *flags).err
    assert "25 of 25 valid sentences also occur in the training set" in stderr


def test_prepare_treebank_takes_trees_and_roles_from_their_own_files(data_path):
    directory = DatasetDirectory.open(data_path)
    assert directory.schema.graphs == {"syn": ["nsubj", "obj", "root"], "sem": ["ARG0", "ARG1"]}
    expected_counts = {"sentences": 30, "words": 90, "with a tree": 25, "with roles": 20}
    assert directory.splits["train"] == expected_counts


def test_annotation_model_has_all_gradients_for_a_batch_without_roles(data_path, example_encoder):
    model = AnnotationModel(example_encoder.config, example_encoder.schema)
    dataset = BinarizedDataset(example_encoder, DatasetDirectory.open(data_path), "train")
    batch = dataset.collater([0])["net_input"]["batch"]
    assert len(batch["edge_type"]["sem"]) == 0
    model.compute_losses(model(batch), batch, label_smoothing=0.0)["loss"].backward()
    for name, parameter in model.named_parameters():
        assert parameter.grad is not None or not parameter.requires_grad, name
    assert any(parameter.grad.any() for parameter in model.parser.parameters())
    assert not any(parameter.grad.any() for parameter in model.roles.parameters())


def test_prepared_weights_compute_the_states_of_bert(data_path, example_encoder, tiny_bert):
    transformers = pytest.importorskip("transformers")
    schema = example_encoder.schema
    encoder = GraphEncoder(example_encoder.config, schema).eval()
    PretrainedWeights.read(data_path / PRETRAINED_FILE_NAME).load_into(encoder.backbone)
    batch = example_encoder.collate([example_encoder.encode_example(Sentence(("Dogs", "see")))])
    assert batch["token_ids"].tolist() == [[2, 7, 5, 6, 3]]

    bert = transformers.BertModel.from_pretrained(
        tiny_bert, vocab_size=len(schema.tokenizer), add_pooling_layer=False
    )
    expected = bert(batch["token_ids"]).last_hidden_state
    assert_close(encoder(batch).token_states, expected, atol=1e-4, rtol=1e-4)


def test_trained_annotator_reproduces_its_training_data(run, data_path, tmp_path):
    flags = ["--task", "annotation", "--arch", "annotator", "--save-dir", tmp_path]
    flags += "--scorer-dim 16 --lr 0.003 --warmup-updates 5 --batch-size 3 --max-epoch 8".split()
    run("fairseq-train", data_path, *flags)
    checkpoint_path = tmp_path / "checkpoint_best.pt"
    actual = Annotator.load(checkpoint_path)("owls see cat")
    expected = build_clause("owl", "cat")
    assert actual.graphs == expected.graphs
    assert actual.tags == expected.tags
    log = run("fairseq-validate", data_path, "--task=annotation", "--path", checkpoint_path).stdout
    assert re.search(r"las 100\b.*role_f1 100\b", log)
