"""A synthetic translation task that only the arcs can solve, and commands that run on it.

A source is six letters and a question mark. One letter is the mark's head in `syn`, one in `sem`,
and the target names those two.
"""

import json
import random

import pytest
import torch
from fairseq import checkpoint_utils, options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq_cli import train as train_command
from safetensors.torch import save_file

import fairseq_plugins  # noqa: F401 (registers the tasks and architectures)
from gcn_nmt_cli.main import main

TINY_FLAGS = """--arch gcn_birnn --encoder-embed-dim 32 --encoder-hidden-size 32 --encoder-layers 1
    --decoder-layers 1 --decoder-ffn-embed-dim 32 --max-tokens 512 --warmup-updates 30 --lr 0.01
    --precision fp32 --log-format json""".split()
PARSER_FACTORIES = {
    "train": options.get_training_parser,
    "generate": options.get_generation_parser,
    "validate": options.get_validation_parser,
    "interactive": options.get_interactive_generation_parser,
}


def generate_toy_pairs(pair_count, seed):
    rng = random.Random(seed)
    pairs = []
    for _ in range(pair_count):
        words = [*rng.sample("abcdefgh", 6), "?"]
        syntactic_head = rng.randrange(6)
        predicate = rng.randrange(6)
        graphs = {"syn": [[syntactic_head, 6, "dep"]], "sem": [[predicate, 6, "A0"]]}
        target = f"erst {words[syntactic_head]}, dann {words[predicate]}."
        pairs.append(({"words": words, "graphs": graphs}, target))
    return pairs


@pytest.fixture(scope="session")
def make_toy(tmp_path_factory):
    """Prepare the task, after `edit` has changed the (source, target) pairs of `split`."""

    def prepare_toy(edit=lambda pairs: None, seed=0, split="test"):
        directory = tmp_path_factory.mktemp("toy")
        splits = {
            "train": generate_toy_pairs(2000, seed),
            "valid": generate_toy_pairs(40, 1),
            "test": generate_toy_pairs(41, 2),
        }
        edit(splits[split])
        flags = ["-s", "en", "-t", "de", "--source-format", "jsonl"]
        for name, pairs in splits.items():
            sources = "".join(json.dumps(source) + "\n" for source, _ in pairs)
            targets = "".join(target + "\n" for _, target in pairs)
            (directory / f"{name}.en.jsonl").write_text(sources)
            (directory / f"{name}.de").write_bytes(targets.encode())
            flags.append(f"--{name}pref={directory / name}")
        assert main(["prepare", "translation", *flags, f"--destdir={directory / 'data'}"]) == 0
        return directory / "data"

    return prepare_toy


@pytest.fixture(scope="session")
def toy(make_toy):
    return make_toy()


@pytest.fixture(scope="session")
def tiny():
    return TINY_FLAGS


@pytest.fixture(scope="session")
def train(run, toy):
    """Run `fairseq-train` with `TINY_FLAGS` in another process."""

    def run_training(save_dir, *flags, data=toy, **kwargs):
        return run("fairseq-train", data, *TINY_FLAGS, "--save-dir", save_dir, *flags, **kwargs)

    return run_training


@pytest.fixture(scope="session")
def trained(train, tmp_path_factory):
    """The `--save-dir` of a finished run, with its standard output in the file `log`."""
    save_dir = tmp_path_factory.mktemp("trained")
    log = train(save_dir, "--dropout", "0", "--edge-dropout", "0", "--max-epoch", "8").stdout
    (save_dir / "log").write_text(log)
    return save_dir


@pytest.fixture(scope="session")
def parse_flags(tmp_path_factory):
    """Parse the arguments of `fairseq-COMMAND` in this process."""
    empty_save_dir = tmp_path_factory.mktemp("empty")  # the default may contain a run to resume

    def parse(*flags, data="data", command="train"):
        defaults = ["--save-dir", empty_save_dir] if command == "train" else []
        arguments = list(map(str, [data, *defaults, *flags]))
        return options.parse_args_and_arch(PARSER_FACTORIES[command](), arguments)

    return parse


@pytest.fixture
def train_in_process(parse_flags, toy):
    """Run the `main` of `fairseq-train` in this process, which is quicker, and return its flags."""

    def run_training(*flags, data=toy):
        args = parse_flags(*flags, data=data)
        vars(train_command.should_stop_early).clear()  # fairseq keeps state on these functions
        vars(checkpoint_utils.save_checkpoint).clear()
        train_command.main(convert_namespace_to_omegaconf(args))
        return args

    return run_training


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The directory of a synthetic BERT model."""
    directory = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    vocabulary = "[PAD] [UNK] [CLS] [SEP] [MASK] ##s see dog cat fox owl cow pig".split()
    (directory / "vocab.txt").write_text("\n".join(vocabulary) + "\n")
    config = {
        "model_type": "bert",
        "hidden_act": "gelu",
        "max_position_embeddings": 512,
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
    }
    (directory / "config.json").write_text(json.dumps(config))

    weights = {}
    for name, row_count in {"word": len(vocabulary), "position": 512, "token_type": 2}.items():
        weights[f"embeddings.{name}_embeddings.weight"] = torch.randn(row_count, 16)
    shapes = {
        "encoder.layer.0.attention.self.query": (16, 16),
        "encoder.layer.0.attention.self.key": (16, 16),
        "encoder.layer.0.attention.self.value": (16, 16),
        "encoder.layer.0.attention.output.dense": (16, 16),
        "encoder.layer.0.attention.output.LayerNorm": (16,),
        "encoder.layer.0.intermediate.dense": (32, 16),
        "encoder.layer.0.output.dense": (16, 32),
        "encoder.layer.0.output.LayerNorm": (16,),
        "embeddings.LayerNorm": (16,),
    }
    for name, shape in shapes.items():
        mean = 1 if name.endswith("LayerNorm") else 0
        weights[f"{name}.weight"] = torch.randn(shape) * 0.2 + mean
        weights[f"{name}.bias"] = torch.randn(shape[0]) * 0.1
    save_file(weights, directory / "model.safetensors")
    return directory
