"""The recipe of the sequence tagging architecture."""

from gcn_nmt.tasks.spec import TRAINING_DEFAULTS, Preset

ARCHITECTURE_PRESETS: dict[str, Preset] = {
    "gcn_tagger": {
        **TRAINING_DEFAULTS,
        "rnn_cell": "lstm",
        "encoder_embed_dim": 300,
        "encoder_hidden_size": 256,
        "encoder_layers": 1,
        "source_factors": "upos",
        "graph_layers": "syn",
        "graph_residual": "scaled",
        "dropout": 0.4,
        "edge_dropout": 0.1,
        "word_dropout": 0.05,
        "tuned_words": 1000,
        "lr": [0.003],
        "warmup_updates": 200,
        "weight_decay": 0.1,
        "clip_norm": 5.0,
        "max_tokens": 1024,
        "average_window": 0.25,
        "best_checkpoint_metric": "f1",
        "patience": 3,
        "max_epoch": 10,
    }
}
