"""Compare `gcn_pretrained` at update 0 with `transformers.generate`: its output, and its speed.

    python benchmarks/pretrained.py agreement|speed CHECKPOINT TEXT_FILE [SENTENCE_COUNT]

CHECKPOINT is t5-small for English-German with the default graph layers, from `fairseq-train
--max-update 1 --lr 0`. The sentences are evenly spaced lines of TEXT_FILE. `agreement` counts equal
greedy translations in fp32. `speed` uses a beam of 4, from raw text to raw text, so our time
includes annotation. `transformers` gets batches that are sorted by length, and our length limit.
"""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched
from pathlib import Path

import torch
from harness import describe_hardware, measure_alternately
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from gcn_nmt import Translator
from gcn_nmt.formats.text import read_text
from gcn_nmt.models.generation import BeamSearchConfig
from gcn_nmt.runtime.process import tune_process

MODEL_NAME = "google-t5/t5-small"
TASK_PREFIX = "translate English to German: "
BASELINE_BATCH_SIZES = (8, 32)  # sentences
BEAM_SIZE = 4


class Baseline:
    """The model in `transformers`, with its default attention kernel and cache."""

    def __init__(self) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL_NAME)
        self.model = AutoModelForSeq2SeqLM.from_pretrained(MODEL_NAME)

    @torch.inference_mode()
    def translate(self, lines: Sequence[str], beam: int, batch_size: int) -> list[str]:
        """Return the translation of each of `lines`."""
        sources = [TASK_PREFIX + line for line in lines]
        lengths = list(map(len, self.tokenizer(sources).input_ids))
        translations = {}
        for indices in batched(sorted(range(len(lines)), key=lengths.__getitem__), batch_size):
            batch_sources = [sources[index] for index in indices]
            inputs = self.tokenizer(batch_sources, padding=True, return_tensors="pt")
            max_length = BeamSearchConfig().compute_max_length(inputs.input_ids.shape[1])
            options = {"num_beams": beam, "early_stopping": True} if beam > 1 else {}
            token_ids = self.model.generate(**inputs, max_new_tokens=max_length, **options)
            texts = self.tokenizer.batch_decode(
                token_ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
            translations.update(zip(indices, texts, strict=True))
        return [translations[index] for index in range(len(lines))]


def measure_agreement(checkpoint: Path, lines: Sequence[str]) -> None:
    translator = Translator.load(checkpoint, precision="fp32")
    translations = translator(lines, beam=1, split_sentences=False)
    expected_translations = Baseline().translate(lines, 1, max(BASELINE_BATCH_SIZES))
    equal_count = 0
    for actual, expected in zip(translations, expected_translations, strict=True):
        if actual == expected:
            equal_count += 1
        else:
            print(f"gcn-nmt:      {actual}\ntransformers: {expected}")
    print(f"{equal_count} of {len(lines)} greedy translations are equal")


def compute_speed(translate: Callable[[], list[str]]) -> float:
    """Return the sentences per CPU second of one call."""
    start_time = time.process_time()
    sentence_count = len(translate())
    return sentence_count / (time.process_time() - start_time)


def measure_speed(checkpoint: Path, lines: Sequence[str]) -> None:
    torch.set_num_threads(1)
    baseline = Baseline()
    systems = {}
    for batch_size in BASELINE_BATCH_SIZES:
        translate = partial(baseline.translate, lines, BEAM_SIZE, batch_size)
        systems[f"transformers, batches of {batch_size}"] = partial(compute_speed, translate)
    baseline_names = list(systems)
    for precision in ["fp32", "int8"]:
        translator = Translator.load(checkpoint, device="cpu", precision=precision)
        translator(lines[0])  # loads the annotator
        translate = partial(translator, lines, beam=BEAM_SIZE)
        systems[f"gcn_pretrained, {precision}"] = partial(compute_speed, translate)
    print(describe_hardware())
    [speeds] = measure_alternately(systems, repetition_count=1)
    baseline_speed = max(speeds[name] for name in baseline_names)
    for name, speed in speeds.items():
        print(f"{name:32}{speed:7.2f} sentences/s {speed / baseline_speed:5.2f}x")


def main(mode: str, checkpoint: str, text_path: str, sentence_count: str = "500") -> None:
    tune_process()
    lines = list(read_text(Path(text_path)))
    step = max(len(lines) // int(sentence_count), 1)
    measure = {"agreement": measure_agreement, "speed": measure_speed}[mode]
    measure(Path(checkpoint), lines[::step][: int(sentence_count)])


if __name__ == "__main__":
    main(*sys.argv[1:])
