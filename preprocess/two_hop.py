"""A synthetic task in WikiHop's format, which no single document can answer.

Each question has its own world of companies. Each company has one owner and one supplier, and each
of these facts is one document. The query `owner_of_supplier acme` asks for the owner of the
supplier of Acme. Every company has the same number of mentions in the same contexts, so a model
without the graph can only guess among the candidates: all companies except the subject.

    python -m preprocess.two_hop DIRECTORY
"""

import json
import random
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

SPLIT_SIZES = {"train": 5000, "valid": 500, "test": 1000}
COMPANY_COUNT = 8

_TEMPLATES = {
    "owner": ("{company} is owned by {other}.", "{other} owns {company}."),
    "supplier": ("{company} buys parts from {other}.", "{other} supplies {company}."),
}
_SYLLABLES = ["".join(letters) for letters in product("bdfgklmnprstvz", "aeiou")]
_NAMES_PER_SPLIT = 1000


def write_corpus(
    directory: Path, sizes: Mapping[str, int] = SPLIT_SIZES, company_count: int = COMPANY_COUNT
) -> None:
    """Write `SPLIT.json` for each split. No two splits share a name.

    Args:
        directory: Is created if it does not exist.
        sizes: The number of questions in each split.
        company_count: The number of companies in a question, at least 4.
    """
    directory.mkdir(parents=True, exist_ok=True)
    rng = random.Random(0)
    all_names = ["".join(syllables) for syllables in product(_SYLLABLES, repeat=3)]
    names = rng.sample(all_names, _NAMES_PER_SPLIT * len(sizes))
    for split_index, (split, size) in enumerate(sizes.items()):
        split_names = names[split_index :: len(sizes)]
        records = []
        for number in range(size):
            question = generate_question(rng.sample(split_names, company_count), rng)
            records.append({"id": f"{split}_{number}", **question})
        (directory / f"{split}.json").write_text(json.dumps(records, indent=1), encoding="utf-8")


def generate_question(names: Sequence[str], rng: random.Random) -> dict[str, Any]:
    """Return a question about `names[0]`, whose answer shares no document with it."""
    subject, *candidates = names
    first_relation, second_relation = rng.choices(list(_TEMPLATES), k=2)
    while True:
        facts = {relation: _generate_cycle(names, rng) for relation in _TEMPLATES}
        answer = facts[second_relation][facts[first_relation][subject]]
        is_adjacent = any(
            others[subject] == answer or others[answer] == subject for others in facts.values()
        )
        if answer != subject and not is_adjacent:
            break
    supports = []
    for relation, others in facts.items():
        for company, other in others.items():
            template = rng.choice(_TEMPLATES[relation])
            supports.append(template.format(company=company.title(), other=other.title()))
    rng.shuffle(supports)
    return {
        "query": f"{second_relation}_of_{first_relation} {subject}",
        "candidates": sorted(candidates),
        "supports": supports,
        "answer": answer,
    }


def _generate_cycle(names: Sequence[str], rng: random.Random) -> dict[str, str]:
    """Map each of `names` to the next in a random cyclic order."""
    order = rng.sample(names, len(names))
    return dict(zip(order, [*order[1:], order[0]], strict=True))


if __name__ == "__main__":
    parser = ArgumentParser("python -m preprocess.two_hop", description=__doc__)
    parser.add_argument("directory", type=Path, help="gets train.json, valid.json and test.json")
    write_corpus(parser.parse_args().directory)
