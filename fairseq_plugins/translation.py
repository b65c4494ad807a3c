"""`--task translation`, on our data directories and on fairseq's."""

import json
import logging
from argparse import Namespace
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

from fairseq.sequence_generator import SequenceGenerator
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from fairseq.utils import apply_to_sample

from fairseq_plugins.criterion import HeadLoss, LossOutput
from fairseq_plugins.cuda_graphs import Losses, ReplayedStep
from fairseq_plugins.dataset import (
    BinarizedDataset,
    InteractiveDataset,
    LineExamples,
    Sample,
    build_sample,
)
from fairseq_plugins.metrics import to_logging_output
from fairseq_plugins.plain_text import PlainTextCodec
from fairseq_plugins.presets import WORD_LEVEL_ARCHITECTURES
from fairseq_plugins.search import (
    from_fairseq_hypothesis,
    get_equivalent_search,
    to_fairseq_hypothesis,
)
from fairseq_plugins.task import GraphTask, TaskConfig
from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.annotate.chunking import map_flattened
from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.checkpoints.metadata import CheckpointMetadata
from gcn_nmt.data.collation import Batch
from gcn_nmt.data.directory import (
    MANIFEST_FILE_NAME,
    PRETRAINED_FILE_NAME,
    STAGING_DIRECTORY,
    DatasetDirectory,
)
from gcn_nmt.data.examples import Example
from gcn_nmt.data.label_coverage import LabelCoverage
from gcn_nmt.data.shortlist import SHORTLIST_FILE_NAME, Shortlist
from gcn_nmt.errors import InputError
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.graphs.sentence import EXTRA_NODES
from gcn_nmt.layers.cpu.int8 import discard_int8_weights
from gcn_nmt.models.backbones.pretrained import PretrainedWeights
from gcn_nmt.models.generation import BeamSearchConfig, Hypothesis, run_beam_search
from gcn_nmt.pipelines.decoding import (
    get_chunk_limit,
    resolve_search_precision,
    search_examples,
    search_lines,
    split_lines,
)
from gcn_nmt.runtime.precision import autocast
from gcn_nmt.tasks import translation
from gcn_nmt.tasks.metric import Counts
from gcn_nmt.tasks.translation.encoding import TranslationEncoder

logger = logging.getLogger(__name__)

OUTPUT_LIMIT = {"max_len_a": BeamSearchConfig.max_len_a, "max_len_b": BeamSearchConfig.max_len_b}
"""The default length limit of a translation: `max_len_a` * source tokens + `max_len_b`."""


@dataclass
class GraphTranslationConfig(TranslationConfig, TaskConfig):
    """fairseq's translation flags, and the annotator of `fairseq-interactive`."""

    parser: str = field(default="", metadata={"help": "for fairseq-interactive: another parser"})
    srl: str = field(default="", metadata={"help": "for fairseq-interactive: another role labeler"})
    no_split_sentences: bool = field(
        default=False,
        metadata={"help": "for fairseq-interactive: translate each line as one sentence"},
    )
    no_shortlist: bool = field(
        default=False,
        metadata={"help": "search the whole vocabulary, and not each sentence's lexical shortlist"},
    )
    cuda_graphs: bool = field(
        default=False,
        metadata={"help": "pad the training batches to a few shapes, and replay CUDA graphs"},
    )


