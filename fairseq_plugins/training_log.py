"""The summary that opens a training log, and the translations that each validation shows."""

import logging
import re
from collections.abc import Sequence
from typing import Any

import torch
from fairseq.trainer import Trainer

from fairseq_plugins.dataset import Sample
from gcn_nmt.checkpoints.description import (
    describe_graph_options,
    describe_network,
    describe_splits,
)
from gcn_nmt.checkpoints.transfer import TransferReport
from gcn_nmt.data.schema import Schema
from gcn_nmt.models.config import format_flag

logger = logging.getLogger("fairseq_cli.train")  # the only logger that `--log-file` records

_RECIPE_NAMES = """lr lr_scheduler warmup_updates weight_decay dropout label_smoothing max_tokens
    batch_size update_freq max_epoch max_update patience best_checkpoint_metric seed""".split()
_LOGGED_TRANSLATION_COUNT = 3
_MODULE_NAME = re.compile(r".*graph_stack\.\w+\.\d+|.*")


def log_run_summary(trainer: Trainer) -> None:
    """Log a line each on the data, model, graphs, parameters, device and recipe of `trainer`."""
    task = trainer.task
    args = trainer.cfg.model
    model = trainer.get_model()
    parameters = list(model.parameters())
    total_count = sum(parameter.numel() for parameter in parameters)
    trained_count = sum(parameter.numel() for parameter in parameters if parameter.requires_grad)
    lines = {
        "data": f"{task.directory.path} ({describe_splits(task.directory)})",
        "model": f"{args.arch} for {task.spec.name}; {describe_network(task.metadata)}",
        "graphs": describe_graph_options(task.metadata),
        "parameters": f"{total_count:,}, of which {trained_count:,} are trained",
        "device": f"{trainer.data_parallel_world_size} x {_describe_device(trainer)}",
        "recipe": _format_recipe(vars(args) | task.metadata.options),
    }
    if task.transfer_report:
        lines["fine-tuning"] = f"from {task.base_model.start.path}"
        lines.update(_describe_transfer(task.transfer_report))
    for name, text in lines.items():
        logger.info("%s: %s", name, text)


class TranslationLog:
    """Collects the first pairs of a validation split, and logs them when it ends."""

    def __init__(self) -> None:
        self._lines: dict[int, dict[str, str]] = {}

    def add(self, sample: Sample, schema: Schema, hypotheses: Sequence[list[int]]) -> None:
        """Keep those of `hypotheses`, the token ids for `sample`, that are to be logged."""
        decode_target = schema.target_tokenizer.decode
        for row, index in enumerate(sample["id"].tolist()):
            if index < _LOGGED_TRANSLATION_COUNT:
                source_ids = sample["net_input"]["src_tokens"][row].tolist()
                self._lines[index] = {
                    "source": schema.source_tokenizer.decode(source_ids),
                    "reference": decode_target(sample["target"][row].tolist()),
                    "hypothesis": decode_target(hypotheses[row]),
                }

    def flush(self) -> None:
        """Log the collected pairs in the order of the split, and discard them."""
        for index, texts in sorted(self._lines.items()):
            for name, text in texts.items():
                logger.info("%10s %d: %s", name, index, text)
        self._lines.clear()


def _describe_device(trainer: Trainer) -> str:
    model = trainer.get_model()
    if trainer.device.type == "cuda":
        name = torch.cuda.get_device_name(trainer.device)
    else:
        name = f"CPU (threads: {torch.get_num_threads()})"
    if trainer.cfg.common.amp and trainer.cuda:
        return f"{name}, fp16"
    with trainer.task.autocast(model):
        return f"{name}, {'bf16' if torch.is_autocast_enabled(trainer.device.type) else 'fp32'}"


def _format_recipe(settings: dict[str, Any]) -> str:
    flags = []
    for name in _RECIPE_NAMES:
        value = settings.get(name)
        if isinstance(value, list):
            value = ",".join(map(str, value))
        if value not in (None, 0, -1):
            flags.append(f"{format_flag(name)} {value}")
    return " ".join(flags)


def _describe_transfer(report: TransferReport) -> dict[str, str]:
    lines = {"new weights": _join_module_names(report.new_names) or "none"}
    if report.extended_names:
        lines["weights with new rows"] = _join_module_names(report.extended_names)
    if report.new_value_count:
        lines["new parameters"] = f"{report.new_value_count:,}"
    return lines


def _join_module_names(weight_names: Sequence[str]) -> str:
    """Join `weight_names`, with one name for all the weights of a graph layer."""
    return ", ".join(dict.fromkeys(_MODULE_NAME.findall(name)[0] for name in weight_names))
