"""Entity-GCN through the commands, on the synthetic two-hop task."""

import json
import random
import re

import pytest
import torch

from gcn_nmt import QuestionAnswerer
from gcn_nmt.checkpoints.checkpoint import read_checkpoint
from gcn_nmt.formats.questions import read_questions
from gcn_nmt.graphs.mentions import find_mentions
from gcn_nmt.models.backbones.pretrained import load_hugging_face_encoder
from gcn_nmt_cli.main import main
from preprocess.two_hop import generate_question, write_corpus

FLAGS = "--task question_answering --arch entity_gcn_small --precision fp32".split()
SIZES = {"train": 400, "valid": 10, "test": 60}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("two_hop")
    write_corpus(directory, SIZES, company_count=5)
    flags = [f"--{split}={directory / split}.json" for split in SIZES]
    assert main(["prepare", "qa", *flags, f"--destdir={directory / 'data'}"]) == 0
    return directory


def test_two_hop_answer_needs_two_documents_and_has_a_new_name(corpus):
    questions = {split: list(read_questions(corpus / f"{split}.json")) for split in SIZES}
    training_names = {name for question in questions["train"] for name in question.candidates}
    for question in questions["test"]:
        assert training_names.isdisjoint([question.subject, *question.candidates])
        documents = {}
        for mention in find_mentions(question).mentions:
            documents.setdefault(mention.name[0], set()).add(mention.document)
        assert {len(indices) for indices in documents.values()} == {4}
        assert documents[question.subject].isdisjoint(documents[question.answer])


def test_two_hop_answer_follows_from_the_documents():
    rng = random.Random(0)
    for _ in range(20):
        question = generate_question(list("abcdef"), rng)
        text = " ".join(question["supports"]).lower()
        relations, company = question["query"].split()
        for relation in reversed(relations.split("_of_")):
            phrase, verb = (
                ("is owned by", "owns") if relation == "owner" else (".{10} from", "supplies")
            )
            match = re.search(rf"\b{company} {phrase} (\w)\.|(\w) {verb} {company}\.", text)
            company = match[1] or match[2]
        assert company == question["answer"]


def test_commands_agree_on_a_model_that_reads_the_graph(
    corpus, train_in_process, gcn_nmt, run, tmp_path
):
    data = corpus / "data"
    train_in_process(*FLAGS, "--max-epoch", 2, "--save-dir", tmp_path, data=data)
    checkpoint = tmp_path / "checkpoint_last.pt"
    gold = corpus / "test.json"
    answers = tmp_path / "answers.jsonl"
    gcn_nmt("answer", "--path", checkpoint, "--precision", "fp32", gold, "-o", answers)
    generated = tmp_path / "generated"
    flags = [*FLAGS[:2], "--path", checkpoint, "--precision", "fp32", "--nbest", 4]
    generated.write_text(run("fairseq-generate", data, *flags).stdout)
    accuracy = float(re.search(r"accuracy ([\d.]+)", generated.read_text())[1])
    assert accuracy > 40  # chance is 25
    for path in (answers, generated):
        assert f"{accuracy:.2f}" in gcn_nmt("score", "qa", "--gold", gold, "--pred", path).out

    systems = ["--system", "a", answers, "--system", "b", generated]
    gcn_nmt("compare", "qa", "--gold", gold, *systems, "--report", tmp_path / "report.html")
    question = next(read_questions(gold))
    result = QuestionAnswerer.load([checkpoint] * 2, precision="fp32")(question)
    record = json.loads(answers.read_text().splitlines()[0])
    assert record["probabilities"] == pytest.approx(result.probabilities, abs=1e-5)
    page = gcn_nmt("show", "--path", checkpoint, "--line", 1, gold).out
    assert f"{question.query}: " in page
    assert ">match</text>" in page


def test_pretrained_encoder_is_frozen(corpus, train_in_process, tiny_bert, tmp_path):
    flags = ["--pretrained", tiny_bert, "--max-update", 2, "--save-dir", tmp_path]
    train_in_process(*FLAGS, *flags, "--warmup-updates", 1, data=corpus / "data")
    checkpoint = read_checkpoint(tmp_path / "checkpoint_last.pt")
    _, initial_weights = load_hugging_face_encoder(str(tiny_bert))
    for name, weight in initial_weights.weights.items():
        assert checkpoint.weights[f"encoder.backbone.{name}"].equal(weight)
    assert not checkpoint.build_model(torch.device("cpu")).train().encoder.training


def test_prepare_refuses_unlabeled_validation_set(corpus, gcn_nmt, tmp_path):
    path = tmp_path / "unlabeled.json"
    path.write_text('{"query": "r s", "candidates": ["a"], "supports": ["a"]}')
    flags = ["--train", corpus / "valid.json", "--valid", path, "--destdir", tmp_path / "data"]
    assert 'has no "answer"' in gcn_nmt("prepare", "qa", *flags, succeeds=False).err
