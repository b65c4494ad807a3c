"""Every part of the toy task. A record is a JSON Lines sentence with the key `label`."""

import json

import numpy as np
from torch import nn

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.examples import Example, encode_graphs
from gcn_nmt.data.schema import Schema
from gcn_nmt.formats.fairseq_output import read_system_output
from gcn_nmt.formats.jsonl import from_record
from gcn_nmt.layers.loss import sum_cross_entropy
from gcn_nmt.models.encoder import GraphEncoder
from gcn_nmt.scoring.evaluation import EvaluationResult, Run
from gcn_nmt.tasks.metric import Metric
from gcn_nmt.tasks.records import LabeledExample, Prediction, RecordEncoder, RecordModel
from preprocess.records import write_record_directory
from preprocess.staging import replace_directory_atomically
from toy_task import SPEC


class ToyEncoder(RecordEncoder):
    @staticmethod
    def read_records(path):
        return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]

    @staticmethod
    def get_sentence(record):
        return from_record(record)

    def encode_records(self, records, training):
        schema = self.schema
        items = []
        for record in records:
            sentence = self.get_sentence(record)
            encoding = schema.tokenizer.encode_words(sentence.words)
            arcs = encode_graphs(sentence, schema.graphs, schema.labels)
            targets = {"label": np.array([schema.tags["label"].index(record["label"])])}
            items.append(
                LabeledExample(Example(encoding, arcs, {}, targets=targets), record["label"])
            )
        return items


class ToyModel(RecordModel):
    """Classifies the state of the last word."""

    def __init__(self, config, schema):
        super().__init__()
        self.labels = schema.tags["label"]
        self.requires = config.graphs
        self.encoder = GraphEncoder(config, schema)
        self.output = nn.Linear(config.output_size, len(self.labels))

    def forward(self, batch):
        last_words = batch["nodes_per_sentence"].cumsum(0) - 1
        return self.output(self.encoder(batch).node_states[last_words])

    def compute_losses(self, outputs, batch, label_smoothing):
        return {"loss": sum_cross_entropy(outputs, batch["targets"]["label"], label_smoothing)}

    def decode_predictions(self, ensemble_outputs, batch, contexts):
        label_ids = sum(ensemble_outputs).argmax(1).tolist()
        return [[Prediction(self.labels[label_id])] for label_id in label_ids]


class Accuracy(Metric):
    def count(self, references, answers):
        return {"correct": sum(map(str.__eq__, references, answers)), "total": len(references)}

    def compute_scores(self, counts):
        return {"score": 100 * counts["correct"] / counts["total"]}


def prepare_data(files, destination):
    records = {split: ToyEncoder.read_records(path) for split, [path] in files.items()}
    labels = sorted({record["label"] for record in records["train"]})
    schema = Schema(SPEC.name, b"", {"syn": ["dep"]}, {"label": labels})
    with replace_directory_atomically(destination, files) as staging_directory:
        write_record_directory(staging_directory, schema, records)
    return DatasetDirectory.open(destination)


def evaluate_files(gold, files):
    labels = [record["label"] for record in ToyEncoder.read_records(gold)]
    runs = {}
    for path in files:
        answers = read_system_output(path)
        counts = [[label == answer, 1] for label, answer in zip(labels, answers, strict=True)]
        runs[path] = Run(np.array(counts, float), answers)

    def compute_accuracy(counts):
        correct, total = counts
        return 100 * correct / total

    return EvaluationResult("accuracy", compute_accuracy, labels, [None] * len(labels), runs)
