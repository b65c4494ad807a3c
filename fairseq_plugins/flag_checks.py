"""The refusal of flags that would be ignored, or would end in a traceback, with our models."""

import ast
import json
import logging
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path

import torch
from fairseq.criterions import CRITERION_REGISTRY

from fairseq_plugins.flag_table import FLAG_RULES, PREREQUISITES, SEARCH_NAMES, Command
from fairseq_plugins.presets import RECIPES
from fairseq_plugins.stored_run import StoredRun, read_stored_run
from gcn_nmt.errors import InputError
from gcn_nmt.models.config import format_flag
from gcn_nmt.tasks import translation
from gcn_nmt.tasks.registry import get_task, list_tasks

logger = logging.getLogger(__name__)

_SEARCH_STRATEGIES = (
    "sampling",
    "diverse_beam_groups",
    "match_source_len",
    "diversity_rate",
    "constraints",
)
_TOKEN_CRITERIONS = ("cross_entropy", "label_smoothed_cross_entropy")
_LOGGER_PACKAGES = {"aim_repo": "aim", "azureml_logging": "azureml", "wandb_project": "wandb"}
_SCORER_PACKAGES = {"bert_score": "bert_score", "meteor": "nltk", "wer": "editdistance"}


def require_supported_flags(
    command: Command, args: Namespace, changed_names: set[str], model_names: set[str]
) -> None:
    """Raise `InputError` if a flag does not work. fairseq's own models keep fairseq's behavior.

    Args:
        command: The command that runs.
        args: Its parsed flags.
        changed_names: The flags that were specified with another value than their default.
        model_names: The flags that the model of `--arch` defines.
    """
    for message in _find_fairseq_failures(command, args, changed_names):
        raise InputError(message)
    if args.task not in [spec.name for spec in list_tasks()]:
        return
    messages = list(_find_ignored_flags(command, args, changed_names, model_names))
    if command is Command.TRAIN:
        messages += _find_training_conflicts(args, changed_names)
    elif command is not Command.VALIDATE:
        messages += _find_decoding_conflicts(command, args, changed_names)
    if "model_overrides" in changed_names:
        messages += _find_invalid_overrides(args)
    if "eval_bleu_args" in changed_names:
        messages += _find_invalid_search_options(args.eval_bleu_args)
    if messages and _runs_our_model(command, args):
        raise InputError(messages[0])


def _runs_our_model(command: Command, args: Namespace) -> bool:
    """Return whether `--arch`, or the first checkpoint of `--path`, is one of our models."""
    if command is Command.TRAIN:
        return args.arch in RECIPES
    if not args.path:
        return True
    stored_run = _read_first_run(args)
    return stored_run is not None and stored_run.read_model_metadata() is not None


def _uses_gpu(args: Namespace) -> bool:
    return not args.cpu and torch.cuda.is_available()


def _read_first_run(args: Namespace) -> StoredRun | None:
    """Read the first checkpoint of `--path`, or return None if there is no such file."""
    suffix = getattr(args, "checkpoint_suffix", "")
    first_name = (args.path or "").split(":")[0]
    path = Path(first_name.replace(".pt", f"{suffix}.pt"))
    return read_stored_run(path) if path.is_file() else None


def _find_invalid_overrides(args: Namespace) -> Iterator[str]:
    """Yield a message for each key of `--model-overrides` that fairseq would ignore."""
    try:
        overrides = ast.literal_eval(args.model_overrides)
    except (SyntaxError, TypeError, ValueError):
        overrides = None
    if not isinstance(overrides, dict):
        yield (
            f"--model-overrides is {args.model_overrides}; expected a Python dict, such as "
            "{'graph_control': 'random'}"
        )
        return
    stored_run = _read_first_run(args)
    metadata = stored_run and stored_run.read_model_metadata()
    if not stored_run or not metadata:
        return
    config_class = get_task(metadata.schema.task).load_config_class()
    option_names = [option.name for option in fields(config_class)]
    known_names = {*FLAG_RULES, *stored_run.settings, *option_names}
    for name in overrides:
        if name not in known_names:
            yield (
                f"--model-overrides has the unknown key {name!r}; "
                "specify a flag by its name in Python, such as 'graph_control'"
            )


