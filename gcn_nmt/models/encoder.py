"""The one encoder under every head.

    tokens (+ source factors) -> backbone -> nodes -> graph stack -> tokens

Shapes: B sentences, T tokens, N words, D output size.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.controls import apply_graph_control
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import EXTRA_NODES
from gcn_nmt.layers.attention_bias import GraphAttentionBias, LocalAttentionBias
from gcn_nmt.layers.dropout import Dropout
from gcn_nmt.layers.graph_stack import GraphStack
from gcn_nmt.layers.linear import Linear
from gcn_nmt.models.alignment import (
    broadcast_nodes_to_tokens,
    pool_tokens_to_nodes,
)
from gcn_nmt.models.backbones.backbone import Backbone
from gcn_nmt.models.backbones.context import BackboneContext
from gcn_nmt.models.config import EncoderConfig
from gcn_nmt.models.extra_nodes import (
    ExtraNodeFeatures,
    build_joint_index,
    build_joint_membership_matrix,
)

# The parameters that `--no-graph-weight-decay` exempts have one of these in their name.
_GRAPH_PARAMETER_NAMES = ("gains.", "gate_", "label_biases", "query_key.", "attention_bias.")


class EncoderOutput(NamedTuple):
    """The states of a batch."""

    token_states: Tensor  # [B, T, D]
    node_states: Tensor  # [N, D]


class Graphs(NamedTuple):
    """The graphs that a model reads, after any control."""

    edge_index: dict[str, Tensor]
    edge_type: dict[str, Tensor]


class GraphEncoder(nn.Module):
    """A backbone, and the modules through which it reads graphs.

    A node's state is the mean of its tokens', and the change that the graph stack makes to a node
    is added to each of its tokens. With one token for each word, this is the model of the papers.
    Extra nodes exist only inside the graph stack, so a head receives the states of the words.

    Args:
        config: The architecture.
        schema: The vocabulary and the label sets.
        tags: The tags whose embeddings are added to those of the tokens.
    """

    def __init__(self, config: EncoderConfig, schema: Schema, tags: Sequence[str] = ()) -> None:
        super().__init__()
        require_graphs(config, schema)
        for name in config.factor_tags:
            if name not in tags:
                choices = ", ".join([*tags, "deprel", "role", "graph:NAME"])
                raise InputError(f"--source-factors names {name!r}; expected some of: {choices}")
        self.config = config
        self.graph_names = config.graphs
        num_labels = {name: len(schema.labels[name]) for name in config.graphs}
        tag_sizes = {name: len(schema.labels[name]) for name in tags}
        self.backbone = Backbone(config, schema.tokenizer, tag_sizes)
        self.dropout = Dropout(config.dropout)
        self.projection = None
        if config.graph_hidden_size:
            self.projection = Linear(config.backbone_size, config.output_size)
        self.graph_stack = _build_graph_stack(config, num_labels)
        self.label_embeddings = nn.ParameterDict()
        for name in config.factor_graphs:
            self.label_embeddings[name] = torch.zeros(num_labels[name], config.encoder_embed_dim)
        bias_shape = config.encoder_layers, config.encoder_attention_heads
        self.local_attention_bias = None
        if config.local_attention_bias:
            self.local_attention_bias = LocalAttentionBias(*bias_shape)
        self.graph_attention_bias = None
        if config.attention_bias_graphs:
            graph_count = len(config.attention_bias_graphs)
            self.graph_attention_bias = GraphAttentionBias(*bias_shape, graph_count)
        self.extra_node_features = None
        if EXTRA_NODES in schema.graphs and config.node_features and self.graph_stack.layers:
            self.extra_node_features = ExtraNodeFeatures(
                config.graph_size,
                len(schema.labels[EXTRA_NODES]),
                config.graph_gain,
                config.dropout,
            )

    def forward(self, batch: Batch, attention_mask: Tensor | None = None) -> EncoderOutput:
        """Encode `batch`. AGGCN layers attend to the nodes in `attention_mask` [N], or to all."""
        graphs = self.select_graphs(batch)
        run_stack = partial(self._run_graph_stack, batch, graphs, attention_mask)
        position = self.config.graph_position if self.graph_stack.layers else None

        def run_stack_on_tokens(token_states: Tensor) -> Tensor:
            return run_stack(token_states).token_states

        context = BackboneContext(
            batch["token_mask"],
            batch["token_index"],
            self._compute_attention_bias(batch, graphs),
            input_hook=run_stack_on_tokens if position == "input" else None,
            middle_hook=run_stack_on_tokens if position == "middle" else None,
        )
        states = self.backbone(batch["token_ids"], context, self._embed_factors(batch, graphs))
        if self.projection:
            if not self.backbone.ends_with_dropout:
                states = self.dropout(states)
            states = self.projection(states)
        if position == "output":
            return run_stack(states)
        return EncoderOutput(states, pool_tokens_to_nodes(states, batch))

    @property
    def reads_arc_labels(self) -> bool:
        """Whether the labels of the arcs affect the output."""
        has_gated_layer = any(spec.kind == "gated" for spec in self.graph_stack.specs)
        return (has_gated_layer and self.config.graph_labels) or bool(self.config.factor_graphs)

    def select_graphs(self, batch: Batch) -> Graphs:
        """Return the graphs of `batch` that this encoder reads, or their controls."""
        graphs = Graphs({}, {})
        for name in self.graph_names:
            if name not in batch["edge_index"]:
                raise InputError(f"the model needs a {name!r} graph, and the input has none")
            graphs.edge_index[name], graphs.edge_type[name] = apply_graph_control(
                batch, name, self.config.graph_control, self.config.graph_control_seed
            )
        return graphs

    def iterate_undecayed_parameters(self) -> Iterator[nn.Parameter]:
        """Yield the parameters that the optimizer must exempt from weight decay."""
        if self.config.graph_weight_decay:
            return
        for name, parameter in self.named_parameters():
            if any(part in name for part in _GRAPH_PARAMETER_NAMES):
                yield parameter

    def _embed_factors(self, batch: Batch, graphs: Graphs) -> Tensor | None:
        """Return the sum of the embeddings of each token's tags and incoming arc labels."""
        embeddings = self.backbone.embed_tags(batch["tags"])
        for name, table in self.label_embeddings.items():
            sums = table.new_zeros(len(build_joint_index(batch).positions), table.shape[1])
            dependents = graphs.edge_index[name][1]
            arc_embeddings = F.embedding(graphs.edge_type[name], table)
            sums.index_add_(0, dependents, arc_embeddings)
            embeddings.append(sums[: len(batch["tokens_per_node"])])
        if not embeddings:
            return None
        return broadcast_nodes_to_tokens(sum(embeddings[1:], embeddings[0]), batch)

    def _compute_attention_bias(self, batch: Batch, graphs: Graphs) -> Tensor | None:
        bias = None
        if self.graph_attention_bias:
            index = build_joint_index(batch)
            names = self.config.attention_bias_graphs
            adjacencies = [index.build_adjacency(graphs.edge_index[name]) for name in names]
            bias = self.graph_attention_bias(adjacencies, build_joint_membership_matrix(batch))
        if self.local_attention_bias:
            local_bias = self.local_attention_bias(batch["token_ids"].shape[1])
            bias = local_bias if bias is None else bias + local_bias
        return bias

    def _run_graph_stack(
        self, batch: Batch, graphs: Graphs, attention_mask: Tensor | None, token_states: Tensor
    ) -> EncoderOutput:
        inputs = pool_tokens_to_nodes(token_states, batch)
        if "extra_nodes" in batch:
            outputs = self._run_with_extra_nodes(batch, graphs, attention_mask, inputs)
        else:
            outputs = self.graph_stack(inputs, *graphs, build_joint_index(batch), attention_mask)
        token_states = token_states + broadcast_nodes_to_tokens(outputs - inputs, batch)
        return EncoderOutput(token_states, outputs)

    def _run_with_extra_nodes(
        self, batch: Batch, graphs: Graphs, attention_mask: Tensor | None, word_states: Tensor
    ) -> Tensor:
        """Run the graph stack on the words and the extra nodes, and return the words' states."""
        features = self.extra_node_features
        node_count = len(batch["extra_nodes"]["label_ids"])
        if features:
            node_states = features.embed_nodes(word_states, batch)
        else:
            node_states = word_states.new_zeros(node_count, word_states.shape[1])
        if attention_mask is not None:
            attention_mask = F.pad(attention_mask, (0, node_count), value=True)
        states = torch.cat([word_states, node_states])
        states = self.graph_stack(states, *graphs, build_joint_index(batch), attention_mask)
        word_states, node_states = states.split([len(word_states), node_count])
        return features.update_words(word_states, node_states, batch) if features else word_states


