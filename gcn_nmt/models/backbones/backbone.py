"""Embeddings, and the network that `--base-encoder` selects above them.

Shapes: B sentences, T tokens, N nodes, D embedding size.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.layers.dropout import IdDropout
from gcn_nmt.layers.recurrent import GRU, LSTM
from gcn_nmt.models.backbones.bert import Bert
from gcn_nmt.models.backbones.birnn import BiRNN
from gcn_nmt.models.backbones.bow import BagOfWords
from gcn_nmt.models.backbones.cnn import CNN
from gcn_nmt.models.backbones.context import BackboneContext
from gcn_nmt.models.backbones.hugging_face import HuggingFaceEncoder
from gcn_nmt.models.backbones.seq2seq import Seq2SeqArchitecture, Seq2SeqEncoder
from gcn_nmt.models.backbones.transformer import Transformer
from gcn_nmt.models.config import EncoderConfig, WordEncoderConfig
from gcn_nmt.runtime.precision import get_compute_dtype
from gcn_nmt.tokenizers.base import FairseqTokenizer, Tokenizer


class Backbone(nn.Module):
    """Maps token ids to states. It knows nothing of graphs.

    Args:
        config: The sizes, and the network.
        tokenizer: Its vocabulary is embedded.
        tag_sizes: The number of labels of each tag to embed.
    """

    vectors: Tensor | None
    """Frozen word vectors. `embedding` then holds corrections for the most frequent words."""

    def __init__(
        self, config: EncoderConfig, tokenizer: Tokenizer, tag_sizes: Mapping[str, int]
    ) -> None:
        super().__init__()
        embed_dim = config.encoder_embed_dim
        vocab_size = len(tokenizer)
        self.pad_id = tokenizer.pad_id
        word_dropout = config.word_dropout if isinstance(config, WordEncoderConfig) else 0.0
        self.word_dropout = IdDropout(word_dropout, tokenizer.unk_id)
        if isinstance(config, WordEncoderConfig) and config.static_vectors:
            self.register_buffer("vectors", torch.zeros(vocab_size, embed_dim, dtype=torch.float16))
            tuned_count = min(vocab_size, FairseqTokenizer.special_count + config.tuned_words)
            corrections = torch.zeros(tuned_count, embed_dim)
            self.embedding = nn.Embedding(tuned_count, embed_dim, _weight=corrections)
        else:
            self.vectors = None
            self.embedding = build_embedding(vocab_size, embed_dim)
        self.tag_embeddings = nn.ParameterDict(
            {name: torch.zeros(size, embed_dim) for name, size in tag_sizes.items()}
        )
        self.base = _build_base_encoder(config)
        self.embedding_scale = _get_embedding_scale(self.base, embed_dim)
        if config.freeze_backbone:
            self.embedding.requires_grad_(False)
            self.base.requires_grad_(False)
        self.ends_with_dropout = isinstance(self.base, BagOfWords)

    def embed_tags(self, tags: Mapping[str, Tensor]) -> list[Tensor]:
        """Return the embeddings [N, D] of each tag in `tag_sizes`, from its label ids [N]."""
        return [F.embedding(tags[name], table) for name, table in self.tag_embeddings.items()]

    def forward(
        self, token_ids: Tensor, context: BackboneContext, token_features: Tensor | None = None
    ) -> Tensor:
        """Map `token_ids` [B, T] to states. `token_features` [B, T, D] add to the embeddings."""
        embeddings = self._embed_tokens(self.word_dropout(token_ids))
        if token_features is not None:
            embeddings = embeddings + token_features
        states = (embeddings * self.embedding_scale).to(get_compute_dtype(embeddings))
        if context.input_hook:
            states = context.input_hook(states)
        return self.base(states, context)

    def _embed_tokens(self, token_ids: Tensor) -> Tensor:
        if self.vectors is None:
            return self.embedding(token_ids)
        is_rare = token_ids >= self.embedding.num_embeddings
        corrections = self.embedding(token_ids.masked_fill(is_rare, self.pad_id))
        return corrections + F.embedding(token_ids, self.vectors)


def build_embedding(vocab_size: int, embed_dim: int) -> nn.Embedding:
    """Return embeddings of about unit norm, which can also serve as an output layer."""
    weight = torch.randn(vocab_size, embed_dim) * embed_dim**-0.5
    return nn.Embedding(vocab_size, embed_dim, _weight=weight)


def _get_embedding_scale(base: nn.Module, embed_dim: int) -> float:
    if isinstance(base, Seq2SeqEncoder):
        return base.embedding_scale
    return 1.0 if isinstance(base, Bert | HuggingFaceEncoder) else embed_dim**0.5


def _build_base_encoder(config: EncoderConfig) -> nn.Module:
    if config.transformers_config:
        return HuggingFaceEncoder(config.transformers_config)
    if config.seq2seq_architecture:
        architecture = Seq2SeqArchitecture.parse(config.seq2seq_architecture)
        return Seq2SeqEncoder(architecture, config.dropout)
    embed_dim = config.encoder_embed_dim
    hidden_size = config.encoder_hidden_size
    num_layers = config.encoder_layers
    match config.base_encoder:
        case "none" | "bow":
            return BagOfWords(config.dropout, with_positions=config.base_encoder == "bow")
        case "cnn":
            kernel_size = config.encoder_kernel_size
            return CNN(embed_dim, hidden_size, num_layers, kernel_size, config.dropout)
        case "birnn":
            cell = LSTM if config.rnn_cell == "lstm" else GRU
            return BiRNN(embed_dim, hidden_size, num_layers, config.dropout, cell)
        case "transformer":
            layout = Bert if config.transformer_layout == "bert" else Transformer
            num_heads = config.encoder_attention_heads
            ffn_size = config.encoder_ffn_embed_dim
            return layout(hidden_size, num_layers, num_heads, ffn_size, config.dropout)
