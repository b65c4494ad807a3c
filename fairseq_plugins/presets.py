"""The recipe of an architecture: its preset, adapted to the data and to the explicit flags."""

import logging
import math
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from gcn_nmt.data.directory import LARGE_CORPUS_PAIR_COUNT, MANIFEST_FILE_NAME, DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.layers.graph_stack import GraphLayerSpec
from gcn_nmt.models.config import GRAPH_OPTIONS, EncoderConfig, format_flag, has_middle_position
from gcn_nmt.tasks.registry import list_tasks
from gcn_nmt.tasks.spec import Preset
from gcn_nmt.tasks.translation.pretrained_preset import get_family_overrides

logger = logging.getLogger(__name__)

BATCHING_DEFAULTS: Preset = {
    # A batch takes a millisecond to build. A prefetching thread would start a second OpenMP team,
    # after which the first sleeps between operations and loses a third of its speed.
    "num_workers": 0,
    "data_buffer_size": 0,
    "required_batch_size_multiple": 1,
}


def _collect_presets() -> dict[str, Preset]:
    presets: dict[str, Preset] = {}
    for spec in list_tasks():
        for architecture, preset in spec.load_presets().items():
            presets[architecture] = {**BATCHING_DEFAULTS, **preset, "task": spec.name}
    return presets


RECIPES = _collect_presets()
"""The preset of each of our architectures, before it is adapted."""

WORD_LEVEL_ARCHITECTURES = {"gcn_birnn_news_commentary", "gcn_birnn_wmt16"}
"""The translation models of the papers, in which each source word is one token."""
_FIXED_SIZE_ARCHITECTURES = {*WORD_LEVEL_ARCHITECTURES, "gcn_srl_conll09"}
"""The recipes of the papers, which do not follow the size of the corpus."""

# A large corpus needs less regularization and larger batches. The dropout rates are the papers'.
_LARGE_CORPUS_OVERRIDES: Preset = {
    "dropout": 0.1,
    "weight_decay": 0.01,
    "warmup_updates": 4000,
    "max_tokens": 8192,
}
_LARGE_CORPUS_MAXIMA: Preset = {"lr": [0.002], "edge_dropout": 0.1}

_SMALL_CORPUS_LIMITS = {"pairs": 20_000, "examples": 5_000, "sentences": 8_000}
"""The size below which a corpus is small, for each unit that a manifest counts."""
_MIN_BATCH_SIZES = {"max_tokens": 256, "batch_size": 8}
_MIN_WARMUP_UPDATES = 10
_MAX_EPOCH_FACTOR = 3.0

_PRETRAINED_OVERRIDES: Preset = {
    "dropout": 0.1,
    "graph_dropout": 0.1,
    "word_dropout": 0.0,
    "lr": [5e-5],
    "warmup_updates": 150,
    "weight_decay": 0.01,
    "clip_norm": 1.0,
    "batch_size": 32,
    "max_epoch": 4,
}

_FINE_TUNING_LR_FACTOR = 0.5
_MIN_FINE_TUNING_LR = 1e-4  # a preset below this already suits trained weights
_FINE_TUNING_EPOCH_FACTOR = 1 / 6
_MIN_FINE_TUNING_EPOCHS = 4

_ENCODER_DEFAULTS = {option.name: option.default for option in fields(EncoderConfig)}


def get_recipe(
    arch: str, data: Path, pretrained: bool, explicit: Mapping[str, Any] | None = None
) -> Preset:
    """Return the default settings of a new run. fairseq's architectures have none.

    Args:
        arch: The `--arch`.
        data: The data directory. If it has no manifest, the recipe is not adapted to it.
        pretrained: Whether the backbone is a pretrained encoder.
        explicit: The flags that the user specified, by their names in Python. The result omits
            the options that conflict with them, and does not contain their values.
    """
    if arch not in RECIPES:
        return {}
    explicit = explicit or {}
    recipe = dict(RECIPES[arch])
    if pretrained:
        recipe.update(_PRETRAINED_OVERRIDES)
    _remove_conflicting_options(recipe, explicit)
    if not (data / MANIFEST_FILE_NAME).exists():
        return recipe
    directory = DatasetDirectory.open(data)
    recipe.update(get_family_overrides(recipe, directory.schema))
    _remove_missing_annotations(recipe, explicit, directory)
    if arch not in _FIXED_SIZE_ARCHITECTURES:
        _scale_to_corpus(recipe, explicit, directory.splits.get("train", {}))
    return recipe


def adapt_to_fine_tuning(recipe: Preset) -> Preset:
    """Return `recipe` for weights that are already trained: a lower rate, and fewer epochs."""
    adapted = dict(recipe)
    if "lr" in recipe:
        [lr] = recipe["lr"]
        adapted["lr"] = [min(lr, max(lr * _FINE_TUNING_LR_FACTOR, _MIN_FINE_TUNING_LR))]
    if recipe.get("max_epoch"):
        epoch_count = round(recipe["max_epoch"] * _FINE_TUNING_EPOCH_FACTOR)
        adapted["max_epoch"] = min(recipe["max_epoch"], max(epoch_count, _MIN_FINE_TUNING_EPOCHS))
    return adapted


