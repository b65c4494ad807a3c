"""The recipe of each role labeling architecture."""

from gcn_nmt.tasks.spec import TRAINING_DEFAULTS, Preset

_SRL: Preset = {
    **TRAINING_DEFAULTS,
    "rnn_cell": "lstm",
    "encoder_embed_dim": 300,
    "encoder_hidden_size": 256,
    "encoder_layers": 2,
    "graph_layers": "syn",
    "graph_residual": "plain",
    "dropout": 0.2,
    "edge_dropout": 0.1,
    "word_dropout": 0.08,
    "tuned_words": 2000,
    "lr": [0.004],
    "warmup_updates": 300,
    "weight_decay": 0.05,
    "clip_norm": 5.0,
    "max_tokens": 1024,
    "best_checkpoint_metric": "f1",
    "patience": 3,
    "max_epoch": 8,
}

ARCHITECTURE_PRESETS: dict[str, Preset] = {
    "gcn_srl": _SRL,
    "gcn_srl_conll09": {  # Marcheggiani and Titov (2017)
        **_SRL,
        "encoder_hidden_size": 1024,
        "encoder_layers": 3,
        "graph_residual": "none",
        "dropout": 0.0,
        "edge_dropout": 0.2,
        "tuned_words": 50_000,
        "adam_betas": "(0.9, 0.999)",
        "average_window": 0.0,
        "lr_scheduler": "fixed",
        "lr": [0.001],
        "warmup_updates": 0,
        "weight_decay": 0.0,
        "batch_size": 100,
        "max_tokens": None,
        "patience": -1,
        "max_epoch": 15,
    },
}
