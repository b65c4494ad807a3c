"""Conversion of the weight names of formats 1 and 2. The order of the parameters is unchanged."""

import re
from collections.abc import Mapping

from torch import Tensor

_RENAMED_MODULES = {
    "base": "backbone.base",
    "embedding": "backbone.embedding",
    "tag_embeddings": "backbone.tag_embeddings",
    "vectors": "backbone.vectors",
    "graph_layers": "graph_stack.layers",
    "gains": "graph_stack.gains",
    "graph_norms": "graph_stack.norms",
}
_OLD_NAME = re.compile(rf"^((?:network\.)?encoder\.)({'|'.join(_RENAMED_MODULES)})\b")


def migrate_weight_names(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the `weights` of one of our models under their current names."""
    return {_OLD_NAME.sub(_rename_module, name): weight for name, weight in weights.items()}


def _rename_module(match: re.Match[str]) -> str:
    return match[1] + _RENAMED_MODULES[match[2]]
