"""The reordering task of Bastings et al. (2017): `python -m preprocess.reordering DIRECTORY`.

A synthetic source is shuffled letters, and the target is their original order. In the graph
`order`, each letter has a true arc and a fake one, which differ only in their labels. In the paper,
the true head is the letter's predecessor (the variant `predecessor`). In the authors' released
data, it is the letter at the position where this one belongs (the variant `place`).
"""

import random
import sys
from collections.abc import Mapping
from pathlib import Path
from string import ascii_lowercase

from gcn_nmt.formats.sentences import write_sentences
from gcn_nmt.graphs.sentence import ROOT, Arc, Sentence

VARIANTS = ("predecessor", "place")
SPLIT_SIZES = {"train": 25_000, "valid": 1_000, "test": 1_000}
_LABELS_PER_ARC_KIND = 5
_MIN_LENGTH = 3


def write_corpus(
    directory: Path,
    variant: str,
    split_sizes: Mapping[str, int] = SPLIT_SIZES,
    max_length: int = 10,
) -> None:
    """Write `SPLIT.src.jsonl` and `SPLIT.tgt`.

    Args:
        directory: Where the files are written.
        variant: One of `VARIANTS`.
        split_sizes: The number of pairs in each split.
        max_length: The maximum number of letters in a sentence.
    """
    directory.mkdir(parents=True, exist_ok=True)
    rng = random.Random(1)
    for split, size in split_sizes.items():
        targets = []
        for _ in range(size):
            length = rng.randint(_MIN_LENGTH, max_length)
            targets.append(rng.choices(ascii_lowercase, k=length))
        sources = [_shuffle_letters(letters, variant, rng) for letters in targets]
        with (directory / f"{split}.src.jsonl").open("w", encoding="utf-8") as file:
            write_sentences(sources, file, "jsonl")
        target_text = "".join(" ".join(letters) + "\n" for letters in targets)
        (directory / f"{split}.tgt").write_text(target_text, encoding="utf-8")


def _shuffle_letters(letters: list[str], variant: str, rng: random.Random) -> Sentence:
    target_positions = rng.sample(range(len(letters)), len(letters))
    arcs = []
    for index, target_position in enumerate(target_positions):
        predecessor = target_positions.index(target_position - 1) if target_position else ROOT
        true_head = target_position if variant == "place" else predecessor
        fake_head = rng.choice(target_positions)
        arcs.append(Arc(true_head, index, f"true{rng.randrange(_LABELS_PER_ARC_KIND)}"))
        arcs.append(Arc(fake_head, index, f"fake{rng.randrange(_LABELS_PER_ARC_KIND)}"))
    words = tuple(letters[position] for position in target_positions)
    return Sentence(words, {"order": tuple(arcs)})


if __name__ == "__main__":
    for name in VARIANTS:
        write_corpus(Path(sys.argv[1], name), name)