def _find_invalid_search_options(text: str) -> Iterator[str]:
    """Yield a message if `text`, the value of `--eval-bleu-args`, does not configure a search."""
    try:
        search_options = json.loads(text)
    except ValueError:
        search_options = None
    if not isinstance(search_options, dict):
        yield f'--eval-bleu-args is {text}; expected a JSON object, such as {{"beam": 5}}'
        return
    search_names = SEARCH_NAMES.split()
    for name in search_options:
        if name not in search_names:
            yield (
                f"--eval-bleu-args has the unknown key {name!r}; "
                f"expected some of: {', '.join(search_names)}"
            )


def _find_fairseq_failures(
    command: Command, args: Namespace, changed_names: set[str]
) -> Iterator[str]:
    """Yield a message for each combination on which fairseq fails with any model."""
    if command is Command.TRAIN and args.keep_best_checkpoints > 0:
        suffix = args.checkpoint_suffix
        if "_" in suffix:
            yield (
                f"--checkpoint-suffix is {suffix}; --keep-best-checkpoints needs one without an "
                f"underscore; specify --checkpoint-suffix={suffix.replace('_', '-')}"
            )
    if command is Command.VALIDATE and args.distributed_world_size > 1 and not _uses_gpu(args):
        yield (
            f"--distributed-world-size is {args.distributed_world_size}; "
            "fairseq-validate runs several ranks only on GPUs; remove it"
        )
    if command is Command.GENERATE:
        if not 0 <= args.shard_id < args.num_shards:
            yield (
                f"--shard-id is {args.shard_id}; expected at least 0 and less than --num-shards, "
                f"which is {args.num_shards}"
            )
        if "replace_unk" in changed_names and str(args.dataset_impl) != "raw":
            yield "--replace-unk needs a raw text dataset, and this one is binarized; remove it"


def _find_ignored_flags(
    command: Command, args: Namespace, changed_names: set[str], model_names: set[str]
) -> Iterator[str]:
    """Yield a message for each of `changed_names` that has no effect, by `FLAG_RULES`."""
    for name in sorted(changed_names):
        flag = format_flag(name)
        if name in model_names:
            if command is not Command.TRAIN:
                yield f"{flag} has no effect, since the checkpoint defines the model; remove it"
            continue
        rule = FLAG_RULES.get(name)
        if rule is None:  # it belongs to an optimizer, schedule or scorer that the user selected
            continue
        if rule.reason:
            yield f"{flag} does not apply to gcn-nmt's models ({rule.reason}); remove it"
        elif command not in rule.commands:
            yield (
                f"{flag} has no effect on {command.format_names()}; remove it, or specify it to "
                f"{rule.commands.format_names()}"
            )
        elif rule.tasks and args.task not in rule.tasks:
            yield f"{flag} has no effect on --task {args.task}; remove it"
        elif name in PREREQUISITES:
            prerequisite = PREREQUISITES[name]
            if prerequisite not in changed_names and getattr(args, prerequisite) is not True:
                yield f"{flag} has no effect without {format_flag(prerequisite)}; specify both"


