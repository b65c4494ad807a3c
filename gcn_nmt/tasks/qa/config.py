"""The options of Entity-GCN."""

from dataclasses import dataclass, fields
from typing import Literal

from gcn_nmt.errors import InputError
from gcn_nmt.layers.graph_stack import GraphLayerSpec
from gcn_nmt.layers.relational_gcn import EdgeNormalization
from gcn_nmt.models.config import WordEncoderConfig, format_flag, option

MENTIONS = "mentions"
"""The name of the only graph, which is built from the question."""
EDGE_TYPES = ("document", "match", "coreference", "complement")
"""Its labels."""

# These options configure the shared graph stack, which Entity-GCN does not use.
_UNUSED_OPTION_PREFIXES = (
    "aggcn_",
    "edge_dropout",
    "graph_attention_bias",
    "graph_gain",
    "graph_norm",
    "graph_position",
    "graph_residual",
    "graph_weight_decay",
    "node_features",
    "source_factors",
)


@dataclass(frozen=True)
class EntityGCNConfig(WordEncoderConfig):
    """`--graph-layers` lists `mentions` once per layer. `--graph-hidden-size` sets every size."""

    graph_hidden_size: int = option(512, "size of the mentions' states", minimum=4)
    document_edges: bool = option(True, "connect the mentions in one document")
    match_edges: bool = option(True, "connect the mentions with the same words")
    coreference_edges: bool = option(True, "connect the mentions in one coreference cluster")
    complement_edges: bool = option(True, "connect the mentions that no other edge connects")
    edge_weights: Literal["fixed", "induced"] = option(
        "fixed", "use the edges, or replace them by a learned weight for each pair of mentions"
    )
    edge_normalization: EdgeNormalization = option(
        "neighbors", "average the messages of all neighbors, or those of each edge type"
    )
    subject_marker: bool = option(True, "embed whether a mention is of the query's subject")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_multiple("graph_hidden_size", 4)
        if any(spec != GraphLayerSpec("gated", [MENTIONS]) for spec in self.graph_layer_specs):
            raise InputError(
                f"--graph-layers is {self.graph_layers}; expected none, or {MENTIONS} once for "
                f"each layer, such as {MENTIONS},{MENTIONS}"
            )
        if self.edge_weights == "induced" and not self.graphs:
            raise InputError(f"--edge-weights induced needs --graph-layers {MENTIONS}")
        if self.edge_weights == "induced" and self.graph_control != "none":
            raise InputError("--edge-weights induced reads no edges; remove --graph-control")
        for option_field in fields(self):
            is_changed = getattr(self, option_field.name) != option_field.default
            if is_changed and option_field.name.startswith(_UNUSED_OPTION_PREFIXES):
                flag = format_flag(option_field.name)
                raise InputError(f"{flag} has no effect on Entity-GCN; remove it")
