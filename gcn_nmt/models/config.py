"""The options of the encoder. Flags, presets and checkpoints derive from these classes.

A checkpoint that lacks an option gets its default, so a default never changes: presets do.
"""

import re
from dataclasses import Field, dataclass, field, fields
from math import lcm
from typing import Any, Literal, get_args

from gcn_nmt.data.controls import Control
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import ROLES, SYNTAX
from gcn_nmt.layers.graph_stack import GraphLayerSpec, Residual, parse_graph_layers

GRAPH_OPTIONS = ("graph_layers", "graph_attention_bias", "source_factors")
"""The options through which a model reads annotations. Each is switched off by `none`."""
_GRAPH_FACTORS = {"deprel": SYNTAX, "role": ROLES}


def option[T](default: T, help: str, minimum: int = 1, exclusive_maximum: int = 1) -> T:
    """Declare a field that is also a flag.

    Args:
        default: The value in a checkpoint that lacks the option.
        help: The flag's help text. If it is empty, the flag is hidden.
        minimum: The smallest value of an integer.
        exclusive_maximum: The bound of a float, whose smallest value is 0.
    """
    metadata = {"help": help, "minimum": minimum, "exclusive_maximum": exclusive_maximum}
    return field(default=default, metadata=metadata)


def format_flag(option_name: str) -> str:
    """Return the command-line flag of a field."""
    return "--" + option_name.replace("_", "-")


def has_middle_position(base_encoder: str, encoder_layers: int) -> bool:
    """Return whether the backbone has two layers between which graph layers can run."""
    return base_encoder not in ("none", "bow") and encoder_layers > 1


NO_GRAPH_FLAGS = [part for name in GRAPH_OPTIONS for part in (format_flag(name), "none")]
"""The flags of the baseline that reads no annotation."""


