"""The options of the annotator."""

from dataclasses import dataclass

from gcn_nmt.errors import InputError
from gcn_nmt.models.config import EncoderConfig, option


@dataclass(frozen=True)
class AnnotationModelConfig(EncoderConfig):
    """The encoder and the scorers."""

    scorer_dim: int = option(256, "size of the arc, label and role scorers")
    scorer_dropout: float = option(0.25, "dropout rate above the encoder")
    piece_dropout: float = option(0.08, "fraction of tokens that training replaces by [MASK]")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.graphs:
            raise InputError(
                f"an annotator predicts the graphs, and must not read {self.graphs[0]}; specify "
                "--graph-layers none, and no graph in --graph-attention-bias or --source-factors"
            )
