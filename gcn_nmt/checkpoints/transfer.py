"""Fine-tuning: the extension of a checkpoint's schema, architecture and weights.

New labels and words are appended, so every id keeps its meaning, and a weight that is indexed by
ids keeps its values as a prefix. New modules start as the identity.
"""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, fields, replace
from typing import Any

import torch
from torch import Tensor

from gcn_nmt.checkpoints.checkpoint import Checkpoint
from gcn_nmt.checkpoints.metadata import CheckpointMetadata
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.layers.graph_stack import GraphLayerSpec
from gcn_nmt.models.config import EncoderConfig, format_flag
from gcn_nmt.models.head import HeadModel
from gcn_nmt.tokenizers.word_level import select_frequent_words

logger = logging.getLogger(__name__)

_TRAINING_SWITCHES = {"graph_weight_decay", "freeze_backbone"}
_CONTROL_OPTIONS = {"graph_control", "graph_control_seed"}
_GRAPH_LAYER_OPTIONS = {
    "graph_position",
    "graph_gates",
    "graph_labels",
    "graph_residual",
    "graph_norm",
}
_GRAPH_LAYER_NAME = re.compile(r"(graph_stack\.(?:layers|gains|norms)\.)(\d+)")
_EDGE_TYPE_WEIGHTS = (".label_biases", ".label_gate_biases")  # [2 directions, edge types, ...]
_GAINS = "graph_stack.gains."
_ZEROED_WEIGHTS = ("attention_bias.weight", "extra_node_features.gain")
_NEGATIVE_LABELS = "negative_labels"  # a key of the metric of relations
_WORD_EMBEDDINGS = "backbone.embedding.weight"


@dataclass(frozen=True)
class TransferReport:
    """The weights of a fine-tuned model that its checkpoint does not fully determine.

    Attributes:
        new_names: The weights that the checkpoint lacks.
        extended_names: The weights that have rows for new labels or words.
        new_value_count: The number of scalars in those new weights and rows.
    """

    new_names: list[str]
    extended_names: list[str]
    new_value_count: int


def extend_schema(base: Schema, data: Schema, words: Iterable[str] = ()) -> Schema:
    """Return `base` with the labels of `data`, and, unless it has subwords, with new `words`."""
    vocabulary = base.words
    if vocabulary is not None:
        vocabulary = list(dict.fromkeys([*vocabulary, *select_frequent_words(words, min_count=1)]))
    return replace(
        base,
        graphs=_append_labels(base.graphs, data.graphs),
        tags=_append_labels(base.tags, data.tags),
        words=vocabulary,
        annotator=data.annotator,
        metric=_extend_metric(base, data),
    )


def find_id_mismatch(base: Schema, data: Schema) -> str | None:
    """Return what has other ids in the binarized `data` than in `base`, or None.

    `data` may have further graphs, tags and labels.
    """
    mismatch = base.find_mismatch(replace(data, graphs=base.graphs, tags=base.tags))
    if mismatch:
        return mismatch
    data_labels = data.graphs | data.tags
    for name, labels in (base.graphs | base.tags).items():
        if data_labels.get(name, labels)[: len(labels)] != labels:
            return "label set"
    return None


def get_inherited_options(base: CheckpointMetadata) -> dict[str, Any]:
    """Return the default options of a model that is fine-tuned from `base`.

    They omit the options that only affect training. If `base` has no graph layers, those that are
    added get gains, so that they can start as the identity.
    """
    config = base.build_config()
    options = {}
    for option in fields(config):
        if not _is_training_option(option):
            options[option.name] = getattr(config, option.name)
    if not config.graph_layer_specs:
        options["graph_residual"] = "scaled"
    return options


def require_extension(base: EncoderConfig, config: EncoderConfig) -> None:
    """Raise `InputError` unless a model with `config` contains the one with `base`."""
    for option in fields(config):
        base_value = getattr(base, option.name)
        value = getattr(config, option.name)
        if value == base_value or _is_training_option(option):
            continue
        if not _is_addition(option.name, base, config):
            raise InputError(
                f"{format_flag(option.name)} is {value}, and --finetune-from-model was trained "
                f"with {base_value}; fine-tuning keeps all of the checkpoint's modules, so remove "
                "the flag"
            )


