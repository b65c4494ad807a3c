"""A sequence of graph layers over named graphs, with residual connections.

Shapes: N nodes, E edges, D hidden size.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self, get_args

import torch
from torch import Tensor, nn

from gcn_nmt.graphs.sentence import SYNTAX
from gcn_nmt.layers.aggcn import AGGCN, PlainGCN
from gcn_nmt.layers.dense_batch import NodeBatch
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.gcn import GatedGCN

Residual = Literal["scaled", "plain", "none"]


class GraphLayerSpec(NamedTuple):
    """One entry of `--graph-layers`."""

    kind: str  # gated, gcn or aggcn
    graphs: list[str]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `syn` or `syn+sem` (gated), or `gcn`, `aggcn` (over `syn`) or `gcn:sem`."""
        kind, _, names = text.partition(":")
        if kind not in ("gcn", "aggcn"):
            return cls("gated", text.split("+"))
        return cls(kind, (names or SYNTAX).split("+"))


def parse_graph_layers(text: str) -> list[GraphLayerSpec]:
    """Parse comma-separated layers, from the bottom up, or `none`."""
    text = "".join(text.split())
    if text == "none":
        return []
    return [GraphLayerSpec.parse(entry) for entry in text.split(",")]


class GraphStack(nn.Module):
    """Graph layers in sequence, each over one or several named graphs.

    Args:
        hidden_size: D, of the input and the output.
        layers: As `--graph-layers`, such as `"syn,syn,sem,sem"` or `"syn+sem,aggcn"`.
        num_labels: The number of edge types of each graph.
        residual: `scaled` is h + gain * dropout(layer(h)), with a learned gain for each feature;
            `plain` is h + layer(h); `none` is layer(h).
        initial_gain: The initial value of the gains. With 0, the stack starts as the identity.
        layer_norm: Whether to normalize the input of each layer.
        dropout: The dropout rate of a scaled residual branch.
        edge_dropout: As in `GatedGCN`.
        gated: As in `GatedGCN`.
        labeled: If false, gated layers ignore `edge_type`.
        layer_dropout: The `dropout` of `PlainGCN` and `AGGCN` layers.
        aggcn_options: Other keyword arguments of `AGGCN` layers.
    """

    def __init__(
        self,
        hidden_size: int,
        layers: str,
        num_labels: Mapping[str, int],
        *,
        residual: Residual = "scaled",
        initial_gain: float = 0.2,
        layer_norm: bool = False,
        dropout: float = 0.0,
        edge_dropout: float = 0.0,
        gated: bool = True,
        labeled: bool = True,
        layer_dropout: float = 0.0,
        aggcn_options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        if residual not in get_args(Residual):
            raise ValueError(f"residual is {residual!r}; expected one of {get_args(Residual)}")
        self.specs = parse_graph_layers(layers)
        self.num_labels = dict(num_labels)
        self.residual = residual
        self.labeled = labeled
        self.layers = nn.ModuleList()
        self.gains = nn.ParameterList()
        self.norms = nn.ModuleList()
        self.dropout = Dropout(dropout)
        for spec in self.specs:
            if not self.num_labels.keys() >= set(spec.graphs):
                raise ValueError(
                    f"layers names the graphs {spec.graphs}; num_labels has {list(num_labels)}"
                )
            if spec.kind == "gcn":
                self.layers.append(PlainGCN(hidden_size, layer_dropout))
            elif spec.kind == "aggcn":
                self.layers.append(AGGCN(hidden_size, dropout=layer_dropout, **aggcn_options or {}))
            else:
                type_count = sum(num_labels[name] for name in spec.graphs) if labeled else 1
                self.layers.append(GatedGCN(hidden_size, type_count, edge_dropout, gated))
            if residual == "scaled":
                self.gains.append(torch.full((hidden_size,), float(initial_gain)))
            self.norms.append(nn.LayerNorm(hidden_size) if layer_norm else nn.Identity())

    def forward(
        self,
        node_states: Tensor,
        edge_index: Mapping[str, Tensor] | Tensor,
        edge_type: Mapping[str, Tensor] | Tensor,
        batch: NodeBatch = None,
        attention_mask: Tensor | None = None,
    ) -> Tensor:
        """Return the new node states [N, D].

        Args:
            node_states: [N, D].
            edge_index: [2, E] for each graph. A stack over one graph also takes the tensor itself.
            edge_type: [E] for each graph, likewise.
            batch: [N], the sorted index of each node's sentence, or None for one sentence.
            attention_mask: [N], true at the nodes that `AGGCN` layers attend to. By default, all.
        """
        edge_index = self._key_by_graph(edge_index)
        edge_type = self._key_by_graph(edge_type)
        for layer_index, layer in enumerate(self.layers):
            layer_edges, layer_types = self.merge_graphs(layer_index, edge_index, edge_type)
            if not self.labeled:
                layer_types = torch.zeros_like(layer_types)
            inputs = self.norms[layer_index](node_states)
            outputs = layer(inputs, layer_edges, layer_types, batch, attention_mask)
            node_states = self._add_residual(
                node_states, outputs.to(node_states.dtype), layer_index
            )
        return node_states

    def merge_graphs(
        self, layer_index: int, edge_index: Mapping[str, Tensor], edge_type: Mapping[str, Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Return the edges of one layer. The types of each graph follow those of the previous."""
        names = self.specs[layer_index].graphs
        if len(names) == 1:
            return edge_index[names[0]], edge_type[names[0]]
        shifted_types = []
        type_offset = 0
        for name in names:
            shifted_types.append(edge_type[name] + type_offset)
            type_offset += self.num_labels[name]
        return torch.cat([edge_index[name] for name in names], 1), torch.cat(shifted_types)

    def _key_by_graph(self, value: Mapping[str, Tensor] | Tensor) -> Mapping[str, Tensor]:
        if not isinstance(value, Tensor):
            return value
        if len(self.num_labels) != 1:
            raise ValueError(f"got one tensor; expected a dict with keys {list(self.num_labels)}")
        return dict.fromkeys(self.num_labels, value)

    def _add_residual(self, inputs: Tensor, outputs: Tensor, layer_index: int) -> Tensor:
        if self.residual == "scaled":
            return inputs + self.dropout(outputs) * self.gains[layer_index].to(inputs.dtype)
        if self.residual == "plain":
            return inputs + outputs
        return outputs
