"""The recipe of each question answering architecture."""

from gcn_nmt.tasks.spec import TRAINING_DEFAULTS, Preset

_ENTITY_GCN: Preset = {
    **TRAINING_DEFAULTS,
    "rnn_cell": "lstm",
    "encoder_embed_dim": 300,
    "encoder_hidden_size": 256,
    "encoder_layers": 1,
    "graph_layers": "mentions,mentions,mentions",
    "graph_hidden_size": 512,
    "edge_normalization": "type",
    "dropout": 0.1,
    "graph_dropout": 0.0,
    "tuned_words": 1000,
    "lr": [0.0005],
    "warmup_updates": 200,
    "batch_size": 32,
    "max_tokens": 40_000,
    "best_checkpoint_metric": "score",
    "patience": 3,
    "max_epoch": 20,
}

ARCHITECTURE_PRESETS: dict[str, Preset] = {
    "entity_gcn": _ENTITY_GCN,
    "entity_gcn_small": {
        **_ENTITY_GCN,
        "encoder_embed_dim": 32,
        "encoder_hidden_size": 32,
        "graph_hidden_size": 64,
        "dropout": 0.0,
        "lr": [0.005],
        "max_epoch": 3,
    },
}
