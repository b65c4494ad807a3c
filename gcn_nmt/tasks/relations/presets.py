"""The recipe of each relation extraction architecture."""

from gcn_nmt.tasks.spec import TRAINING_DEFAULTS, Preset

_C_AGGCN: Preset = {
    **TRAINING_DEFAULTS,
    "rnn_cell": "lstm",
    "encoder_embed_dim": 300,
    "encoder_hidden_size": 600,
    "encoder_layers": 1,
    "graph_layers": "aggcn",
    "graph_hidden_size": 300,
    "graph_residual": "none",
    "aggcn_heads": 3,
    "dropout": 0.5,
    "graph_dropout": 0.3,
    "tuned_words": 1000,
    "entity_markers": True,
    "word_dropout": 0.1,
    "label_smoothing": 0.1,
    "lr": [0.003],
    "warmup_updates": 200,
    "weight_decay": 0.3,
    "clip_norm": 5.0,
    "batch_size": 50,
    "max_tokens": 4000,
    "best_checkpoint_metric": "score",
    "average_window": 0.25,
    "patience": 6,
    "max_epoch": 12,
}

_AGGCN: Preset = {**_C_AGGCN, "base_encoder": "none"}

_C_GCN: Preset = {
    **_C_AGGCN,
    "encoder_hidden_size": 400,
    "graph_layers": "gcn,gcn",
    "graph_hidden_size": 200,
    "prune": 1,
    "classifier_layers": 2,
    "pooling_penalty": 0.003,
}

_GCN_PAIRS: Preset = {
    **_C_AGGCN,
    "shared_encoding": True,
    "entity_markers": False,
    "entity_tags": False,
    "encoder_hidden_size": 400,
    "graph_layers": "syn",
    "graph_residual": "scaled",
    "classifier_layers": 0,
    "dropout": 0.3,
    "label_smoothing": 0.0,
    "batch_size": 32,
}

ARCHITECTURE_PRESETS: dict[str, Preset] = {
    "c_aggcn": _C_AGGCN,
    "aggcn": _AGGCN,
    "aggcn_nary": {
        **_AGGCN,
        "aggcn_heads": 2,
        "aggcn_sublayers": "4",
        "graph_dropout": 0.1,
        "classifier_layers": 2,
        "tuned_words": 50_000,
        "entity_markers": False,
        "word_dropout": 0.04,
        "lr": [0.002],
        "weight_decay": 0.1,
        "average_window": 0.1,
        "max_epoch": 3,
    },
    "c_gcn": _C_GCN,
    "gcn_pairs": _GCN_PAIRS,
    "gcn_re": {**_C_GCN, "base_encoder": "none"},
}
