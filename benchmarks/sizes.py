"""Measure time and memory on a tenfold input, and with one very long example among short ones.

    python benchmarks/sizes.py DATA_DIRECTORY WORK_DIRECTORY

all.sh creates the models in WORK_DIRECTORY.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from decoding import train_models
from entry_points import mark_entities
from harness import Command, describe_hardware, measure_command, write_lines

from gcn_nmt.formats.text import read_text

LINE_COUNTS = (2_500, 25_000)  # both are more than a command reads ahead
LONG_EXAMPLE_WORDS = 1302  # the longest example of the PubMed data
SHORT_EXAMPLE_COUNT = 49


def report_usage(arguments: Command, description: str, lines: list[str]) -> None:
    """Print the time and the peak memory of `gcn-nmt` with `arguments`, on a file of `lines`."""
    with TemporaryDirectory() as directory:
        input_path = write_lines(Path(directory, "input"), lines)
        seconds, gigabytes = measure_command(["gcn-nmt", *arguments, input_path])
    print(f"{arguments[0]:10}{description:32}{seconds:6.1f} s {gigabytes:5.2f} GB", flush=True)


def report_long_example(extract_arguments: Command, captions: list[str]) -> None:
    """Print the usage of `extract` on short examples, without and with a long one among them."""
    words = " ".join(captions[:LONG_EXAMPLE_WORDS]).split()[:LONG_EXAMPLE_WORDS]
    entities = [[0, 1], [len(words) - 1, len(words)]]
    long_example = json.dumps({"words": words, "entities": entities})
    short_captions = captions[:SHORT_EXAMPLE_COUNT]
    examples = [json.dumps({"text": mark_entities(caption)}) for caption in short_captions]
    report_usage(extract_arguments, f"{len(examples)} captions", examples)
    examples.insert(len(examples) // 2 + 1, long_example)
    report_usage(extract_arguments, f"the same and {len(words):,} words", examples)


def main(data_directory: Path, work_directory: Path) -> None:
    print(describe_hardware())
    captions = list(read_text(data_directory / "multi30k/train.en.gz"))
    checkpoints = train_models(work_directory / "multi30k", "gcn_birnn", work_directory)
    translate_arguments = ["translate", "--path", checkpoints.ours]
    extract_arguments = ["extract", "--path", work_directory / "relations/model/checkpoint_last.pt"]
    for line_count in LINE_COUNTS:
        report_usage(translate_arguments, f"{line_count:,} captions", captions[:line_count])
    for line_count in LINE_COUNTS:
        examples = [mark_entities(caption) for caption in captions[:line_count]]
        report_usage(extract_arguments, f"{line_count:,} captions", examples)
    report_long_example(extract_arguments, captions)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
