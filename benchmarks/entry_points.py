"""Time each command and Python call that uses or scores a model, and its baseline if it has one.

    python benchmarks/entry_points.py DATA_DIRECTORY WORK_DIRECTORY

all.sh creates the models in WORK_DIRECTORY. A command's time includes its startup, and a call's
does not. Our translators annotate their input, which their baselines do not need to. No system
splits a line into sentences.
"""

import logging
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from decoding import train_models
from fairseq.hub_utils import GeneratorHubInterface, from_pretrained
from fairseq_baseline import DECODING_FLAGS
from fairseq_launcher import allow_fairseq_checkpoints, build_launcher_command
from harness import (
    PLUGIN_FLAGS,
    Command,
    describe_hardware,
    measure_command,
    time_call,
    write_lines,
)

from gcn_nmt import Annotator, RelationExtractor, Translator
from gcn_nmt.formats.raw_text import split_words
from gcn_nmt.formats.sentences import read_sentences, write_sentences
from gcn_nmt.formats.text import read_text

LINE_COUNT = 500
SHOW_LINE_COUNT = 100
TRANSLATION_TEST_SIZE = 2400
MAX_REPETITIONS = 5
TIME_BUDGET_SECONDS = 8
TEXT_PREFIXES = {"captions": "multi30k/train", "news": "wmt-newstest/newstest2012"}
STANZA_SCRIPT = """
import sys, stanza
pipeline = stanza.Pipeline("en", sys.argv[1], download_method=None, tokenize_no_ssplit=True)
for document in pipeline.bulk_process(open(sys.argv[2]).readlines()):
    print(f"{document:C}")
"""

type EntryPoint = Command | Callable[[], object]


def time_entry_point(entry_point: EntryPoint) -> float:
    """Return the seconds that a function call or a command takes."""
    if callable(entry_point):
        return time_call(entry_point)
    return measure_command(entry_point).seconds


def compare_times(name: str, ours: EntryPoint, baseline: EntryPoint | None = None) -> None:
    """Print the minimum time of `ours` and of `baseline` in alternating repetitions.

    No repetition starts after `MAX_REPETITIONS`, or after a total of `TIME_BUDGET_SECONDS`.
    """
    our_times = []
    baseline_times = []
    for _ in range(MAX_REPETITIONS):
        our_times.append(time_entry_point(ours))
        if baseline:
            baseline_times.append(time_entry_point(baseline))
        if sum(our_times) + sum(baseline_times) >= TIME_BUDGET_SECONDS:
            break
    line = f"  {name:24}{min(our_times):7.3f} s"
    if baseline:
        speedup = min(baseline_times) / min(our_times)
        line += f"; baseline {min(baseline_times):7.3f} s, speedup {speedup:5.2f}x"
    print(line, flush=True)


def mark_entities(line: str) -> str:
    """Return `line` as a relation example: its first word and an added period are the entities."""
    first_word, *other_words = split_words(line).words
    return f"<e1>{first_word}</e1> {' '.join(other_words)} <e2>.</e2>"


def load_hub_interface(checkpoint: Path, data_directory: Path) -> GeneratorHubInterface:
    """Load the baseline's `checkpoint` into fairseq's Python interface."""
    allow_fairseq_checkpoints()
    loaded = from_pretrained(
        str(checkpoint.parent),
        checkpoint.name,
        str(data_directory),
        bpe="sentencepiece",
        sentencepiece_model=str(data_directory / "segmenter.model"),
    )
    interface = GeneratorHubInterface(loaded["args"], loaded["task"], loaded["models"]).eval()
    interface.cfg.dataset.required_batch_size_multiple = 1
    return interface


