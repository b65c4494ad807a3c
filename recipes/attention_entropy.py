"""Print how uniform the attention of an AGGCN checkpoint is.

    python recipes/attention_entropy.py CHECKPOINT EXAMPLES

The result is the mean entropy of a word's attention, divided by that of a uniform distribution over
its sentence: 1 is uniform, and 0 is attention to a single word.
"""

import sys
from pathlib import Path
from statistics import fmean

import torch

from gcn_nmt import RelationExtractor
from gcn_nmt.formats.instances import read_instances


def compute_normalized_entropy(weights: list[list[float]]) -> float:
    """Return the mean over the rows of `weights` [words, words]."""
    entropies = torch.special.entr(torch.tensor(weights)).sum(1)
    return float(entropies.mean() / torch.tensor(len(weights)).log())


def main(checkpoint: str, examples: str) -> None:
    extractor = RelationExtractor.load(checkpoint, precision="fp32")
    entropies = []
    for instance in read_instances(Path(examples)):
        for attention in extractor.inspect(instance).attention:
            entropies.append(compute_normalized_entropy(attention.weights))
    print(f"normalized attention entropy: {fmean(entropies):.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
