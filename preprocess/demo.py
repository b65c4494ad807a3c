"""The synthetic corpus as text files: `python -m preprocess.demo DIRECTORY`."""

import sys
from itertools import islice
from pathlib import Path

from preprocess.synthetic import generate_sentence_pairs

SPLIT_SIZES = {"train": 4000, "valid": 200, "test": 200}


def write_corpus(directory: Path) -> dict[str, Path]:
    """Write `SPLIT.en` and `SPLIT.de`, with no sentence in two splits, and return the prefixes."""
    directory.mkdir(parents=True, exist_ok=True)
    remaining_pairs = iter(generate_sentence_pairs(sum(SPLIT_SIZES.values()), seed=1))
    for split, size in SPLIT_SIZES.items():
        pairs = list(islice(remaining_pairs, size))
        for side, language in enumerate(("en", "de")):
            text = "".join(pair[side] + "\n" for pair in pairs)
            (directory / f"{split}.{language}").write_text(text, encoding="utf-8")
    return {split: directory / split for split in SPLIT_SIZES}


if __name__ == "__main__":
    write_corpus(Path(sys.argv[1]))
