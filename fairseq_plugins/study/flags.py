"""The flags of `fairseq-train` that a study interprets."""

from argparse import SUPPRESS, ArgumentParser
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from gcn_nmt.models.config import GRAPH_OPTIONS, EncoderConfig, format_flag
from gcn_nmt.tasks.spec import Preset

NO_PRUNING = -1
_GRAPH_DEFAULTS = {
    **dict.fromkeys(GRAPH_OPTIONS, "none"),
    "graph_control": "none",
    "prune": NO_PRUNING,
}
# The other options on which a recipe depends, and their types.
_RECIPE_INPUTS = {
    "base_encoder": str,
    "encoder_layers": int,
    "batch_size": int,
    "max_tokens": int,
    "finetune_from_model": str,
}


@dataclass(frozen=True)
class TrainingFlags:
    """Parsed flags of `fairseq-train`.

    Attributes:
        architecture: The value of `--arch`.
        is_pretrained: Whether `--pretrained` is specified.
        graph_options: The specified options that determine which graphs the model reads.
        other_flags: All flags but `--arch` and the graph options, in their order.
        recipe_inputs: Those of `other_flags` on which a recipe depends, by their names in Python.
    """

    architecture: str
    is_pretrained: bool
    graph_options: Mapping[str, Any]
    other_flags: Sequence[str]
    recipe_inputs: Mapping[str, Any]

    @classmethod
    def parse(cls, flags: Sequence[str], default_architecture: str) -> Self:
        """Parse `flags`. As in fairseq, the last occurrence of a flag applies."""
        parser = _build_parser()
        parser.add_argument("--arch", "-a", default=default_architecture)
        for name, default in _GRAPH_DEFAULTS.items():
            parser.add_argument(format_flag(name), type=type(default))
        args, other_flags = parser.parse_known_args(flags)
        graph_options = vars(args)
        architecture = graph_options.pop("arch")
        is_pretrained = has_flag(other_flags, "pretrained")
        recipe_inputs = parse_recipe_inputs(flags)
        return cls(architecture, is_pretrained, graph_options, other_flags, recipe_inputs)

    @property
    def base_model_name(self) -> str | None:
        """The value of `--finetune-from-model`."""
        return self.recipe_inputs.get("finetune_from_model")

    @property
    def explicit_options(self) -> dict[str, Any]:
        """The specified options on which a recipe depends."""
        return {**self.recipe_inputs, **self.graph_options}

    def resolve_graph_options(self, recipe: Preset) -> dict[str, Any]:
        """Return each graph option's value from the flags, or from `recipe`, or its default."""
        defaults = {name: recipe.get(name, default) for name, default in _GRAPH_DEFAULTS.items()}
        return {**defaults, **self.graph_options}

    def build_graph_config(self, recipe: Preset) -> EncoderConfig:
        """Return a config that reads the same graphs and tags as the model under `recipe`."""
        options = self.resolve_graph_options(recipe)
        # The graphs do not depend on the backbone, and a Transformer accepts every graph option.
        return EncoderConfig(
            base_encoder="transformer",
            encoder_hidden_size=EncoderConfig.encoder_embed_dim,
            aggcn_heads=1,
            graph_control=options["graph_control"],
            **{name: options[name] for name in GRAPH_OPTIONS},
        )

    def is_equivalent(self, other: "TrainingFlags", recipe: Preset) -> bool:
        """Return whether these flags and `other` train the same model under `recipe`."""
        return (
            self.architecture == other.architecture
            and self.other_flags == other.other_flags
            and self.resolve_graph_options(recipe) == other.resolve_graph_options(recipe)
        )


def parse_recipe_inputs(flags: Sequence[str]) -> dict[str, Any]:
    """Return the options in `flags` on which a recipe depends, except the graph options."""
    parser = _build_parser()
    for name, value_type in _RECIPE_INPUTS.items():
        parser.add_argument(format_flag(name), type=value_type)
    parser.add_argument("--max-sentences", type=int, dest="batch_size")
    args, _ = parser.parse_known_args(flags)
    return vars(args)


def _build_parser() -> ArgumentParser:
    return ArgumentParser(
        "gcn-nmt study", SUPPRESS, add_help=False, allow_abbrev=False, argument_default=SUPPRESS
    )


def has_flag(flags: Sequence[str], option_name: str) -> bool:
    """Return whether `flags` sets the option, as `--name value` or as `--name=value`."""
    return any(flag.partition("=")[0] == format_flag(option_name) for flag in flags)
