"""The encoder under every head, its backbones, the decoders and beam search."""
