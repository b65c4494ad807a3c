"""What all of our fairseq tasks share."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, get_args

import torch
from fairseq.dataclass import ChoiceEnum, FairseqDataclass
from fairseq.optim import AMPOptimizer
from omegaconf import II
from torch import nn

from fairseq_plugins.compat.batching import KeepLastBatchTask
from fairseq_plugins.criterion import HeadLoss, LoggingOutput, LossOutput
from fairseq_plugins.dataset import Sample
from fairseq_plugins.finetuning import BaseModel, find_base_model
from fairseq_plugins.metrics import log_scores, to_logging_output
from fairseq_plugins.optimizer import AveragedAdam
from fairseq_plugins.training_log import TranslationLog
from gcn_nmt.checkpoints.metadata import METADATA_KEY, CheckpointMetadata
from gcn_nmt.checkpoints.transfer import TransferReport, find_id_mismatch
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.label_coverage import LabelCoverage
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.models.backbones.pretrained import WEIGHT_OPTIONS, PretrainedWeights
from gcn_nmt.models.config import EncoderConfig
from gcn_nmt.models.head import build_label_coverage
from gcn_nmt.runtime.precision import Precision, autocast
from gcn_nmt.tasks.metric import Counts, Metric
from gcn_nmt.tasks.spec import TaskSpec


@dataclass
class TaskConfig(FairseqDataclass):
    """The flags of every task."""

    precision: ChoiceEnum(list(get_args(Precision))) = field(  # type: ignore[valid-type]
        default="auto",
        metadata={
            "help": "auto is bf16 for gcn-nmt's models, if the processor supports it, "
            "and int8 for their beam search on an x86 CPU"
        },
    )
    best_checkpoint_metric: str = II("checkpoint.best_checkpoint_metric")


class GraphTask(KeepLastBatchTask):
    """Runs steps at `--precision`, validates averaged weights, and stores checkpoint metadata."""

    spec: ClassVar[TaskSpec]
    directory: DatasetDirectory | None = None
    """None on data that `fairseq-preprocess` wrote."""
    model_config: EncoderConfig | None = None
    """None until a model is built, and for fairseq's own models."""
    loaded_metadata: CheckpointMetadata | None = None
    """That of the checkpoint that was last loaded to generate or validate."""
    base_model: BaseModel | None = None
    """The model that this run fine-tunes."""
    transfer_report: TransferReport | None = None
    """The weights that `base_model` lacks. None unless this process copied the others."""
    _averaging_optimizer: AveragedAdam | None = None

    @property
    def schema(self) -> Schema:
        """The vocabularies and label sets of the model."""
        assert self.directory
        return self.directory.schema

    @property
    def metadata(self) -> CheckpointMetadata:
        """The metadata of the model in use."""
        assert self.directory
        statistics = self.directory.splits.get("train", {})
        longest_source = statistics.get("longest_source", 0)
        if self.loaded_metadata:
            longest_source = self.loaded_metadata.longest_source or longest_source
            return replace(self.loaded_metadata, longest_source=longest_source)
        if self.base_model:
            longest_source = max(longest_source, self.base_model.metadata.longest_source)
        options = asdict(self.model_config) if self.model_config else {}
        fraction = statistics.get("multi_sentence_pairs", 0) / statistics.get("pairs", 1)
        return CheckpointMetadata(self.schema, options, longest_source, fraction)

    @cached_property
    def metric(self) -> Metric:
        """The validation metric."""
        return self.spec.load_metric_class()(self.schema, self.directory)

    @cached_property
    def translation_log(self) -> TranslationLog:
        """The translations to log after the current validation."""
        return TranslationLog()

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        self.from_checkpoint = from_checkpoint
        if not from_checkpoint and self.directory and isinstance(cfg, Namespace):
            self.base_model = find_base_model(vars(cfg))
        return super().build_model(cfg, from_checkpoint)

    def configure_model(
        self, options: Mapping[str, Any]
    ) -> tuple[EncoderConfig, PretrainedWeights]:
        """Return the config of a model with the flags `options`, and its initial weights.

        Pretrained weights determine some options, whatever the flags say.
        """
        config_class = self.spec.load_config_class()
        if self.from_checkpoint:
            stored = self.loaded_metadata.options if self.loaded_metadata else {}
            weight_options = {name: stored[name] for name in WEIGHT_OPTIONS if name in stored}
            initial_weights = PretrainedWeights(options=weight_options)
        elif self.base_model:
            self.adopt_base_schema(self.base_model)
            initial_weights = PretrainedWeights()
        else:
            initial_weights = self.load_initial_weights(options)
        config = config_class(**{**options, **initial_weights.options})
        self.model_config = config
        return config, initial_weights

    def load_initial_weights(self, options: Mapping[str, Any]) -> PretrainedWeights:
        """Return the weights that the backbone of a new model with `options` starts from."""
        return PretrainedWeights()

    def adopt_base_schema(self, base_model: BaseModel) -> None:
        """Make `schema` extend that of `base_model`. Binarized data must already do so."""
        assert self.directory
        path = base_model.start.path
        mismatch = find_id_mismatch(base_model.metadata.schema, self.schema)
        if mismatch:
            raise InputError(
                f"{path} was trained with another {mismatch}; specify another "
                f"{base_model.start.flag}, or prepare {self.directory.path} with --reuse {path}"
            )

    def build_label_coverage(self, models: Sequence[Any]) -> LabelCoverage:
        """Return the check of the input's arc labels, for the graphs that our `models` read."""
        return build_label_coverage([model.network for model in models], self.schema)

    def get_precision(self, model: nn.Module) -> Precision:
        """Resolve `--precision`. fairseq's own models, and `--fp16`, get no autocast by default."""
        precision: Any = str(self.cfg.precision)
        is_half = next(model.parameters()).element_size() < 4
        if precision == "auto" and (self.model_config is None or is_half):
            return "fp32"
        return precision

    def autocast(self, model: nn.Module) -> AbstractContextManager[object]:
        """Return the context in which `model` runs."""
        return autocast(self.get_precision(model), next(model.parameters()).device)

    def train_step(
        self,
        sample: Sample,
        model: Any,
        criterion: nn.Module,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> LossOutput:
        is_amp = isinstance(optimizer, AMPOptimizer)
        inner_optimizer = optimizer.fp32_optimizer if is_amp else optimizer
        if isinstance(inner_optimizer, AveragedAdam):
            self._averaging_optimizer = inner_optimizer
            inner_optimizer.swap_averaged_weights(use_average=False)
        if hasattr(optimizer, "scaler"):  # with --fp16 or --amp, fairseq sets the precision
            return super().train_step(sample, model, criterion, optimizer, update_num, ignore_grad)
        model.train()
        model.set_num_updates(update_num)
        return self.accumulate_gradients(sample, model, criterion, ignore_grad)

    def accumulate_gradients(
        self, sample: Sample, model: Any, criterion: Any, ignore_grad: bool
    ) -> LossOutput:
        """Run a forward and a backward pass. With `ignore_grad`, add only zeros."""
        with self.autocast(model):
            loss, sample_size, logging_output = criterion(model, sample)
        (loss * 0 if ignore_grad else loss).backward()
        return loss, sample_size, logging_output

    def begin_valid_epoch(self, epoch: int, model: nn.Module) -> None:
        if self._averaging_optimizer:
            self._averaging_optimizer.swap_averaged_weights(use_average=True)

    def valid_step(self, sample: Sample, model: Any, criterion: HeadLoss) -> LossOutput:
        """Compute the loss and the metric from one forward pass."""
        batch = sample["net_input"]["batch"]
        model.eval()
        with torch.no_grad(), self.autocast(model):
            outputs, counts = self.evaluate_batch(model.network, sample)
            losses = model.network.compute_losses(outputs, batch, criterion.label_smoothing)
        loss, sample_size, logging_output = criterion.summarize_losses(losses, sample)
        return loss, sample_size, logging_output | to_logging_output(counts)

    def evaluate_batch(self, network: Any, sample: Sample) -> tuple[Any, Counts]:
        """Return the outputs of `network` on `sample`, and the counts of the metric."""
        raise NotImplementedError

    def reduce_metrics(self, logging_outputs: list[LoggingOutput], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        if self.directory:
            log_scores(logging_outputs, self.metric)

    def post_validate(self, model: nn.Module, stats: dict[str, Any], meters: Any) -> None:
        self.translation_log.flush()
        if self.cfg.best_checkpoint_metric not in stats:
            raise InputError(
                f"--best-checkpoint-metric is {self.cfg.best_checkpoint_metric}; "
                f"expected one of: {', '.join(stats)}"
            )

    def state_dict(self) -> dict[str, Any]:
        return {METADATA_KEY: self.metadata.to_dict()} if self.directory else super().state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """fairseq calls this before it builds each model that it loads to generate or validate."""
        if self.directory and METADATA_KEY in state_dict:
            metadata = CheckpointMetadata.from_dict(state_dict[METADATA_KEY])
            self.check_loaded_schema(metadata.schema)
            self.loaded_metadata = metadata

    def check_loaded_schema(self, schema: Schema) -> None:
        """Raise `InputError` if a model of `schema` cannot read the data directory."""
        assert self.directory
        data_schema = self.directory.schema
        # `prepare --reuse` may add graphs, which the model does not read.
        graphs = {
            name: labels for name, labels in data_schema.graphs.items() if name in schema.graphs
        }
        mismatch = schema.find_mismatch(replace(data_schema, graphs=graphs))
        if mismatch:
            raise InputError(
                f"the checkpoint has another {mismatch} than {self.directory.path}; "
                "specify the data directory that it was trained on"
            )

    def find_checkpoint_mismatch(self, state_dict: dict[str, Any]) -> str | None:
        """Return what prevents this run from resuming a checkpoint's task state, or None."""
        has_metadata = METADATA_KEY in state_dict
        if self.directory is None or not has_metadata:
            return "toolkit" if self.model_config or has_metadata else None
        return CheckpointMetadata.from_dict(state_dict[METADATA_KEY]).find_mismatch(self.metadata)
