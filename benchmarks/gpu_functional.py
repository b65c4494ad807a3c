"""The functional checks of gpu_check.py: each task trains and runs, and agrees with the CPU.

All data is synthetic: the demo's corpus for translation, and test fixtures for the other tasks.
"""

import operator
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Lock, Semaphore

from harness import (
    PLUGIN_FLAGS,
    REPOSITORY_ROOT,
    Command,
    Environment,
    build_prepare_command,
    build_update_flags,
    parse_log_records,
    run_command,
    write_lines,
)

from gcn_nmt import Annotator, QuestionAnswerer, RelationExtractor, Tagger, Translator
from gcn_nmt.formats.questions import read_questions
from gcn_nmt.formats.sentences import read_sentences
from gcn_nmt.formats.text import read_text
from preprocess.demo import write_corpus

PREPARE = "prepare translation"
"""The name of the check that creates the translation data."""

_FIXTURES = REPOSITORY_ROOT / "tests" / "fixtures" / "release_0_5_0"
_TIMEOUT_SECONDS = 180
_MAX_INPUT_LINES = 60
_CPU_SPLIT_SIZES = {"train": 300, "valid": 8, "test": 8}
_MAX_LOSS_RATIO = 0.9  # of the last logging interval to the first
_MIN_AGREEMENT = 0.95
_SCORE_TOLERANCE = 0.01  # cuDNN's recurrent layers multiply in TF32, which has three digits

_TRANSLATION_RUNS = {
    "gcn_birnn": "--arch=gcn_birnn",
    "gcn_transformer": "--arch=gcn_transformer",
    "gcn_cnn-bf16": "--arch=gcn_cnn --precision=bf16 --graph-control=random",
    "gcn_birnn-fp16": "--arch=gcn_birnn --fp16",
    "gcn_transformer-fp16": "--arch=gcn_transformer --fp16",
    "gcn_bow-amp": "--arch=gcn_bow --amp --graph-layers=syn+sem",
    "input-feeding": "--arch=gcn_birnn_news_commentary",
    "source-factors": "--arch=gcn_birnn --source-factors=upos,lemma,deprel,role",
    "attention-bias": "--arch=gcn_transformer --graph-attention-bias=syn,sem "
    "--local-attention-bias",
    "gcn_birnn-replayed": "--arch=gcn_birnn --cuda-graphs",
    "gcn_transformer-replayed": "--arch=gcn_transformer --cuda-graphs --update-freq=2",
}
_COMPARED_TRANSLATION_RUNS = """
    gcn_birnn gcn_transformer gcn_cnn-bf16 input-feeding source-factors attention-bias
""".split()
_FIXTURE_RUNS = {  # by the name that `_get_fixture_data` takes
    "tagging": "--task=sequence_tagging --arch=gcn_tagger --batch-size=8",
    "questions": "--task=question_answering --arch=entity_gcn_small",
    "relations": "--task=relation_extraction --arch=c_aggcn --batch-size=16",
    "roles": "--task=semantic_role_labeling --arch=gcn_srl --max-tokens=256",
    "treebank": "--task=annotation --arch=annotator --max-tokens=256 --lr=0.01",
}
_SHARED_FLAGS = """
    --lr=0.004 --warmup-updates=5 --dropout=0.1 --validate-interval=999 --save-interval=999
""".split()
_GPU_SIZE_FLAGS = ["--encoder-hidden-size=256"]
_CPU_SIZE_FLAGS = ["--encoder-embed-dim=48", "--encoder-hidden-size=48"]


class CheckFailed(Exception):
    """A result differs from the expected one."""


class CheckSkipped(Exception):
    """A check cannot run on this machine, or after an earlier failure."""


@dataclass(frozen=True)
class Check:
    """One functional check.

    Attributes:
        name: Its name in the output and in `--only`.
        run: Returns the figures to print, or raises an exception.
        prerequisite: The name of an earlier check whose files it reads.
    """

    name: str
    run: Callable[[], str]
    prerequisite: str | None = None


