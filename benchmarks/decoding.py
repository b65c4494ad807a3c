"""Compare our decoding speed with a baseline's in fairseq and in CTranslate2, with a beam of 5.

    python benchmarks/decoding.py DATA_DIRECTORY gcn_birnn|gcn_transformer WORK_DIRECTORY

Both models first train for one epoch of small batches, unless WORK_DIRECTORY contains them: their
outputs then have about their final length. The speeds are those that fairseq-generate logs, which
exclude loading. The baseline runs without the plugin, with our output length limit, at the faster
of two batch sizes. CTranslate2 (the `bench` extra) can run only fairseq's transformer.
"""

import os
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fairseq.data import Dictionary, data_utils
from fairseq_baseline import BASELINE_FLAGS, DECODING_FLAGS
from fairseq_launcher import allow_fairseq_checkpoints, build_launcher_command
from harness import (
    PLUGIN_FLAGS,
    PRECISIONS,
    describe_hardware,
    measure_alternately,
    measure_generation_speed,
    print_ratios,
    run_command,
    time_call,
)

SHORT_TRAINING_FLAGS = "--max-epoch 1 --max-tokens 640 --warmup-updates 200 --lr 0.002".split()
BASELINE_BATCH_SIZES = (2000, 4000)  # tokens


class Checkpoints(NamedTuple):
    """The checkpoints of one architecture and of its fairseq baseline."""

    ours: Path
    baseline: Path


def train_models(data_directory: Path, architecture: str, work_directory: Path) -> Checkpoints:
    """Train `architecture` and its baseline for one epoch, unless `work_directory` has them."""
    checkpoints = Checkpoints(
        ours=work_directory / architecture / "checkpoint_last.pt",
        baseline=work_directory / f"{architecture}-baseline" / "checkpoint_last.pt",
    )
    flags_by_checkpoint = {
        checkpoints.ours: [*PLUGIN_FLAGS, "--arch", architecture],
        checkpoints.baseline: BASELINE_FLAGS[architecture],
    }
    for checkpoint, flags in flags_by_checkpoint.items():
        if not checkpoint.exists():
            command = ["fairseq-train", data_directory, *flags, *SHORT_TRAINING_FLAGS]
            run_command([*command, "--save-dir", checkpoint.parent])
    return checkpoints


def measure_baseline_speed(data_directory: Path, checkpoint: Path) -> float:
    """Return the sentences/s of unmodified fairseq at the fastest of `BASELINE_BATCH_SIZES`."""
    command = [*build_launcher_command("generate"), data_directory, "--path", checkpoint]
    return max(
        measure_generation_speed([*command, *DECODING_FLAGS, "--max-tokens", batch_size])
        for batch_size in BASELINE_BATCH_SIZES
    )


def convert_to_ctranslate2(data_directory: Path, checkpoint: Path, model_directory: Path) -> None:
    """Write the fairseq transformer at `checkpoint` to `model_directory`."""
    from ctranslate2.converters import FairseqConverter

    allow_fairseq_checkpoints()
    converter = FairseqConverter(str(checkpoint), str(data_directory))
    converter.convert(str(model_directory), force=True)


def measure_ctranslate2_speed(data_directory: Path, model_directory: Path) -> float:
    """Return CTranslate2's sentences/s on the test set, in int8."""
    import ctranslate2

    dictionary = Dictionary.load(str(data_directory / "dict.en.txt"))
    dataset = data_utils.load_indexed_dataset(str(data_directory / "test.en-de.en"), dictionary)
    sources = [dictionary.string(token_ids).split() for token_ids in dataset]
    core_count = len(os.sched_getaffinity(0))
    # For a model of this size, parallel batches are faster than threads within a batch.
    translator = ctranslate2.Translator(
        str(model_directory), compute_type="int8", inter_threads=core_count, intra_threads=1
    )
    translate = partial(
        translator.translate_batch, sources, beam_size=5, max_batch_size=32, max_decoding_length=60
    )
    return len(sources) / time_call(translate)


def main(data_directory: Path, architecture: str, work_directory: Path) -> None:
    checkpoints = train_models(data_directory, architecture, work_directory)
    systems = {
        "fairseq baseline": partial(measure_baseline_speed, data_directory, checkpoints.baseline)
    }
    command = ["fairseq-generate", data_directory, *PLUGIN_FLAGS, "--path", checkpoints.ours]
    for precision in PRECISIONS:
        systems[f"{architecture}, {precision}"] = partial(
            measure_generation_speed, [*command, "--precision", precision, "--no-shortlist"]
        )
    systems[f"{architecture}, default"] = partial(measure_generation_speed, command)
    if architecture == "gcn_transformer":
        model_directory = work_directory / "ctranslate2"
        convert_to_ctranslate2(data_directory, checkpoints.baseline, model_directory)
        systems["CTranslate2 int8"] = partial(
            measure_ctranslate2_speed, data_directory, model_directory
        )
    print(describe_hardware())
    print_ratios(measure_alternately(systems), "sentences/s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
