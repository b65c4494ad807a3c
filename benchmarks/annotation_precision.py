"""Compare the annotator's speed in int8 and in fp32, from raw text, on one thread.

    python benchmarks/annotation_precision.py TEXT...

The times are processor times, so they tolerate a busy machine.
"""

import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path

import torch
from harness import PRECISIONS, describe_hardware, measure_alternately, print_ratios

from gcn_nmt import Annotator
from gcn_nmt.formats.text import read_text
from gcn_nmt.runtime.process import tune_process

LINE_COUNT = 1000
WARM_UP_LINE_COUNT = 20


def measure_speed(annotator: Annotator, lines: list[str]) -> float:
    """Return the words per second of `annotator` on `lines`."""
    annotator(lines[:WARM_UP_LINE_COUNT])
    start_time = time.process_time()
    word_count = sum(len(sentence.words) for sentence in annotator(lines))
    return word_count / (time.process_time() - start_time)


def main(*text_paths: Path) -> None:
    torch.set_num_threads(1)
    annotators = {name: Annotator.load(None, "cpu", name) for name in [*PRECISIONS, "int8"]}
    tune_process()
    print(describe_hardware())
    for path in text_paths:
        lines = list(islice(read_text(path), LINE_COUNT))
        systems = {name: partial(measure_speed, annotators[name], lines) for name in annotators}
        print(f"{path.name}: {len(lines):,} lines")
        print_ratios(measure_alternately(systems), "words/s")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
