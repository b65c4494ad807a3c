"""The options of a relation extraction model."""

from dataclasses import dataclass

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import SYNTAX
from gcn_nmt.models.config import WordEncoderConfig, format_flag, option


@dataclass(frozen=True)
class RelationModelConfig(WordEncoderConfig):
    """The encoder, the marking of entities, and the classifier."""

    prune: int = option(
        -1, "keep words within this distance of the entities' path; -1 keeps all", minimum=-1
    )
    entity_tags: bool = option(True, "embed the number of each word's entity")
    entity_markers: bool = option(False, "insert a marker before and after each entity")
    entity_masks: bool = option(False, "replace each entity's words by its number and type")
    pool_entities: bool = option(True, "include the entities' words in the sentence vector")
    pooling_penalty: float = option(0.002, "weight of that vector's squared norm in the loss")
    classifier_layers: int = option(1, "feed-forward layers before the output layer", minimum=0)
    train_share: float = option(1.0, "fraction of the training examples to use")
    shared_encoding: bool = option(False, "encode a sentence once for all its pairs of entities")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prune >= 0 and self.graph_control != "none":
            raise InputError(
                f"--prune {self.prune} would reveal the true tree to --graph-control "
                f"{self.graph_control}; specify --prune -1"
            )
        if self.shared_encoding:
            self._reject_pair_options()

    def _reject_pair_options(self) -> None:
        """Raise `InputError` if an option makes the encoder's input depend on the pair."""
        names = ("entity_tags", "entity_markers", "entity_masks")
        flags = [format_flag(name) for name in names if getattr(self, name)]
        if self.prune >= 0:
            flags.append("--prune")
        if flags:
            raise InputError(
                f"{flags[0]} needs one encoding for each pair, and --shared-encoding has one for "
                "each sentence; disable one of them, or specify another --arch"
            )

    @property
    def graphs(self) -> list[str]:
        pruning_graphs = [SYNTAX] if self.prune >= 0 else []
        return sorted({*super().graphs, *pruning_graphs})
