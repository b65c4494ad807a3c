"""Compare the speed of `Tagger` on raw text with that of a `transformers` NER pipeline.

    python benchmarks/tagging.py TEXT CHECKPOINT...

Every system runs in fp32 on one thread, and is timed in CPU seconds after it is loaded. Our time
includes splitting and parsing. The baseline gets its input sorted by length, in batches.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import torch
import transformers
from harness import describe_hardware, measure_alternately, print_ratios

from gcn_nmt import Tagger
from gcn_nmt.formats.raw_text import split_words
from gcn_nmt.formats.text import read_text

BASELINE_MODEL = "dslim/bert-base-NER"
BASELINE_BATCH_SIZE = 16
LINE_COUNT = 300
WARM_UP_LINE_COUNT = 5

type Tag = Callable[[list[str]], object]


def load_baseline() -> Tag:
    """Return a function that finds the entities in a list of lines, with character offsets."""
    pipeline = transformers.pipeline(
        "ner", BASELINE_MODEL, aggregation_strategy="simple", device="cpu"
    )
    return lambda lines: pipeline(sorted(lines, key=len), batch_size=BASELINE_BATCH_SIZE)


def measure_speed(tag: Tag, lines: list[str], word_count: int) -> float:
    """Return the words per CPU second of `tag` on `lines`, which have `word_count` words."""
    start_time = time.process_time()
    tag(lines)
    return word_count / (time.process_time() - start_time)


def main(text_path: Path, *checkpoint_paths: Path) -> None:
    torch.set_num_threads(1)
    systems = {BASELINE_MODEL: load_baseline()}
    for path in checkpoint_paths:
        systems[path.parent.name] = Tagger.load(path, device="cpu", precision="fp32")
    all_lines = list(islice(read_text(text_path), WARM_UP_LINE_COUNT + LINE_COUNT))
    lines = all_lines[WARM_UP_LINE_COUNT:]
    word_count = sum(len(split_words(line).words) for line in lines)
    print(describe_hardware())
    print(f"{text_path.name}: {len(lines):,} lines, {word_count:,} words")
    measurements = {}
    for name, tag in systems.items():
        tag(all_lines[:WARM_UP_LINE_COUNT])
        measurements[name] = partial(measure_speed, tag, lines, word_count)
    print_ratios(measure_alternately(measurements), "words/s")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
