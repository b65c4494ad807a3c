"""Each flag of fairseq's commands has an effect on our models, or is refused in one line."""

import sys
from dataclasses import fields
from pathlib import Path

import pytest
import torch
from fairseq import checkpoint_utils, options

from fairseq_plugins.compat.arguments import list_model_names
from fairseq_plugins.flag_table import FLAG_RULES, Command
from fairseq_plugins.presets import RECIPES
from gcn_nmt.errors import InputError
from gcn_nmt.models.config import format_flag
from gcn_nmt.tasks.registry import get_task, list_tasks

PARSER_FACTORIES = {
    Command.TRAIN: options.get_training_parser,
    Command.GENERATE: options.get_generation_parser,
    Command.VALIDATE: options.get_validation_parser,
    Command.INTERACTIVE: options.get_interactive_generation_parser,
}
RELATIONS = "--task relation_extraction"
STOCK_FLAGS = "--arch lstm --optimizer adam".split()
FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASE = FIXTURES / "release_0_5_0"
CHECKPOINT = RELEASE / "models" / "gcn_birnn" / "checkpoint_last.pt"


def build_complete_parser(command, *flags):
    """Return the parser of `command`, with the flags that `flags` make it add."""
    parser = PARSER_FACTORIES[command]()
    options.parse_args_and_arch(parser, ["data", *flags])
    return parser


def list_complete_parsers():
    parsers = [build_complete_parser(Command.TRAIN, "--arch", arch) for arch in RECIPES]
    parsers.append(build_complete_parser(Command.INTERACTIVE))
    for spec in list_tasks():
        parsers.append(build_complete_parser(Command.GENERATE, "--task", spec.name))
        parsers.append(build_complete_parser(Command.VALIDATE, "--task", spec.name))
    return parsers


def format_changed_flag(action):
    """Return the arguments that set the flag `action` to another value than its default."""
    flag = action.option_strings[0]
    if action.nargs == 0:
        return [flag]
    values = action.choices or ["7"]
    return [flag, next(value for value in values if value != action.default)]


def test_flag_table_lists_exactly_the_flags_of_the_parsers():
    actual = set()
    for parser in list_complete_parsers():
        actual |= {action.dest for action in parser._actions} - list_model_names(parser)
    assert actual == FLAG_RULES.keys()


@pytest.mark.parametrize("command", Command, ids=lambda command: command.name)
def test_flag_without_effect_is_refused(command, parse_flags):
    base_flags = ["--arch", "gcn_birnn"] if command is Command.TRAIN else []
    parser = build_complete_parser(command, *base_flags)
    actions = [action for action in parser._actions if action.dest in FLAG_RULES]
    ineffective = [action for action in actions if command not in FLAG_RULES[action.dest].commands]
    assert len(ineffective) > 50
    for action in ineffective:
        flags = [*base_flags, *format_changed_flag(action)]
        with pytest.raises(InputError, match=f"^{format_flag(action.dest)} [^\n]*; [^\n]*$"):
            parse_flags(*flags, command=command.name.lower())


