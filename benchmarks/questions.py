"""The peak memory and the time of Entity-GCN on synthetic questions of WikiHop's sizes.

    python benchmarks/questions.py [--pretrained NAME]

Each case trains `--arch entity_gcn` for two updates in a new process. The peak includes Python,
torch, the model and Adam's state.
"""

import random
import resource
import time
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from dataclasses import fields

import torch

from gcn_nmt import Question
from gcn_nmt.data.schema import Schema
from gcn_nmt.models.backbones.vocabulary import build_vocabulary
from gcn_nmt.tasks.qa import SPEC
from gcn_nmt.tasks.qa.config import EDGE_TYPES, MENTIONS, EntityGCNConfig
from gcn_nmt.tasks.qa.encoding import QuestionEncoder
from gcn_nmt.tasks.qa.model import EntityGCN

DOCUMENT_WORDS = 100
CANDIDATES = [f"name{index}" for index in range(20)]
OTHER_WORDS = "the of and in was a is by city river born known".split()
# The number of questions in the batch, and of documents and mentions in each.
CASES = {"largest question": (1, 60, 500), "batch of average questions": (24, 14, 100)}


def generate_question(document_count: int, mention_count: int, rng: random.Random) -> Question:
    words = rng.choices(OTHER_WORDS, k=document_count * DOCUMENT_WORDS - mention_count)
    words += rng.choices(CANDIDATES, k=mention_count)
    rng.shuffle(words)
    documents = [" ".join(words[index::document_count]) for index in range(document_count)]
    return Question("relation name0", CANDIDATES, documents, answer="name1")


def measure_case(name: str, pretrained: str) -> str:
    question_count, document_count, mention_count = CASES[name]
    rng = random.Random(0)
    schema = Schema(SPEC.name, b"", {MENTIONS: list(EDGE_TYPES)})
    schema, weights = build_vocabulary(schema, [], CANDIDATES + OTHER_WORDS, set(), "", pretrained)
    preset = SPEC.load_presets()["entity_gcn"]
    names = preset.keys() & {option.name for option in fields(EntityGCNConfig)}
    config = EntityGCNConfig(**{name: preset[name] for name in names} | weights.options)
    model = EntityGCN(config, schema).train()
    weights.load_into(model.encoder.backbone)
    optimizer = torch.optim.Adam(model.parameters())
    encoder = QuestionEncoder(config, schema)
    questions = [
        generate_question(document_count, mention_count, rng) for _ in range(question_count)
    ]
    examples = list(map(encoder.encode_example, questions))
    for _ in range(2):
        start_time = time.process_time()
        batch = encoder.collate(examples)
        optimizer.zero_grad()
        model.compute_losses(model(batch), batch, 0.0)["loss"].backward()
        optimizer.step()
    seconds = time.process_time() - start_time
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return (
        f"{name}: {question_count} x {document_count} documents, {len(batch['node_positions']):,} "
        f"mentions; peak {gigabytes:.2f} GB; {seconds:.2f} CPU seconds per update"
    )


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--pretrained", default="", help="measure only the largest question")
    args = parser.parse_args()
    for case_name in list(CASES)[: 1 if args.pretrained else None]:
        with ProcessPoolExecutor(1) as pool:
            print(pool.submit(measure_case, case_name, args.pretrained).result())
