"""The recipe of each translation architecture."""

from gcn_nmt.tasks.spec import TRAINING_DEFAULTS, Preset
from gcn_nmt.tasks.translation.pretrained_preset import PRETRAINED_PRESET

_BIRNN: Preset = {
    **TRAINING_DEFAULTS,
    "graph_layers": "syn,syn,sem,sem",
    "graph_gain": 0.0,
    "label_smoothing": 0.1,
    "lr": [0.004],
    "warmup_updates": 400,
    "weight_decay": 0.3,
    "max_tokens": 2048,
    "best_checkpoint_metric": "bleu",
    "patience": 5,
    "max_epoch": 24,
}

_TRANSFORMER: Preset = {
    **_BIRNN,
    "base_encoder": "transformer",
    "transformer_layout": "pre-norm",
    "decoder": "transformer",
    "encoder_hidden_size": 256,
    "encoder_layers": 3,
    "decoder_layers": 3,
    "encoder_ffn_embed_dim": 512,
    "dropout": 0.2,
    "lr": [0.003],
    "warmup_updates": 600,
}

# Bastings et al. (2017), with the graph layers of Marcheggiani et al. (2018).
_PAPERS: Preset = {
    **TRAINING_DEFAULTS,
    "graph_layers": "syn,syn,sem,sem",
    "graph_residual": "plain",
    "encoder_hidden_size": 1024,
    "encoder_layers": 1,
    "decoder": "input-feeding",
    "dropout": 0.2,
    "adam_betas": "(0.9, 0.999)",
    "average_window": 0.0,
    "lr_scheduler": "fixed",
    "lr": [0.001],
    "weight_decay": 1e-8,
    "batch_size": 80,
    "best_checkpoint_metric": "bleu",
    "max_epoch": 45,
}

ARCHITECTURE_PRESETS: dict[str, Preset] = {
    "gcn_birnn": _BIRNN,
    "gcn_bow": {
        **_BIRNN,
        "base_encoder": "bow",
        "encoder_hidden_size": 256,
        # The graph layers are all the context that it has, so they start at full strength.
        "graph_gain": 1.0,
        "graph_norm": True,
        "edge_dropout": 0.0,
    },
    "gcn_cnn": {
        **_BIRNN,
        "base_encoder": "cnn",
        "encoder_hidden_size": 512,
        "encoder_layers": 1,
    },
    "gcn_transformer": _TRANSFORMER,
    "gcn_transformer_base": {
        **_TRANSFORMER,
        "encoder_embed_dim": 512,
        "encoder_hidden_size": 512,
        "encoder_layers": 6,
        "decoder_layers": 6,
        "encoder_attention_heads": 8,
        "decoder_attention_heads": 8,
        "encoder_ffn_embed_dim": 2048,
        "decoder_ffn_embed_dim": 2048,
        "dropout": 0.3,
        "lr": [0.001],
        "warmup_updates": 2000,
        "max_tokens": 4096,
        "max_epoch": 40,
    },
    "gcn_pretrained": PRETRAINED_PRESET,
    "gcn_birnn_news_commentary": _PAPERS,
    "gcn_birnn_wmt16": {
        **_PAPERS,
        "encoder_hidden_size": 1600,
        "dropout": 0.1,
        "edge_dropout": 0.1,
        "batch_size": 64,
        "max_epoch": 20,
    },
}
