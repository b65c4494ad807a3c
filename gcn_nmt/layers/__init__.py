"""Neural network layers.

The graph layers are public, and are called as those of PyTorch Geometric are:

    layer(node_states, edge_index, edge_type, batch)

`node_states` is [N, D]. `edge_index` is [2, E], with the heads in row 0 and the dependents in row
1, and lists each edge once. `edge_type` [E] holds label ids. `batch` [N] is the sorted index of
each node's sentence, or None for one sentence.
"""

from gcn_nmt.layers.aggcn import AGGCN, PlainGCN
from gcn_nmt.layers.gcn import GatedGCN
from gcn_nmt.layers.graph_stack import GraphStack
from gcn_nmt.layers.relational_gcn import GatedRelationalGCN

__all__ = ["AGGCN", "GatedGCN", "GatedRelationalGCN", "GraphStack", "PlainGCN"]