class ModelEntryPoints:
    """The calls and commands that run the models in `work_directory`."""

    def __init__(self, work_directory: Path, temporary_directory: Path) -> None:
        self.stanza_directory = work_directory / "stanza"
        self.data_directory = work_directory / "multi30k"
        self.temporary_directory = temporary_directory
        self.checkpoints = train_models(self.data_directory, "gcn_birnn", work_directory)
        self.relation_checkpoint = work_directory / "relations/model/checkpoint_last.pt"
        self.translator = Translator.load(self.checkpoints.ours)
        self.labeler = Annotator.load(srl=work_directory / "roles/model/checkpoint_last.pt")
        self.extractor = RelationExtractor.load(self.relation_checkpoint)
        self.hub_interface = load_hub_interface(self.checkpoints.baseline, self.data_directory)
        for call in (self.translator, self.labeler, self.extractor, self.hub_interface.translate):
            call(mark_entities("A dog runs."))  # the first call loads the lazy components

    def compare_calls(self, lines: list[str]) -> None:
        """Time the Python API on `lines`. annotation.py times the built-in `Annotator`."""
        translate = partial(self.translator, lines, split_sentences=False)
        baseline = partial(self.hub_interface.translate, lines, max_len_a=2, max_len_b=10)
        compare_times("Translator", translate, baseline)
        marked_lines = [mark_entities(line) for line in lines]
        compare_times("RelationExtractor", partial(self.extractor, marked_lines))
        compare_times("Annotator, gcn_srl", partial(self.labeler, lines))

    def compare_commands(self, lines: list[str]) -> None:
        """Time the commands on `lines`."""
        text = write_lines(self.temporary_directory / "text", lines)
        stanza_command = [sys.executable, "-c", STANZA_SCRIPT, self.stanza_directory, text]
        compare_times("annotate", ["gcn-nmt", "annotate", text], stanza_command)
        self.compare_translation_commands(text)
        marked_text = write_lines(self.temporary_directory / "marked", map(mark_entities, lines))
        extract = ["gcn-nmt", "extract", marked_text, "--path", self.relation_checkpoint]
        compare_times("extract", extract)
        short_text = write_lines(self.temporary_directory / "short", lines[:SHOW_LINE_COUNT])
        compare_times("show", ["gcn-nmt", "show", short_text])

    def compare_translation_commands(self, text: Path) -> None:
        """Time `translate` and `fairseq-interactive` on the file `text`."""
        input_flags = [self.data_directory, "--input", text, "--buffer-size", LINE_COUNT]
        baseline = [
            *build_launcher_command("interactive"),
            *input_flags,
            *DECODING_FLAGS,
            f"--path={self.checkpoints.baseline}",
            "--max-tokens=2000",
            "--bpe=sentencepiece",
            f"--sentencepiece-model={self.data_directory / 'segmenter.model'}",
        ]
        model_flags = ["--path", self.checkpoints.ours, "--no-split-sentences"]
        compare_times("translate", ["gcn-nmt", "translate", text, *model_flags], baseline)
        interactive = ["fairseq-interactive", *input_flags, *PLUGIN_FLAGS, *model_flags]
        compare_times("fairseq-interactive", interactive, baseline)

    def time_export(self) -> None:
        """Time `export` on the translation checkpoint."""
        output_path = self.temporary_directory / "model.pt"
        compare_times("export", ["gcn-nmt", "export", self.checkpoints.ours, "-o", output_path])


def build_score_command(task: str, gold: Path, predictions: Path) -> Command:
    return ["gcn-nmt", "score", task, "--gold", gold, "--pred", predictions]


def compare_translation_scorers(data_directory: Path, directory: Path, line_count: int) -> None:
    """Time the scoring of `line_count` lines. Other years' test sets serve as the hypotheses."""
    paths = []
    for year in (2011, 2012, 2013):
        lines = read_text(data_directory / f"wmt-newstest/newstest{year}.de.gz")
        paths.append(write_lines(directory / f"{year}.de", islice(lines, line_count)))
    gold, first_system, second_system = paths

    baseline = ["sacrebleu", gold, "-i", first_system, "-m", "bleu", "chrf"]
    score = build_score_command("translation", gold, first_system)
    compare_times("score translation", score, baseline)
    baseline = ["sacrebleu", gold, "-i", first_system, second_system, "--paired-bs", "-f", "text"]
    baseline += ["-m", "bleu", "chrf"]
    compare = ["gcn-nmt", "compare", "translation", "--gold", gold]
    system_flags = ["--system", "a", first_system, "--system", "b", second_system]
    compare_times("compare", [*compare, *system_flags], baseline)


def compare_annotation_scorers(
    data_directory: Path, work_directory: Path, directory: Path, example_count: int | None
) -> None:
    """Time the scoring of `example_count` examples, or all. Each file is its own prediction."""
    trees = directory / "trees.conllu"
    frames = directory / "frames.conllu"
    prefixes = {trees: "ud-english-ewt/en_ewt-ud", frames: "up-english-ewt/en_ewt-up"}
    for path, prefix in prefixes.items():
        sentences = read_sentences(data_directory / f"{prefix}-test.conllu.gz")
        with path.open("w", encoding="utf-8") as file:
            write_sentences(islice(sentences, example_count), file)
    relation_lines = read_text(work_directory / "relations/data/test.jsonl")
    relations = write_lines(directory / "relations.jsonl", islice(relation_lines, example_count))

    baseline = ["udeval", trees, trees]
    compare_times("score parses", build_score_command("parses", trees, trees), baseline)
    compare_times("score roles", build_score_command("roles", frames, frames))
    # The negative label cannot be inferred from one example.
    score_relations = build_score_command("relations", relations, relations)
    compare_times("score relations", [*score_relations, "--metric=macro_f1"])


def main(data_directory: Path, work_directory: Path, temporary_directory: Path) -> None:
    print(describe_hardware())
    logging.disable(logging.INFO)
    entry_points = ModelEntryPoints(work_directory.resolve(), temporary_directory)
    texts = {}
    for name, prefix in TEXT_PREFIXES.items():
        texts[name] = list(read_text(data_directory / f"{prefix}.en.gz"))[-LINE_COUNT:]
    for name, lines in {"one sentence": texts["news"][:1], **texts}.items():
        word_count = sum(len(split_words(line).words) for line in lines)
        print(f"{name}: {word_count:,} words")
        entry_points.compare_calls(lines)
        entry_points.compare_commands(lines)
    for name, example_count in {"one sentence": 1, "a test set": None}.items():
        print(f"scoring {name}")
        line_count = example_count or TRANSLATION_TEST_SIZE
        compare_translation_scorers(data_directory, temporary_directory, line_count)
        compare_annotation_scorers(
            data_directory, work_directory, temporary_directory, example_count
        )
    entry_points.time_export()


if __name__ == "__main__":
    with TemporaryDirectory() as directory_name:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(directory_name))
