"""Measure what int8 and the shortlist gain in speed and lose in BLEU, beside CTranslate2.

    python benchmarks/search.py CHECKPOINT DATA_DIRECTORY... [--transformer CHECKPOINT]

Each system decodes each directory's test set with a beam of 5, from token ids to token ids, in
this process and on one thread. The times are processor times, so they tolerate a busy machine. For
another domain, write a directory with `gcn-nmt prepare translation --reuse DATA --testpref PREFIX`.
"""

import time
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import sacrebleu
import torch
from decoding import convert_to_ctranslate2
from fairseq.data import Dictionary
from harness import describe_hardware, measure_alternately, print_ratios, select_metric

from fairseq_plugins.dataset import BinarizedDataset
from gcn_nmt.checkpoints.checkpoint import Checkpoint, read_checkpoint
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.examples import Example
from gcn_nmt.data.shortlist import Shortlist
from gcn_nmt.formats.text import read_text
from gcn_nmt.models.generation import BeamSearchConfig
from gcn_nmt.pipelines.decoding import search_examples
from gcn_nmt.runtime.process import tune_process

CONFIG = BeamSearchConfig(beam=5)
CTRANSLATE2_BATCH_SIZE = 32
WARM_UP_COUNT = 8

type System = Callable[[Sequence[Example]], list[list[int]]]
"""Returns the best translation of each example, with its end-of-sentence token."""


class Measurement(NamedTuple):
    """One system's speed and output in one repetition."""

    sentences_per_second: float
    token_ids: list[list[int]]


def load_our_systems(checkpoint: Checkpoint) -> dict[str, System]:
    """Return our search with and without each of int8 and the shortlist."""
    model = checkpoint.build_model(torch.device("cpu"))
    encoder = checkpoint.metadata.build_example_encoder()
    shortlist = Shortlist.from_bytes(checkpoint.metadata.shortlist)

    def translate(
        precision: str, shortlist: Shortlist | None, examples: Sequence[Example]
    ) -> list[list[int]]:
        results = search_examples([model], encoder, examples, CONFIG, precision, shortlist)
        return [hypotheses[0].token_ids for hypotheses in results]

    return {
        "fp32": partial(translate, "fp32", None),
        "fp32, shortlist": partial(translate, "fp32", shortlist),
        "int8": partial(translate, "int8", None),
        "int8, shortlist": partial(translate, "int8", shortlist),
    }


def load_ctranslate2(checkpoint: Path, directory: DatasetDirectory) -> System:
    """Return CTranslate2 in int8 on fairseq's transformer at `checkpoint`."""
    import ctranslate2

    with TemporaryDirectory() as model_directory:
        convert_to_ctranslate2(directory.path, checkpoint, Path(model_directory))
        translator = ctranslate2.Translator(model_directory, compute_type="int8", intra_threads=1)
    dictionary = Dictionary.load(str(directory.path / f"dict.{directory.schema.languages[0]}.txt"))

    def translate(examples: Sequence[Example]) -> list[list[int]]:
        order = sorted(range(len(examples)), key=lambda index: examples[index].token_count)
        translations = {}
        for start in range(0, len(order), CTRANSLATE2_BATCH_SIZE):
            indices = order[start : start + CTRANSLATE2_BATCH_SIZE]
            sources = [examples[index].encoding.token_ids[:-1] for index in indices]
            results = translator.translate_batch(
                [[dictionary[token_id] for token_id in source] for source in sources],
                beam_size=CONFIG.beam,
                max_decoding_length=CONFIG.compute_max_length(examples[indices[-1]].token_count),
            )
            for index, result in zip(indices, results, strict=True):
                translations[index] = list(map(dictionary.index, result.hypotheses[0]))
        return [[*translations[index], dictionary.eos()] for index in range(len(examples))]

    return translate


def measure_system(translate: System, examples: Sequence[Example]) -> Measurement:
    translate(examples[:WARM_UP_COUNT])
    start_time = time.process_time()
    token_ids = translate(examples)
    return Measurement(len(examples) / (time.process_time() - start_time), token_ids)


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkpoint", type=Path, help="one of our models, with a shortlist")
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--transformer", type=Path, help="fairseq's, for the first directory")
    parser.add_argument("--sentences", type=int, help="decode only the first so many")
    parser.add_argument("--repetitions", type=int, default=2)
    parser.add_argument("--split", default="test")
    args = parser.parse_args()

    torch.set_num_threads(1)
    checkpoint = read_checkpoint(args.checkpoint)
    directories = list(map(DatasetDirectory.open, args.directories))
    systems = {}
    if args.transformer:
        systems["CTranslate2 int8"] = load_ctranslate2(args.transformer, directories[0])
    systems |= load_our_systems(checkpoint)
    tune_process()
    print(describe_hardware())
    for directory in directories:
        encoder = checkpoint.metadata.build_example_encoder()
        dataset = BinarizedDataset(encoder, directory, args.split)
        examples = list(map(dataset.read_example, range(len(dataset))[: args.sentences]))
        reference_path = Path(f"{directory.get_split_prefix(args.split)}.reference.txt")
        references = list(read_text(reference_path))[: args.sentences]
        measures = {name: partial(measure_system, systems[name], examples) for name in systems}
        repetitions = measure_alternately(measures, args.repetitions)
        print(f"{directory.path}: {len(examples):,} sentences")
        print_ratios(select_metric(repetitions, "sentences_per_second"), "sentences/s")
        for name, (_, token_ids) in repetitions[0].items():
            translations = list(map(directory.schema.target_tokenizer.decode, token_ids))
            bleu = sacrebleu.corpus_bleu(translations, [references]).score
            print(f"{name:28}BLEU {bleu:.2f}, mean length {mean(map(len, token_ids)):.1f} tokens")


if __name__ == "__main__":
    main()