@torch.no_grad()
def transfer_weights(
    base: Checkpoint, model: HeadModel, config: EncoderConfig, schema: Schema
) -> TransferReport:
    """Copy the weights of `base` into the new `model`, whose `config` and `schema` extend its own.

    A new word starts from the embedding that `base` used for it. New gains and attention biases
    start at zero. All other new weights and rows keep their initial values.
    """
    base_schema = base.metadata.schema
    base_layers = base.metadata.build_config().graph_layer_specs
    layers = config.graph_layer_specs
    layer_indices = _match_layers(base_layers, layers)
    assert layer_indices is not None

    def renumber_layer(match: re.Match[str]) -> str:
        return f"{match[1]}{layer_indices[int(match[2])]}"

    state = model.state_dict()  # its tensors share their storage with the model
    unassigned = dict(state)
    extended_names = []
    new_value_count = 0
    for base_name, weight in base.weights.items():
        name = _GRAPH_LAYER_NAME.sub(renumber_layer, base_name)
        target = unassigned.pop(name)
        if target.shape == weight.shape:
            target.copy_(weight)
            continue
        extended_names.append(name)
        new_value_count += target.numel() - weight.numel()
        layer_match = _GRAPH_LAYER_NAME.search(name)
        if layer_match and name.endswith(_EDGE_TYPE_WEIGHTS):
            graphs = layers[int(layer_match[2])].graphs
            target[:, _map_edge_types(graphs, base_schema, schema)] = weight
        elif name.endswith(_WORD_EMBEDDINGS):
            target.copy_(_extend_word_embeddings(weight, base_schema, schema))
        else:
            target[tuple(map(slice, weight.shape))] = weight
    for name, target in unassigned.items():
        new_value_count += target.numel()
        if _GAINS in name or name.endswith(_ZEROED_WEIGHTS):
            target.zero_()
    if len(layers) > len(base_layers) and not any(_GAINS in name for name in unassigned):
        logger.warning("the new graph layers have no gains, so they change the output at once")
    return TransferReport(list(unassigned), extended_names, new_value_count)


def _append_labels(
    base: Mapping[str, list[str]], data: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    label_sets = dict(base)
    for name, labels in data.items():
        label_sets[name] = list(dict.fromkeys([*base.get(name, ()), *labels]))
    return label_sets


def _extend_metric(base: Schema, data: Schema) -> dict[str, Any]:
    """Return the metric of `data`. A negative label of `base` that `data` lacks stays negative."""
    if _NEGATIVE_LABELS not in data.metric:
        return data.metric
    known_labels = set(data.metric[_NEGATIVE_LABELS]).union(*data.tags.values())
    base_labels = base.metric.get(_NEGATIVE_LABELS, ())
    added_labels = [label for label in base_labels if label not in known_labels]
    return {**data.metric, _NEGATIVE_LABELS: [*data.metric[_NEGATIVE_LABELS], *added_labels]}


def _is_training_option(option: Field[Any]) -> bool:
    """Return whether `option` leaves the weights' meaning unchanged, as every rate does."""
    return option.type is float or option.name in _TRAINING_SWITCHES


def _is_addition(name: str, base: EncoderConfig, config: EncoderConfig) -> bool:
    """Return whether changing the option `name` leaves each module of `base` as it is."""
    base_layers = base.graph_layer_specs
    if name == "graph_layers":
        return _match_layers(base_layers, config.graph_layer_specs) is not None
    if name == "source_factors":
        factors = {*config.factor_graphs, *config.factor_tags}
        return factors.issuperset(base.factor_graphs + base.factor_tags)
    if name == "graph_attention_bias":
        return not base.attention_bias_graphs
    if name == "local_attention_bias":
        return not base.local_attention_bias
    if name.startswith("aggcn_"):
        return all(layer.kind != "aggcn" for layer in base_layers)
    if name in _GRAPH_LAYER_OPTIONS:
        return not base_layers
    return name in _CONTROL_OPTIONS


def _match_layers(
    base_layers: Sequence[GraphLayerSpec], layers: Sequence[GraphLayerSpec]
) -> list[int] | None:
    """Return the index in `layers` of each of `base_layers`, or None if they are no subsequence."""
    indices: list[int] = []
    for index, layer in enumerate(layers):
        if len(indices) < len(base_layers) and layer == base_layers[len(indices)]:
            indices.append(index)
    return indices if len(indices) == len(base_layers) else None


def _map_edge_types(graphs: Sequence[str], base: Schema, schema: Schema) -> list[int]:
    """Return the new id of each edge type of a layer, which numbers its `graphs` consecutively."""
    type_ids: list[int] = []
    type_offset = 0
    for name in graphs:
        type_ids += range(type_offset, type_offset + len(base.labels[name]))
        type_offset += len(schema.labels[name])
    return type_ids


def _extend_word_embeddings(embeddings: Tensor, base: Schema, schema: Schema) -> Tensor:
    """Append, for each new word, the row of its lower case or else that of the unknown word."""
    assert base.words is not None and schema.words is not None
    new_words = schema.words[len(base.words) :]
    rows = [base.tokenizer.encode_word(word)[0] for word in new_words]
    return torch.cat([embeddings, embeddings[rows]])