def _find_training_conflicts(args: Namespace, changed_names: set[str]) -> Iterator[str]:
    """Yield a message for each value or combination that `fairseq-train` cannot apply."""
    if args.ddp_backend in ("fully_sharded", "slowmo"):
        yield f"--ddp-backend is {args.ddp_backend}; expected pytorch_ddp or legacy_ddp"
    criterions = ["head_loss"]
    if args.task == translation.SPEC.name:
        criterions += _TOKEN_CRITERIONS
    is_builtin = CRITERION_REGISTRY[args.criterion].__module__.startswith("fairseq.")
    if is_builtin and args.criterion not in criterions:
        yield f"--criterion is {args.criterion}; expected one of: {', '.join(criterions)}"
    if args.finetune_from_model and "graph_gain" in changed_names:
        yield "--graph-gain has no effect in fine-tuning, where new gains start at 0; remove it"
    if args.sentence_avg and args.criterion == "head_loss":
        yield "--sentence-avg has no effect on --criterion head_loss; remove it"
    for name in sorted(changed_names & {"use_old_adam", "fp16_adam_stats"}):
        if args.optimizer == "averaged_adam":
            yield f"{format_flag(name)} has no effect on --optimizer averaged_adam; remove it"
    exempts_graph_weights = "graph_weight_decay" in changed_names and not args.graph_weight_decay
    if exempts_graph_weights and args.optimizer != "averaged_adam":
        yield f"--no-graph-weight-decay has no effect on --optimizer {args.optimizer}; remove it"
    if args.lr_scheduler == "inverse_sqrt":
        if args.warmup_updates < 1:
            yield (
                f"--warmup-updates is {args.warmup_updates}; expected at least 1 with "
                "--lr-scheduler inverse_sqrt; for no warm-up, specify --lr-scheduler fixed"
            )
        if len(args.lr) > 1:
            yield f"--lr has {len(args.lr)} values; specify one, or --lr-scheduler fixed"
    if args.profile and not _uses_gpu(args):
        yield "--profile needs a GPU, and this run has none; remove it"
    for name, package in _LOGGER_PACKAGES.items():
        if name in changed_names and find_spec(package) is None:
            yield f"{format_flag(name)} needs the package {package}; install it"
    if str(args.precision) == "int8":
        yield "--precision int8 computes no gradients; specify auto, bf16 or fp32 to train"
    uses_loss_scaler = bool(changed_names & {"amp", "fp16", "memory_efficient_fp16"})
    if "cuda_graphs" in changed_names:
        if uses_loss_scaler or args.criterion != "head_loss" or args.ddp_backend != "legacy_ddp":
            yield (
                "--cuda-graphs needs --criterion head_loss, --ddp-backend legacy_ddp, and bf16 "
                "or fp32; remove the flags that conflict with those"
            )
        if not _uses_gpu(args):
            logger.warning("--cuda-graphs needs a GPU; this run only pads its batches")
    if uses_loss_scaler and str(args.precision) == "bf16":
        yield "--precision bf16 has no effect together with --amp or --fp16; specify one of them"
    elif uses_loss_scaler and not _uses_gpu(args):  # one script may serve both devices
        logger.warning("--fp16 and --amp need a GPU; this run trains in fp32 on the CPU")


def _find_decoding_conflicts(
    command: Command, args: Namespace, changed_names: set[str]
) -> Iterator[str]:
    """Yield a message for each value or combination that a decoding command cannot apply."""
    scorers = {spec.name: spec.command_name for spec in list_tasks()}
    if args.task != translation.SPEC.name:
        if command is Command.INTERACTIVE:
            yield (
                f"fairseq-interactive only translates, and --task is {args.task}; "
                "for raw text, run the gcn-nmt command of that task"
            )
        if "scoring" in changed_names:
            yield f"--scoring is {args.scoring}; expected {scorers[args.task]}, the task's own"
        return
    if args.scoring in scorers.values():
        yield f"--scoring is {args.scoring}, which scores another task; specify sacrebleu"
    package = _SCORER_PACKAGES.get(args.scoring)
    if package and find_spec(package) is None:
        yield f"--scoring {args.scoring} needs the package {package}; install it"
    for name in ("beam", "nbest", "temperature"):
        if getattr(args, name) <= 0:
            yield f"{format_flag(name)} is {getattr(args, name)}; expected a positive value"
    if args.sacrebleu and args.scoring != "sacrebleu":
        yield f"--sacrebleu has no effect with --scoring {args.scoring}; specify one of them"
    beam_sizes = f"--nbest is {args.nbest} and --beam is {args.beam}"
    if args.sampling and args.nbest != args.beam:
        yield f"{beam_sizes}; with --sampling, specify equal values"
    elif args.nbest > args.beam:
        yield f"{beam_sizes}; specify --beam {args.nbest} or more"
    strategies = [format_flag(name) for name in _SEARCH_STRATEGIES if name in changed_names]
    if len(strategies) > 1:
        yield f"{' and '.join(strategies)} select different searches; specify one of them"
    if args.diverse_beam_groups > 0 and args.beam % args.diverse_beam_groups:
        yield (
            f"--beam is {args.beam}; expected a multiple of --diverse-beam-groups, "
            f"which is {args.diverse_beam_groups}"
        )
    if args.score_reference:
        for name in sorted(changed_names & {*SEARCH_NAMES.split(), "prefix_size", "lm_path"}):
            yield f"{format_flag(name)} has no effect with --score-reference; remove it"
    prints_hard_only = args.score_reference or command is Command.INTERACTIVE
    if args.print_alignment == "soft" and prints_hard_only:
        yield "--print-alignment soft needs a search by fairseq-generate; specify hard"
    if command is Command.INTERACTIVE and (args.batch_size or 1) > max(args.buffer_size, 1):
        yield (
            f"--batch-size is {args.batch_size}; expected at most --buffer-size, "
            f"which is {args.buffer_size}"
        )