def require_graphs(config: EncoderConfig, schema: Schema) -> None:
    """Raise `InputError` if `config` reads a graph that `schema` lacks."""
    graph_names = [name for name in schema.graphs if name != EXTRA_NODES]
    for name in config.graphs:
        if name in graph_names:
            continue
        flag = "--graph-layers"
        if name in config.factor_graphs:
            flag = "--source-factors"
        elif name in config.attention_bias_graphs:
            flag = "--graph-attention-bias"
        choices = ", ".join([*graph_names, "none"])
        raise InputError(f"{flag}: the data has no graph {name!r}; expected one of: {choices}")


def _build_graph_stack(config: EncoderConfig, num_labels: dict[str, int]) -> GraphStack:
    return GraphStack(
        config.graph_size,
        config.graph_layers,
        num_labels,
        residual=config.graph_residual,
        initial_gain=config.graph_gain,
        layer_norm=config.graph_norm,
        dropout=config.dropout,
        edge_dropout=config.edge_dropout,
        gated=config.graph_gates,
        labeled=config.graph_labels,
        layer_dropout=config.graph_dropout,
        aggcn_options={
            "num_blocks": config.aggcn_blocks,
            "sublayers": config.aggcn_sublayer_counts,
            "num_heads": config.aggcn_heads,
            "attention": config.aggcn_attention,
            "dense": config.aggcn_dense,
            "attention_norm": config.aggcn_attention_norm,
        },
    )