@pytest.mark.parametrize(
    ("command", "flags", "expected"),
    [
        ("train", "", "--arch is missing"),
        ("train", "--arch gcn_birnn --bf16", "specify --precision bf16"),
        ("train", "--arch gcn_birnn --ddp-backend slowmo", "expected pytorch_ddp or legacy_ddp"),
        ("train", "--arch gcn_birnn --sentence-avg", "no effect on --criterion head_loss"),
        ("train", "--arch gcn_birnn --use-old-adam", "no effect on --optimizer averaged_adam"),
        ("train", "--arch gcn_birnn --warmup-updates 0", "specify --lr-scheduler fixed"),
        ("train", "--arch gcn_birnn --lr 0.1,0.2", "--lr has 2 values"),
        ("train", "--arch gcn_birnn --amp --precision bf16", "specify one of them"),
        ("train", "--arch gcn_birnn --fp16-init-scale 4", "no effect without --amp"),
        ("train", "--arch gcn_birnn --profile --cpu", "--profile needs a GPU"),
        ("train", "--arch gcn_birnn --eval-bleu-args beam=5", "expected a JSON object"),
        ("train", '--arch gcn_birnn --eval-bleu-args {"beams":5}', "unknown key 'beams'"),
        (
            "train",
            "--arch gcn_birnn --optimizer sgd --no-graph-weight-decay",
            "no effect on --optimizer sgd",
        ),
        ("train", "--arch c_aggcn --criterion cross_entropy", "expected one of: head_loss"),
        ("train", "--arch c_aggcn --train-subset valid", f"no effect on {RELATIONS}"),
        (
            "train",
            "--arch gcn_birnn --keep-best-checkpoints 2 --checkpoint-suffix _a",
            "specify --checkpoint-suffix=-a",
        ),
        ("generate", "--replace-unk", "--replace-unk needs a raw text dataset"),
        ("generate", "--shard-id 1", "less than --num-shards, which is 1"),
        ("generate", "--sampling", "--nbest is 1 and --beam is 5"),
        ("generate", "--nbest 6", "--nbest is 6 and --beam is 5"),
        ("generate", "--temperature 0", "--temperature is 0.0; expected a positive value"),
        ("generate", "--sampling-topk 3", "no effect without --sampling"),
        ("generate", "--match-source-len --diversity-rate 1", "select different searches"),
        ("generate", "--diverse-beam-groups 2", "expected a multiple of --diverse-beam-groups"),
        ("generate", "--score-reference --beam 2", "--beam has no effect with --score-reference"),
        ("generate", "--scoring relations", "scores another task"),
        ("generate", f"{RELATIONS} --beam 2", f"--beam has no effect on {RELATIONS}"),
        ("generate", f"{RELATIONS} --scoring chrf", "expected relations"),
        ("validate", "--distributed-world-size 2 --cpu", "several ranks only on GPUs"),
        ("interactive", RELATIONS, "fairseq-interactive only translates"),
        ("interactive", "--batch-size 2", "expected at most --buffer-size"),
        ("interactive", "--print-alignment soft", "specify hard"),
    ],
)
def test_unsupported_combination_is_refused(command, flags, expected, parse_flags):
    with pytest.raises(InputError, match=expected):
        parse_flags(*flags.split(), command=command)


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("train", "--arch gcn_birnn --max-source-positions 1024 --num-shards 1 --update-freq 1"),
        ("train", "--arch gcn_birnn --optimizer sgd --momentum 0.9"),
        ("train", "--arch gcn_birnn --fp16 --fp16-init-scale 4"),
        ("train", "--arch gcn_birnn --criterion cross_entropy --sentence-avg"),
        ("train", '--arch gcn_birnn --eval-bleu-args {"beam":5,"max_len_a":1.2}'),
        ("generate", "--required-batch-size-multiple 8 --train-subset train"),
        ("generate", "--sampling --sampling-topk 3 --nbest 5 --sacrebleu"),
        ("generate", f"{RELATIONS} --beam 5 --scoring relations --nbest 3"),
        ("interactive", "--num-workers 0 --scoring sacrebleu --max-len-a 0"),
    ],
)
def test_default_value_or_supported_combination_is_accepted(command, flags, parse_flags):
    assert parse_flags(*flags.split(), command=command).data == "data"


@pytest.mark.parametrize(
    ("command", "flags", "package"),
    [
        ("train", "--arch gcn_birnn --wandb-project test", "wandb"),
        ("generate", "--scoring wer", "editdistance"),
    ],
)
def test_flag_of_missing_package_is_refused(command, flags, package, parse_flags, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=f"needs the package {package}; install it"):
        parse_flags(*flags.split(), command=command)


@pytest.mark.parametrize("command", ["generate", "validate"])
def test_model_overrides_without_effect_are_refused(command, parse_flags):
    def parse_overrides(text):
        return parse_flags("--path", CHECKPOINT, "--model-overrides", text, command=command)

    assert parse_overrides("{'graph_control': 'random', 'data': 'other', 'seed': 2}").path
    with pytest.raises(InputError, match="unknown key 'graph-control'"):
        parse_overrides("{'graph-control': 'random'}")
    with pytest.raises(InputError, match="expected a Python dict"):
        parse_overrides("graph_control=random")


def test_validation_accepts_several_ranks_on_gpus(parse_flags, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    args = parse_flags("--distributed-world-size", 2, command="validate")
    assert args.distributed_world_size == 2


def test_model_overrides_with_unknown_choice_are_refused():
    overrides = {"graph_control": "shuffled", "data": str(RELEASE / "data" / "translation")}
    with pytest.raises(InputError, match="--graph-control is 'shuffled'; expected one of: none, "):
        checkpoint_utils.load_model_ensemble([str(CHECKPOINT)], overrides)


def test_fairseq_architecture_accepts_every_flag(parse_flags, train_in_process, tmp_path):
    sizes = "--encoder-embed-dim 8 --decoder-embed-dim 8 --decoder-out-embed-dim 8".split()
    limits = "--max-tokens 512 --max-update 1 --num-workers 0 --disable-validation".split()
    flags = [*STOCK_FLAGS, *sizes, *limits, "--save-dir", tmp_path, "--truncate-source"]
    assert train_in_process(*flags).truncate_source
    flags = ["--remove-bpe", "--path", tmp_path / "checkpoint_last.pt"]
    assert parse_flags(*flags, command="generate").post_process
    flags[-1] = FIXTURES / "format1" / "checkpoint_last.pt"
    with pytest.raises(InputError, match="--post-process does not apply"):
        parse_flags(*flags, command="generate")


@pytest.mark.parametrize("arch", ["gcn_birnn", "c_aggcn", "gcn_srl", "annotator"])
def test_help_lists_flags_of_plugin(arch, capsys):
    with pytest.raises(SystemExit, match="0"):
        options.parse_args_and_arch(options.get_training_parser(), ["--arch", arch, "--help"])
    actual = capsys.readouterr().out.replace(",", " ").split()
    model_options = fields(get_task(RECIPES[arch]["task"]).load_config_class())
    expected = {format_flag(option.name) for option in model_options if option.metadata["help"]}
    assert expected | {"--precision", "--average-window", "--label-smoothing"} <= set(actual)
