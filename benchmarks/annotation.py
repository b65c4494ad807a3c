"""Compare our annotation speed from raw text with that of Stanza's tokenizer, tagger and parser.

    python benchmarks/annotation.py STANZA_DIRECTORY TEXT...

Needs the `bench` extra, and English models from stanza_models.py or from Stanza itself.
"""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mean

import stanza
from harness import PRECISIONS, describe_hardware, time_call

from gcn_nmt import Annotator
from gcn_nmt.formats.raw_text import split_words
from gcn_nmt.formats.text import read_text

LINE_COUNT = 500
WARM_UP_LINE_COUNT = 20
BASELINE = "Stanza"

type Annotate = Callable[[list[str]], object]


def load_systems(stanza_directory: Path) -> dict[str, Annotate]:
    """Return, for each system, a function that annotates a list of lines."""
    pipeline = stanza.Pipeline(
        "en",
        str(stanza_directory),
        processors="tokenize,pos,lemma,depparse",
        download_method=None,
        tokenize_no_ssplit=True,
        logging_level="ERROR",
    )
    systems = {
        BASELINE: pipeline.bulk_process,
        "Stanza, by line": lambda lines: [pipeline(line) for line in lines],
        "Annotator": Annotator.load(),
    }
    for precision in PRECISIONS:
        systems[f"Annotator, {precision}"] = Annotator.load(precision=precision)
    systems["--parser stanza"] = Annotator.load(f"stanza:{stanza_directory}", srl="none")
    return systems


def compare_on_text(systems: Mapping[str, Annotate], path: Path) -> None:
    """Print each system's throughput on the text at `path`, and its latency for one line."""
    all_lines = list(islice(read_text(path), WARM_UP_LINE_COUNT + LINE_COUNT))
    warm_up_lines = all_lines[:WARM_UP_LINE_COUNT]
    lines = all_lines[WARM_UP_LINE_COUNT:]
    word_count = sum(len(split_words(line).words) for line in lines)
    print(f"{path.name}: {len(lines):,} lines, {word_count:,} words")
    seconds = {}
    for name, annotate in systems.items():
        latency = mean(time_call(partial(annotate, [line])) for line in warm_up_lines)
        seconds[name] = time_call(partial(annotate, lines))
        speed = word_count / seconds[name]
        ratio = seconds[BASELINE] / seconds[name]
        print(f"  {name:16}{speed:8,.0f} words/s {ratio:5.1f}x; one line {latency:.3f} s")


def main(stanza_directory: Path, *text_paths: Path) -> None:
    print(describe_hardware())
    systems = load_systems(stanza_directory)
    for path in text_paths:
        compare_on_text(systems, path)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