@dataclass(frozen=True)
class EncoderConfig:
    """The backbone, and the ways in which it reads graphs."""

    base_encoder: Literal["none", "bow", "cnn", "birnn", "transformer"] = option(
        "birnn", "the backbone above the embeddings"
    )
    rnn_cell: Literal["gru", "lstm"] = option("gru", "the cell of a birnn")
    encoder_embed_dim: int = option(256, "size of the embeddings")
    encoder_hidden_size: int = option(384, "size of the backbone's states")
    encoder_layers: int = option(2, "number of backbone layers")
    encoder_kernel_size: int = option(5, "kernel size of a cnn")
    encoder_attention_heads: int = option(4, "attention heads of a transformer")
    encoder_ffn_embed_dim: int = option(1024, "feed-forward size of a transformer")
    transformer_layout: Literal["bert", "pre-norm"] = option(
        "bert", "post-norm with learned positions, or pre-norm with sinusoids"
    )
    seq2seq_architecture: str = option("", "")  # a pretrained translation model's, as JSON
    transformers_config: str = option("", "")  # of an encoder that `transformers` runs, as JSON
    freeze_backbone: bool = option(
        False, "do not train the backbone, nor the decoder of a pretrained translation model"
    )
    local_attention_bias: bool = option(
        False, "bias a transformer's attention by the distance between tokens; needs no graph"
    )
    source_factors: str = option(
        "none",
        "labels to add to the embeddings: tags such as upos, deprel, role, graph:NAME; or none",
    )
    graph_attention_bias: str = option(
        "none", "graphs whose relations bias a transformer's attention, such as syn,sem; or none"
    )
    graph_layers: str = option(
        "none",
        "bottom up: a graph's name for a gated layer, a+b for one over both, gcn, aggcn; or none",
    )
    graph_position: Literal["input", "middle", "output"] = option(
        "output", "where in the backbone the graph layers are"
    )
    graph_hidden_size: int = option(
        0, "project the backbone's output to this size; 0 for no projection", minimum=0
    )
    graph_gates: bool = option(True, "weight each message by a learned gate")
    graph_labels: bool = option(True, "learn separate biases for each arc label")
    graph_residual: Residual = option("scaled", "h + gain * dropout(GCN(h)), h + GCN(h), or GCN(h)")
    graph_gain: float = option(
        0.2, "initial value of the gains of a scaled residual", exclusive_maximum=10
    )
    graph_norm: bool = option(False, "normalize the input of each graph layer")
    graph_weight_decay: bool = option(
        True, "apply weight decay to gains, gates, label biases and graph attention too"
    )
    node_features: bool = option(
        True, "read the labels and alignments of the data's extra nodes, which are not words"
    )
    graph_control: Control = option("none", "replace every graph by a control")
    graph_control_seed: int = option(0, "seed of a random control (default: --seed)", minimum=0)
    aggcn_blocks: int = option(2, "blocks of an aggcn layer; the first reads the tree")
    aggcn_sublayers: str = option("2,4", "sublayers of each densely connected unit in a block")
    aggcn_heads: int = option(4, "attention heads of an aggcn layer")
    aggcn_attention: bool = option(True, "use attention instead of the tree in the later blocks")
    aggcn_attention_norm: bool = option(False, "normalize the input of that attention")
    aggcn_dense: bool = option(True, "connect each sublayer to all earlier ones")
    graph_dropout: float = option(0.1, "dropout rate inside gcn and aggcn layers")
    dropout: float = option(0.3, "dropout rate of embeddings and states")
    edge_dropout: float = option(0.2, "dropout rate of the messages in gated layers")

    def __post_init__(self) -> None:
        for option_field in fields(self):
            _check_value(option_field, getattr(self, option_field.name))
        self._check_backbone()
        self._check_graph_options()

    @property
    def graph_layer_specs(self) -> list[GraphLayerSpec]:
        """The graph layers, from the bottom up."""
        return parse_graph_layers(self.graph_layers)

    @property
    def attention_bias_graphs(self) -> list[str]:
        """The graphs of `--graph-attention-bias`."""
        return _parse_names(self.graph_attention_bias)

    @property
    def factor_graphs(self) -> list[str]:
        """The graphs whose incoming arc labels are source factors."""
        factors = _parse_names(self.source_factors)
        graph_factors = [name for name in factors if name not in self.factor_tags]
        return [_GRAPH_FACTORS.get(name, name.removeprefix("graph:")) for name in graph_factors]

    @property
    def factor_tags(self) -> list[str]:
        """The tags that are source factors."""
        factors = _parse_names(self.source_factors)
        return [
            name for name in factors if name not in _GRAPH_FACTORS and not name.startswith("graph:")
        ]

    @property
    def graphs(self) -> list[str]:
        """Every graph that the model reads."""
        names = {name for spec in self.graph_layer_specs for name in spec.graphs}
        return sorted(names.union(self.attention_bias_graphs, self.factor_graphs))

    @property
    def backbone_size(self) -> int:
        """The size of the backbone's output."""
        return self.encoder_embed_dim if self.base_encoder == "none" else self.encoder_hidden_size

    @property
    def output_size(self) -> int:
        """The size of the encoder's output."""
        return self.graph_hidden_size or self.backbone_size

    @property
    def graph_size(self) -> int:
        """The size of the states that the graph layers read and write."""
        if self.graph_position == "input":
            return self.encoder_embed_dim
        return self.backbone_size if self.graph_position == "middle" else self.output_size

    @property
    def aggcn_sublayer_counts(self) -> list[int]:
        """`--aggcn-sublayers` as integers."""
        if not re.fullmatch(r"[1-9][0-9]*(,[1-9][0-9]*)*", self.aggcn_sublayers):
            raise InputError(
                f"--aggcn-sublayers is {self.aggcn_sublayers!r}; "
                "expected comma-separated positive integers, such as 2,4"
            )
        return list(map(int, self.aggcn_sublayers.split(",")))

    def require_multiple(self, option_name: str, divisor: int) -> None:
        """Raise `InputError` unless the option is a multiple of `divisor`."""
        value = getattr(self, option_name)
        if value % divisor:
            raise InputError(
                f"{format_flag(option_name)} is {value}; expected a multiple of {divisor}"
            )

    def _check_backbone(self) -> None:
        if self.transformers_config and (self.local_attention_bias or self.attention_bias_graphs):
            raise InputError(
                "this --pretrained model takes no attention bias; specify "
                "--graph-attention-bias none --no-local-attention-bias, or a BERT or RoBERTa model"
            )
        if self.seq2seq_architecture or self.transformers_config:  # the model has its own sizes
            return
        if self.base_encoder == "birnn":
            self.require_multiple("encoder_hidden_size", 2)
        if self.base_encoder == "cnn" and self.encoder_kernel_size % 2 == 0:
            raise InputError(
                f"--encoder-kernel-size is {self.encoder_kernel_size}; expected an odd number"
            )
        keeps_size = self.base_encoder in ("bow", "transformer")
        if keeps_size and self.encoder_embed_dim != self.encoder_hidden_size:
            raise InputError(
                f"--encoder-embed-dim is {self.encoder_embed_dim} and --encoder-hidden-size is "
                f"{self.encoder_hidden_size}; --base-encoder {self.base_encoder} needs them equal"
            )
        if self.base_encoder == "transformer":
            self.require_multiple("encoder_hidden_size", self.encoder_attention_heads)
        elif self.local_attention_bias or self.attention_bias_graphs:
            flag = "--local" if self.local_attention_bias else "--graph"
            raise InputError(
                f"{flag}-attention-bias needs --base-encoder transformer, not {self.base_encoder}"
            )

    def _check_graph_options(self) -> None:
        if self.graph_control != "none" and not self.graphs:
            raise InputError(
                f"--graph-control {self.graph_control} needs --graph-layers, or another option "
                "that reads a graph"
            )
        allows_middle = has_middle_position(self.base_encoder, self.encoder_layers)
        if self.graph_position == "middle" and not allows_middle:
            raise InputError(
                "--graph-position middle needs a backbone with --encoder-layers 2 or more"
            )
        if any(spec.kind == "aggcn" for spec in self.graph_layer_specs):
            divisor = lcm(self.aggcn_heads, *self.aggcn_sublayer_counts)
            if self.graph_size % divisor:
                raise InputError(
                    f"aggcn reads states of size {self.graph_size}; expected a multiple of "
                    f"{divisor}; change --graph-hidden-size or --aggcn-heads"
                )


