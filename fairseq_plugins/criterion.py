"""`--criterion head_loss`: each of our models computes its own loss."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.logging import metrics
from torch import Tensor

from fairseq_plugins.dataset import Sample

LoggingOutput = dict[str, Any]
LossOutput = tuple[Tensor, int, LoggingOutput]
"""The summed loss, the sample size and the logging output, as fairseq's trainer expects."""


@dataclass
class HeadLossConfig(FairseqDataclass):
    """The flags of `HeadLoss`."""

    label_smoothing: float = field(default=0.0, metadata={"help": "label smoothing"})


@register_criterion("head_loss", dataclass=HeadLossConfig)
class HeadLoss(FairseqCriterion):
    """Logs `loss`, and `nll_loss` if the model has it, in bits per target."""

    def __init__(self, task: Any, label_smoothing: float) -> None:
        super().__init__(task)
        self.label_smoothing = label_smoothing

    def forward(self, model: Any, sample: Sample) -> LossOutput:
        # Through the model's `forward`, where a distributed wrapper prepares its reduction.
        losses = model(sample=sample, label_smoothing=self.label_smoothing)
        return self.summarize_losses(losses, sample)

    @staticmethod
    def summarize_losses(losses: Mapping[str, Tensor], sample: Sample) -> LossOutput:
        """Convert the result of `HeadModel.compute_losses` on `sample`."""
        logging_output: LoggingOutput = {name: loss.detach() for name, loss in losses.items()}
        logging_output["ntokens"] = sample["ntokens"]
        logging_output["nsentences"] = sample["nsentences"]
        logging_output["sample_size"] = sample["ntokens"]
        return losses["loss"], sample["ntokens"], logging_output

    @staticmethod
    def reduce_metrics(logging_outputs: list[LoggingOutput]) -> None:
        sample_size = float(sum(output["sample_size"] for output in logging_outputs))
        for name in ("loss", "nll_loss"):
            if name in logging_outputs[0]:
                bits = float(sum(output[name] for output in logging_outputs)) / math.log(2)
                metrics.log_scalar(name, bits / max(sample_size, 1), sample_size, round=3)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
