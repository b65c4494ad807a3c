"""The options of a role labeler."""

from dataclasses import dataclass

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import ROLES
from gcn_nmt.models.config import WordEncoderConfig, option


@dataclass(frozen=True)
class RoleModelConfig(WordEncoderConfig):
    """The encoder and the role classifier."""

    role_embed_dim: int = option(128, "size of the classifier's lemma and role embeddings")
    lemma_dropout: float = option(0.15, "fraction of predicate lemmas that training makes unknown")

    def __post_init__(self) -> None:
        super().__post_init__()
        if ROLES in self.graphs:
            raise InputError(
                f"a role labeler predicts {ROLES}, and must not read it; remove it from "
                "--graph-layers, --graph-attention-bias and --source-factors"
            )