@dataclass(frozen=True)
class WordEncoderConfig(EncoderConfig):
    """The encoder of a head that can start from static word vectors."""

    static_vectors: bool = option(False, "")  # set by --vectors
    tuned_words: int = option(
        50_000, "fine-tune the vectors of this many of the most frequent words", minimum=0
    )
    word_dropout: float = option(0.04, "fraction of words that training replaces by <unk>")


def _parse_names(text: str) -> list[str]:
    """Parse comma-separated names, or `none`, and drop repetitions."""
    text = "".join(text.split())
    return [] if text == "none" else list(dict.fromkeys(text.split(",")))


def _check_value(option_field: Field[Any], value: Any) -> None:
    """Raise `InputError` if `value` is outside the choices or the range of `option_field`."""
    flag = format_flag(option_field.name)
    choices = get_args(option_field.type)
    if choices and value not in choices:  # `--model-overrides` bypasses the parser's check
        raise InputError(f"{flag} is {value!r}; expected one of: {', '.join(choices)}")
    minimum = option_field.metadata["minimum"]
    maximum = option_field.metadata["exclusive_maximum"]
    if option_field.type is int and value < minimum:
        raise InputError(f"{flag} is {value}; expected at least {minimum}")
    if option_field.type is float and not 0 <= value < maximum and value != option_field.default:
        raise InputError(f"{flag} is {value}; expected at least 0 and less than {maximum}")
