"""The recipe of the annotator."""

from gcn_nmt.tasks.spec import TRAINING_DEFAULTS, Preset

ARCHITECTURE_PRESETS: dict[str, Preset] = {
    "annotator": {
        **TRAINING_DEFAULTS,
        "dropout": 0.1,
        "label_smoothing": 0.02,
        "lr": [3e-4],
        "warmup_updates": 600,
        "weight_decay": 0.01,
        "max_tokens": 1024,
        "best_checkpoint_metric": "score",
        "patience": 6,
        "max_epoch": 25,
    },
}