def _remove_conflicting_options(recipe: dict[str, Any], explicit: Mapping[str, Any]) -> None:
    """Remove the options of `recipe` that cannot apply together with the `explicit` flags."""
    if explicit.get("graph_layers", "").strip() == "none":  # the baseline that reads no annotation
        recipe.pop("source_factors", None)
        recipe.pop("graph_attention_bias", None)
    if explicit.get("base_encoder", "transformer") != "transformer":
        recipe.pop("graph_attention_bias", None)
        recipe.pop("local_attention_bias", None)
    options = {**_ENCODER_DEFAULTS, **recipe, **explicit}
    allows_middle = has_middle_position(options["base_encoder"], options["encoder_layers"])
    if recipe.get("graph_position") == "middle" and not allows_middle:
        del recipe["graph_position"]


def _remove_missing_annotations(
    recipe: dict[str, Any], explicit: Mapping[str, Any], directory: DatasetDirectory
) -> None:
    """Restrict each of `GRAPH_OPTIONS` in `recipe` to the graphs and tags of `directory`."""
    for name in GRAPH_OPTIONS:
        preset_value = recipe.get(name, "none")
        if preset_value == "none" or name in explicit:
            continue
        restrict_entry = _restrict_graph_layer if name == "graph_layers" else _restrict_name
        entries = [restrict_entry(entry, directory.schema) for entry in preset_value.split(",")]
        recipe[name] = ",".join(filter(None, entries)) or "none"
        if recipe[name] != preset_value:
            logger.info(
                "%s is %s instead of the preset's %s, since the annotations of %s are: %s",
                format_flag(name),
                recipe[name],
                preset_value,
                directory.path,
                ", ".join(directory.schema.labels) or "none",
            )


def _restrict_graph_layer(entry: str, schema: Schema) -> str | None:
    """Return an `entry` of `--graph-layers` over only the graphs in `schema`, or None."""
    layer = GraphLayerSpec.parse(entry)
    graphs = [name for name in layer.graphs if name in schema.graphs]
    if graphs == layer.graphs:
        return entry
    if not graphs:
        return None
    prefix = "" if layer.kind == "gated" else f"{layer.kind}:"
    return prefix + "+".join(graphs)


def _restrict_name(entry: str, schema: Schema) -> str | None:
    """Return `entry`, a graph or a source factor, if `schema` has it, and otherwise None."""
    factor = EncoderConfig(source_factors=entry)
    [name] = factor.factor_graphs + factor.factor_tags
    return entry if name in schema.labels else None


def _scale_to_corpus(
    recipe: dict[str, Any], explicit: Mapping[str, Any], statistics: Mapping[str, Any]
) -> None:
    """Adapt `recipe` to the size of the training split, whose manifest entry is `statistics`."""
    if statistics.get("pairs", 0) >= LARGE_CORPUS_PAIR_COUNT:
        for name, maximum in _LARGE_CORPUS_MAXIMA.items():
            recipe[name] = min(recipe[name], maximum) if name in recipe else maximum
        recipe.update(_LARGE_CORPUS_OVERRIDES)
        return
    for unit, limit in _SMALL_CORPUS_LIMITS.items():
        if statistics.get(unit):
            if statistics[unit] < limit:
                _scale_to_small_corpus(recipe, explicit, statistics[unit] / limit)
            return


def _scale_to_small_corpus(
    recipe: dict[str, Any], explicit: Mapping[str, Any], fraction: float
) -> None:
    """Adapt `recipe` to a corpus that has `fraction` of the size at which it applies unchanged.

    The batch shrinks by the square root of `fraction`, so that an epoch keeps enough updates. The
    warm-up keeps its length in epochs. `--max-epoch` and `--patience` grow by the fourth root.
    """
    batch_factor = 1.0
    batch_name = "batch_size" if recipe.get("batch_size") else "max_tokens"
    preset_size = recipe.get(batch_name)
    if preset_size and not explicit.keys() & _MIN_BATCH_SIZES.keys():
        scaled_size = max(round(preset_size * math.sqrt(fraction)), _MIN_BATCH_SIZES[batch_name])
        recipe[batch_name] = min(scaled_size, preset_size)
        batch_factor = recipe[batch_name] / preset_size
    if recipe.get("warmup_updates", 0) > _MIN_WARMUP_UPDATES:
        warmup_updates = round(recipe["warmup_updates"] * fraction / batch_factor)
        recipe["warmup_updates"] = max(warmup_updates, _MIN_WARMUP_UPDATES)
    epoch_factor = min(fraction**-0.25, _MAX_EPOCH_FACTOR)
    for name in ("max_epoch", "patience"):
        if recipe.get(name, 0) > 0:
            recipe[name] = round(recipe[name] * epoch_factor)
