"""The base class of pipelines, and the choice of a pipeline for a checkpoint."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.checkpoints.checkpoint import Checkpoint, read_ensemble
from gcn_nmt.checkpoints.hub import locate_checkpoint
from gcn_nmt.data.collation import Batch, move_to_device
from gcn_nmt.data.examples import Example
from gcn_nmt.errors import InputError
from gcn_nmt.formats.documents import convert_document
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.models.head import ExampleEncoder, HeadModel, build_label_coverage
from gcn_nmt.pipelines.inspection import Inspection, inspect_encoder, require_inspectable_length
from gcn_nmt.pipelines.reading import read_source
from gcn_nmt.runtime.devices import select_device
from gcn_nmt.runtime.precision import Precision
from gcn_nmt.tasks.registry import get_task


class Pipeline[Model: HeadModel, Encoder: ExampleEncoder]:
    """An ensemble of models, with the annotator that adds the graphs and tags that they read.

    A task names its subclass in `TaskSpec.pipeline`. `gcn-nmt show` calls `read_records` and
    `inspect`, whose defaults suit a task whose example encoder takes a `Sentence`.

    Args:
        checkpoints: The ensemble, as `read_ensemble` returns it.
        config: The device, the precision, and any annotators that replace those of training.
    """

    task: ClassVar[str | None] = None
    """The task whose checkpoints `load` accepts. None accepts any."""

    def __init__(self, checkpoints: Sequence[Checkpoint], config: AnnotatorConfig) -> None:
        self._device = select_device(config.device)
        self._precision = config.precision
        ensemble_metadata = [checkpoint.metadata for checkpoint in checkpoints]
        self._metadata = min(ensemble_metadata, key=lambda metadata: metadata.longest_source)
        self._schema = checkpoints[0].metadata.schema
        self._example_encoder: Encoder = self._metadata.build_example_encoder()
        self._models: list[Model] = self._build_models(checkpoints)
        self._required_parts = {name for model in self._models for name in model.requires}
        self._annotator = self._build_annotator(config)
        self._has_other_annotator = bool(config.parser or config.srl)
        self._label_coverage = build_label_coverage(self._models, self._schema)

    @classmethod
    def load(
        cls,
        path: Path | str | Sequence[Path | str],
        device: str | None = None,
        precision: Precision = "auto",
        parser: Path | str | None = None,
        srl: Path | str | None = None,
    ) -> Self:
        """Load one checkpoint, or several as an ensemble.

        Args:
            path: A checkpoint or a Hugging Face Hub repository, or a list of them.
            device: A torch device. By default, a GPU if there is one.
            precision: `auto`, `bf16`, `fp32` or `int8`.
            parser: As `--parser`. By default, the parser of the training data.
            srl: As `--srl`. By default, the role labeler of the training data.
        """
        names = [path] if isinstance(path, Path | str) else path
        checkpoints = read_ensemble([locate_checkpoint(name) for name in names], cls.task)
        config = AnnotatorConfig.from_names(parser, srl, device=device, precision=precision)
        return cls(checkpoints, config)

    def read_records(
        self, path: Path, source_format: str | None = None, pretokenized: bool = False
    ) -> Iterator[Any]:
        """Return the inputs in the file `path`. The arguments are those of `read_source`."""
        return read_source(path, source_format, pretokenized)

    def inspect(self, line: Any) -> Inspection:
        """Return the first model's gates and attention for one input."""
        sentence = self._annotate_for_inspection(line)
        example_encoder: Any = self._example_encoder
        batch = self._build_batch(example_encoder.encode_example(sentence))
        return inspect_encoder(self._models[0].encoder, self._schema, sentence, batch)

    def _build_models(self, checkpoints: Sequence[Checkpoint]) -> list[Model]:
        return [checkpoint.build_model(self._device) for checkpoint in checkpoints]

    def _build_annotator(self, config: AnnotatorConfig) -> Annotator:
        return Annotator(config, self._schema.provenance)

    def _build_batch(self, example: Example) -> Batch:
        return move_to_device(self._example_encoder.collate([example]), self._device)

    def _annotate(self, lines: Sequence[Line]) -> list[Sentence]:
        """Add the graphs and tags that the models require and that `lines` lack."""
        return self._annotator.complete(lines, self._required_parts)

    def _annotate_for_inspection(self, line: Line) -> Sentence:
        line = convert_document(line)
        require_inspectable_length(line)
        [sentence] = self._annotate([line])
        require_inspectable_length(sentence)  # another tokenizer may find more words
        self._label_coverage.reset_counts()
        self._check_labels([line], [sentence])
        return sentence

    def _check_labels(self, lines: Iterable[Line], sentences: Iterable[Sentence]) -> None:
        """Check the arc labels of `lines`, which `_annotate` turned into `sentences`.

        The annotator of the training data has the right label scheme, so its arcs are skipped.
        """
        if not self._has_other_annotator:
            sentences = [line for line in lines if isinstance(line, Sentence)]
        self._label_coverage.check_sentences(sentences)


def load_pipeline(paths: Sequence[Path], config: AnnotatorConfig) -> Pipeline[Any, Any]:
    """Load the ensemble at `paths`, with `config`, into the pipeline that its task declares."""
    checkpoints = read_ensemble(paths)
    spec = get_task(checkpoints[0].metadata.schema.task)
    if spec.pipeline is None:
        raise InputError(
            f"--path {paths[0]} is a model for {spec.name}, which has no pipeline; "
            "specify another task's checkpoint, or specify an annotator as --parser"
        )
    pipeline: Pipeline[Any, Any] = resolve_name(spec.pipeline)(checkpoints, config)
    return pipeline
