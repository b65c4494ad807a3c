"""The options of a translation model."""

from dataclasses import dataclass
from typing import Literal

from gcn_nmt.errors import InputError
from gcn_nmt.models.config import EncoderConfig, option


@dataclass(frozen=True)
class TranslationModelConfig(EncoderConfig):
    """The encoder and the decoder."""

    decoder: Literal["gru", "transformer", "input-feeding", "pretrained"] = option(
        "gru", "blocks around a GRU or self-attention, the papers' decoder, or a pretrained model's"
    )
    decoder_layers: int = option(2, "decoder blocks, each of the size of the embeddings")
    decoder_attention_heads: int = option(4, "attention heads of a decoder block")
    decoder_ffn_embed_dim: int = option(512, "feed-forward size of a decoder block")
    decoder_hidden_size: int = option(512, "size of the input-feeding decoder's GRU")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decoder in ("gru", "transformer"):
            self.require_multiple("encoder_embed_dim", self.decoder_attention_heads)
        has_new_layers = self.graphs or self.factor_tags or self.local_attention_bias
        if self.freeze_backbone and self.decoder == "pretrained" and not has_new_layers:
            raise InputError("--freeze-backbone leaves nothing to train; specify --graph-layers")
        if self.decoder == "pretrained" and self.graph_hidden_size:
            raise InputError(
                f"--graph-hidden-size is {self.graph_hidden_size}; expected 0, since a pretrained "
                "decoder reads its own encoder's states"
            )