class FunctionalChecks:
    """Builds checks that are safe to run in concurrent threads."""

    def __init__(
        self, work_directory: Path, device: str, environment: Environment, gpu_ids: Sequence[str]
    ) -> None:
        """
        Args:
            work_directory: The directory for the data and the checkpoints.
            device: `cuda`, or `cpu` for smaller models, fewer updates and fewer sentences.
            environment: The environment of the commands, in which at most one GPU is visible.
            gpu_ids: Every GPU that the check of two ranks may use.
        """
        self.work_directory = work_directory
        self.data_directory = work_directory / "data"
        self.device = device
        self.environment = {**environment, "OMP_NUM_THREADS": "1"}
        self.gpu_ids = gpu_ids
        self.update_count = 30 if device == "cpu" else 120
        self.size_flags = _CPU_SIZE_FLAGS if device == "cpu" else _GPU_SIZE_FLAGS
        self.prefixes = write_corpus(work_directory)
        if device == "cpu":
            _truncate_corpus(self.prefixes)
        self.lines = list(read_text(work_directory / "test.en"))[:_MAX_INPUT_LINES]
        self.text_path = write_lines(work_directory / "input.en", self.lines)
        self.relation_lines = list(read_text(_FIXTURES / "relations.txt"))
        self.process_slots = Semaphore(len(os.sched_getaffinity(0)))
        self.model_lock = Lock()  # for models in this process, which import modules as they load

    def list_checks(self) -> list[Check]:
        """Return every check, each after its prerequisite."""
        return [
            Check(PREPARE, self._prepare_translation),
            *self._list_training_checks(),
            *self._list_command_checks(),
            *self._list_agreement_checks(),
        ]

    def _list_training_checks(self) -> list[Check]:
        checks = []
        for name, flags in _FIXTURE_RUNS.items():
            size_flags = [] if name == "treebank" else self.size_flags  # its encoder is pretrained
            arguments = [_get_fixture_data(name), *flags.split(), *size_flags]
            checks.append(Check(f"train {name}", partial(self._train, name, arguments)))
        for name, flags in _TRANSLATION_RUNS.items():
            train = partial(self._train, name, self._build_translation_arguments(flags))
            checks.append(Check(f"train {name}", train, PREPARE))
        checks.append(Check("train two NCCL ranks", self._train_two_ranks, PREPARE))
        for name in ("gcn_birnn", "attention-bias", "input-feeding"):
            checks.append(Check(f"replay {name}", partial(self._replay, name), f"train {name}"))
        return checks

    def _list_command_checks(self) -> list[Check]:
        checks = []

        def add_check(
            name: str, command: Command, pattern: str, count: int, prerequisite: str | None
        ) -> None:
            run = partial(self._count_output_lines, command, pattern, count)
            checks.append(Check(name, run, prerequisite))

        line_count = len(self.lines)
        annotate = ["gcn-nmt", "annotate", self.text_path, f"--device={self.device}"]
        add_check("annotate", annotate, "# sent_id", line_count, None)
        for name, flag in (("roles", "--srl"), ("treebank", "--parser")):
            command = [*annotate, flag, self._get_checkpoint(name)]
            add_check(f"annotate {flag}", command, "# sent_id", line_count, f"train {name}")

        extract = ["gcn-nmt", "extract", _FIXTURES / "relations.txt", f"--device={self.device}"]
        extract += ["--path", self._get_checkpoint("relations")]
        add_check("extract", extract, ".", len(self.relation_lines), "train relations")
        for name, task in (
            ("relations", "relation_extraction"),
            ("roles", "semantic_role_labeling"),
            ("tagging", "sequence_tagging"),
            ("questions", "question_answering"),
        ):
            command = ["fairseq-generate", _get_fixture_data(name), *PLUGIN_FLAGS, f"--task={task}"]
            command += ["--gen-subset=valid", "--path", self._get_checkpoint(name)]
            add_check(f"fairseq-generate {name}", command, "Generate valid", 1, f"train {name}")

        checks.append(Check("export", self._export, "train gcn_birnn"))
        model_flags = ["--path", self.work_directory / "model.pt"]
        translate = ["gcn-nmt", "translate", self.text_path, f"--device={self.device}"]
        add_check("translate", [*translate, *model_flags], ".*\n", line_count, "export")
        arguments = [self.data_directory, *PLUGIN_FLAGS, *model_flags]
        test_size = len(list(read_text(self.work_directory / "test.en")))
        add_check("fairseq-generate", ["fairseq-generate", *arguments], "D-", test_size, "export")
        validate = ["fairseq-validate", *arguments]
        add_check("fairseq-validate", validate, r".*\| bleu ", 1, "export")
        interactive = ["fairseq-interactive", *arguments, "--buffer-size=99"]
        interactive += ["--input", self.text_path]
        add_check("fairseq-interactive", interactive, "D-", line_count, "export")
        return checks

    def _list_agreement_checks(self) -> list[Check]:
        annotate = partial(self._annotate, None, None)
        checks = [Check("agreement annotator", partial(self._compare, annotate, operator.eq))]
        comparisons = {
            "relations": (self._extract, _have_close_scores),
            "roles": (partial(self._annotate, None, self._get_checkpoint("roles")), operator.eq),
            "treebank": (
                partial(self._annotate, self._get_checkpoint("treebank"), None),
                operator.eq,
            ),
        }
        comparisons["tagging"] = (self._tag, operator.eq)
        comparisons["questions"] = (self._answer, _have_close_scores)
        for name in _COMPARED_TRANSLATION_RUNS:
            comparisons[name] = (partial(self._translate, name), _have_close_scores)
        for name, (predict, are_equal) in comparisons.items():
            compare = partial(self._compare, predict, are_equal)
            checks.append(Check(f"agreement {name}", compare, f"train {name}"))
        return checks

    def _get_checkpoint(self, run_name: str) -> Path:
        return self.work_directory / run_name / "checkpoint_last.pt"

    def _run_command(self, command: Command, **variables: str) -> str:
        """Run `command` with additional environment `variables`, as soon as a core is free."""
        environment = {**self.environment, **variables}
        with self.process_slots:
            return run_command(command, environment=environment, timeout=_TIMEOUT_SECONDS)

    def _prepare_translation(self) -> str:
        command = build_prepare_command(self.prefixes, self.data_directory)
        cache_directory = self.work_directory / "cache"
        self._run_command([*command, "--workers=1", f"--cache-dir={cache_directory}"])
        return ""

    def _build_translation_arguments(self, flags: str) -> list[object]:
        max_tokens = 256 if self.device == "cpu" else 768
        return [self.data_directory, *flags.split(), *self.size_flags, f"--max-tokens={max_tokens}"]

    def _train(self, run_name: str, arguments: Command, **variables: str) -> str:
        """Train and validate a model with `arguments`, and require that its loss decreases."""
        update_flags = build_update_flags(self.update_count, self.update_count // 6)
        save_flag = f"--save-dir={self._get_checkpoint(run_name).parent}"
        command = ["fairseq-train", *PLUGIN_FLAGS, *_SHARED_FLAGS, *update_flags, save_flag]
        log = self._run_command([*command, *arguments], **variables)
        losses = [record["loss"] for record in parse_log_records(log, "train_inner")]
        figures = f"loss {losses[0]} to {losses[-1]}"
        if not losses[-1] < _MAX_LOSS_RATIO * losses[0]:  # also true for NaN
            raise CheckFailed(f"{figures}; expected a ratio below {_MAX_LOSS_RATIO}")
        return figures

    def _train_two_ranks(self) -> str:
        if len(self.gpu_ids) < 2:
            raise CheckSkipped(f"needs 2 GPUs, found {len(self.gpu_ids)}")
        arguments = self._build_translation_arguments(
            "--arch=gcn_birnn --distributed-world-size=2 --distributed-backend=nccl"
        )
        return self._train("two-ranks", arguments, CUDA_VISIBLE_DEVICES=",".join(self.gpu_ids[:2]))

    def _replay(self, run_name: str) -> str:
        if self.device == "cpu":
            raise CheckSkipped("needs a GPU")
        script = REPOSITORY_ROOT / "benchmarks" / "gpu_step.py"
        checkpoint = self._get_checkpoint(run_name)
        return self._run_command([sys.executable, script, checkpoint, self.data_directory])

    def _export(self) -> str:
        checkpoint = self._get_checkpoint("gcn_birnn")
        self._run_command(["gcn-nmt", "export", checkpoint, "-o", self.work_directory / "model.pt"])
        return ""

    def _count_output_lines(self, command: Command, pattern: str, expected_count: int) -> str:
        """Require that `expected_count` lines of the output of `command` start with `pattern`."""
        output = self._run_command(command)
        actual_count = len(re.findall(f"^{pattern}", output, re.MULTILINE))
        if actual_count != expected_count:
            raise CheckFailed(
                f"{actual_count} lines match {pattern!r}; expected {expected_count}:\n{output}"
            )
        return ""

    def _compare(self, predict: Callable[[str], list], are_equal: Callable[..., bool]) -> str:
        """Require that `predict(device)` has about the results of `predict("cpu")`."""
        with self.model_lock:
            pairs = list(zip(predict("cpu"), predict(self.device), strict=True))
        equal_count = sum(are_equal(expected, actual) for expected, actual in pairs)
        figures = f"{equal_count} of {len(pairs)} results equal the CPU's"
        if equal_count < _MIN_AGREEMENT * len(pairs):
            raise CheckFailed(f"{figures}; expected at least {_MIN_AGREEMENT:.0%}")
        return figures

    def _annotate(self, parser: Path | None, srl: Path | None, device: str) -> list:
        return list(Annotator.load(parser, device, "fp32", srl).annotate(self.lines))

    def _extract(self, device: str) -> list[float]:
        """Return the highest probability for each relation example."""
        extractor = RelationExtractor.load(self._get_checkpoint("relations"), device, "fp32")
        results = extractor.extract(self.relation_lines)
        return [result.probabilities[result.relation] for result in results]

    def _tag(self, device: str) -> list:
        tagger = Tagger.load(self._get_checkpoint("tagging"), device, "fp32")
        return tagger(list(read_sentences(_get_fixture_data("tagging") / "train.jsonl")))

    def _answer(self, device: str) -> list[float]:
        """Return the highest probability for each question."""
        answerer = QuestionAnswerer.load(self._get_checkpoint("questions"), device, "fp32")
        answers = answerer(list(read_questions(_get_fixture_data("questions") / "valid.jsonl")))
        return [max(answer.probabilities.values()) for answer in answers]

    def _translate(self, run_name: str, device: str) -> list[float]:
        """Return the score of the best translation of each line."""
        translator = Translator.load(self._get_checkpoint(run_name), device, "fp32")
        return [best.score for [best] in translator.nbest(self.lines, 1)]


def _get_fixture_data(name: str) -> Path:
    """Return the data directory of the fixture `name`, or else that of release 0.5.0."""
    directory = _FIXTURES.parent / name / "data"
    return directory if directory.is_dir() else _FIXTURES / "data" / name


def _truncate_corpus(prefixes: Mapping[str, Path]) -> None:
    """Shorten the files of each split in `prefixes` to `_CPU_SPLIT_SIZES`."""
    for split, prefix in prefixes.items():
        for language in ("en", "de"):
            path = Path(f"{prefix}.{language}")
            write_lines(path, list(read_text(path))[: _CPU_SPLIT_SIZES[split]])


def _have_close_scores(expected: float, actual: float) -> bool:
    return abs(expected - actual) < _SCORE_TOLERANCE