class GraphTranslationTask(GraphTask, TranslationTask):
    """On our data directories, any model decodes to plain text, and validation logs `bleu`."""

    spec = translation.SPEC

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._interactive_batches = deque[LineExamples]()
        self._needs_whole_lines = False
        self._models: list[Any] = []
        self._replayed_step: ReplayedStep | None = None
        self._validation_search: BeamSearchConfig | None = None

    @classmethod
    def setup_task(cls, cfg: GraphTranslationConfig, **kwargs: Any) -> Self:
        path = Path(cfg.data)
        if not (path / MANIFEST_FILE_NAME).exists() and _is_fairseq_data(cfg.data):
            return super().setup_task(cfg, **kwargs)
        directory = DatasetDirectory.open(path, cls.spec.name)
        source, target = directory.schema.languages
        if cfg.source_lang not in (None, source) or cfg.target_lang not in (None, target):
            raise InputError(f"{path} translates {source} to {target} only; remove -s and -t")
        cfg.source_lang = source
        cfg.target_lang = target
        cfg.eval_bleu = False  # ours is always on, and fairseq's makes checkpoints unloadable
        task = super().setup_task(cfg, **kwargs)
        task.directory = directory
        return task

    @property
    def metadata(self) -> CheckpointMetadata:
        """A loaded model keeps its own shortlist, and a new one gets that of the data."""
        if self.loaded_metadata:
            return super().metadata
        return replace(super().metadata, shortlist=self._directory_shortlist)

    @cached_property
    def example_encoder(self) -> TranslationEncoder:
        """Encodes and collates for our models."""
        return TranslationEncoder(self.model_config, self.schema)

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        model = super().build_model(cfg, from_checkpoint)
        is_replayed = self.cfg.cuda_graphs and not from_checkpoint
        if is_replayed and (self.model_config is None or EXTRA_NODES in self.schema.graphs):
            raise InputError(
                "--cuda-graphs needs a gcn-nmt --arch, and data in which every node is a word; "
                "remove it"
            )
        expects_words = getattr(cfg, "arch", None) in WORD_LEVEL_ARCHITECTURES
        if expects_words and not from_checkpoint and self.schema.words is None:
            logger.warning(
                "--arch %s is the papers' model of whole source words, and %s has subwords; "
                "to reproduce the papers, prepare it with --source-units words",
                cfg.arch,
                self.cfg.data,
            )
        return model

    def load_initial_weights(self, options: Mapping[str, Any]) -> PretrainedWeights:
        assert self.directory
        path = self.directory.path / PRETRAINED_FILE_NAME
        if path.is_file():
            if options.get("decoder") == "pretrained":
                return PretrainedWeights.read(path)
            logger.warning("only --arch gcn_pretrained starts from the weights in %s", path)
        return PretrainedWeights()

    def load_dataset(
        self, split: str, epoch: int = 1, combine: bool = False, **kwargs: Any
    ) -> None:
        if self.directory and self.model_config:
            dataset = BinarizedDataset(self.example_encoder, self.directory, split)
            # Only the trainer passes a `data_selector`, when it loads its training set.
            dataset.pads_to_buckets = self.cfg.cuda_graphs and "data_selector" in kwargs
            self.datasets[split] = dataset
        else:
            super().load_dataset(split, epoch, combine, **kwargs)

    def accumulate_gradients(
        self, sample: Sample, model: Any, criterion: Any, ignore_grad: bool
    ) -> LossOutput:
        if not self.cfg.cuda_graphs or ignore_grad or not sample["target"].is_cuda:
            return super().accumulate_gradients(sample, model, criterion, ignore_grad)

        def compute_losses(batch: Batch) -> Losses:
            with self.autocast(model):
                return model({"net_input": {"batch": batch}}, criterion.label_smoothing)

        self._replayed_step = self._replayed_step or ReplayedStep(model, compute_losses)
        losses = self._replayed_step.run(sample["net_input"]["batch"])
        return criterion.summarize_losses(losses, sample)

    def build_bpe(self, args: Any) -> Any:
        return super().build_bpe(args) or (PlainTextCodec(self.schema) if self.directory else None)

    def build_generator(self, models: Any, args: Any, **kwargs: Any) -> Any:
        """Build the generator of `fairseq-generate` or `fairseq-interactive`."""
        if len({hasattr(model, "network") for model in models}) > 1:
            raise InputError("an ensemble cannot mix our models with fairseq's; specify one kind")
        self._models = models
        for dataset in self.datasets.values():
            dataset.for_generation = self.from_checkpoint
        generator = super().build_generator(models, args, **kwargs)
        # Alignments, references and constraints apply to a whole source.
        self._needs_whole_lines = (
            type(generator) is not SequenceGenerator or generator.search.supports_constraints
        )
        return generator

    def get_interactive_tokens_and_lengths(self, lines: list[str], encode_fn: Any) -> Any:
        if self.model_config is None:
            return super().get_interactive_tokens_and_lengths(lines, encode_fn)
        required = {name for model in self._models for name in model.network.requires}

        def encode_sentences(inputs: list[Line]) -> Iterable[Example]:
            sentences = self._annotator.complete(inputs, required)
            if self.cfg.parser or self.cfg.srl:  # the training data's annotator has its labels
                self._label_coverage.check_sentences(sentences)
            return map(self.example_encoder.encode_example, sentences)

        split_sentences = False if self._needs_whole_lines or self.cfg.no_split_sentences else None
        line_inputs = split_lines(lines, self._annotator, self.metadata, split_sentences)
        return map_flattened(encode_sentences, line_inputs), None

    def build_dataset_for_inference(
        self, sources: Any, lengths: Any, constraints: Any = None
    ) -> Any:
        if self.model_config is None:
            return super().build_dataset_for_inference(sources, lengths, constraints)
        pad_id = self.schema.tokenizer.pad_id
        return InteractiveDataset(sources, pad_id, constraints, self._interactive_batches)

    def inference_step(
        self,
        generator: Any,
        models: Any,
        sample: Sample,
        prefix_tokens: Any = None,
        constraints: Any = None,
    ) -> Any:
        run_generator = partial(self._run_generator, generator, models, prefix_tokens, constraints)
        if self.model_config is None:
            return run_generator(sample)
        line_examples: LineExamples
        if "examples" in sample:
            line_examples = [[example] for example in sample["examples"]]
        else:
            line_examples = self._interactive_batches.popleft()
        encoder = self.example_encoder

        if self._needs_whole_lines or prefix_tokens is not None:
            whole_sources = list(chain.from_iterable(line_examples))
            if len(whole_sources) > len(line_examples):
                raise InputError("prefix_tokens apply to one sentence; pass one sentence per line")
            return run_generator(sample | build_sample(encoder, whole_sources))

        def search_chunks(examples: list[Example]) -> list[list[Hypothesis]]:
            config = get_equivalent_search(generator)
            if config:
                return self._run_beam_search(models, examples, config)
            results = run_generator(build_sample(encoder, examples))
            return [list(map(from_fairseq_hypothesis, hypotheses)) for hypotheses in results]

        results = search_lines(search_chunks, line_examples, self.metadata)
        return [list(map(to_fairseq_hypothesis, hypotheses)) for hypotheses in results]

    def begin_valid_epoch(self, epoch: int, model: Any) -> None:
        super().begin_valid_epoch(epoch, model)
        discard_int8_weights()

    def valid_step(self, sample: Sample, model: Any, criterion: Any) -> LossOutput:
        if self.directory is None:
            with self.autocast(model):
                return TranslationTask.valid_step(self, sample, model, criterion)
        search_options = {"beam": 1, **OUTPUT_LIMIT, **json.loads(self.cfg.eval_bleu_args)}
        generator = super().build_generator([model], Namespace(**search_options))
        self._validation_search = get_equivalent_search(generator)
        source_length = sample["net_input"]["src_tokens"].shape[1]
        fits_one_chunk = source_length <= get_chunk_limit(self.metadata)
        if isinstance(criterion, HeadLoss) and self._validation_search and fits_one_chunk:
            return super().valid_step(sample, model, criterion)
        with self.autocast(model):
            step = TranslationTask.valid_step(self, sample, model, criterion)
        loss, sample_size, logging_output = step
        results = self.inference_step(generator, [model], sample)
        best_token_ids = [hypotheses[0]["tokens"].tolist() for hypotheses in results]
        counts = self._count_statistics(best_token_ids, sample)
        return loss, sample_size, logging_output | to_logging_output(counts)

    def evaluate_batch(self, network: Any, sample: Sample) -> tuple[Any, Counts]:
        assert self._validation_search
        batch = sample["net_input"]["batch"]
        state = network.encode(batch)
        outputs = network.decode(batch["targets"]["prev_output_tokens"], state).outputs
        precision = resolve_search_precision([network], self.get_precision(network))
        with autocast(precision, outputs.device):
            results = run_beam_search(
                [network], batch, self._validation_search, [state], self._get_shortlist()
            )
        best_token_ids = [hypotheses[0].token_ids for hypotheses in results]
        return outputs, self._count_statistics(best_token_ids, sample)

    def _count_statistics(self, hypotheses: list[list[int]], sample: Sample) -> Counts:
        """Return the BLEU statistics of the token ids in `hypotheses`."""
        self.translation_log.add(sample, self.schema, hypotheses)
        decode = self.schema.target_tokenizer.decode
        references = list(map(decode, sample["target"].tolist()))
        return self.metric.count(references, list(map(decode, hypotheses)))

    def _run_generator(
        self, generator: Any, models: Any, prefix_tokens: Any, constraints: Any, sample: Sample
    ) -> Any:
        """Run fairseq's `generator` on `sample`. Our models translate a blank source as empty."""
        device = next(models[0].parameters()).device
        sample = apply_to_sample(lambda tensor: tensor.to(device), sample)
        with self.autocast(models[0]):
            results = super().inference_step(generator, models, sample, prefix_tokens, constraints)
        if self.model_config is None or not isinstance(generator, SequenceGenerator):
            return results
        config = BeamSearchConfig(beam=1, temperature=generator.temperature)
        for index, example in enumerate(sample["examples"]):
            if example.token_count == 1:  # only the end-of-sentence token
                [hypotheses] = self._run_beam_search(models, [example], config)
                results[index] = list(map(to_fairseq_hypothesis, hypotheses))
        return results

    def _run_beam_search(
        self, models: Any, examples: list[Example], config: BeamSearchConfig
    ) -> list[list[Hypothesis]]:
        """Run our own search with the ensemble `models`, and return each example's hypotheses."""
        networks = [model.network for model in models]
        precision = self.get_precision(models[0])
        encoder = self.example_encoder
        shortlist = self._get_shortlist()
        return search_examples(networks, encoder, examples, config, precision, shortlist)

    def _get_shortlist(self) -> Shortlist | None:
        content = None if self.cfg.no_shortlist else self.metadata.shortlist
        return Shortlist.from_bytes(content) if content else None

    @cached_property
    def _directory_shortlist(self) -> bytes | None:
        assert self.directory
        path = self.directory.path / SHORTLIST_FILE_NAME
        return path.read_bytes() if path.exists() else None

    @cached_property
    def _label_coverage(self) -> LabelCoverage:
        return self.build_label_coverage(self._models)

    @cached_property
    def _annotator(self) -> Annotator:
        device = next(self._models[0].parameters()).device
        config = AnnotatorConfig.from_names(
            self.cfg.parser, self.cfg.srl, device=str(device), precision=str(self.cfg.precision)
        )
        return Annotator(config, self.metadata.schema.provenance)


def _is_fairseq_data(data: str) -> bool:
    """Return whether `data` names the directory, or the shards, that `fairseq-preprocess` wrote."""
    first_shard = Path(data.split(":")[0])
    return any(first_shard.glob("dict.*.txt")) and not (first_shard / STAGING_DIRECTORY).exists()
