"""The recipe of `--arch gcn_pretrained`."""

from gcn_nmt.data.schema import Schema
from gcn_nmt.tasks.spec import TRAINING_DEFAULTS, Preset
from gcn_nmt.tokenizers.seq2seq import find_model_type

PRETRAINED_PRESET: Preset = {
    **TRAINING_DEFAULTS,
    "decoder": "pretrained",
    "graph_layers": "syn,sem",
    "graph_gain": 0.0,
    "graph_norm": True,
    "dropout": 0.1,
    "edge_dropout": 0.1,
    "label_smoothing": 0.0,
    "lr": [5e-5],
    "warmup_updates": 40,
    "weight_decay": 0.0,
    "max_tokens": 1024,
    "best_checkpoint_metric": "bleu",
    "patience": 2,
    "max_epoch": 6,
}

# T5's weights are about ten times the size of the other families', and Adam's steps are absolute.
_T5_OVERRIDES: Preset = {"lr": [5e-4]}


def get_family_overrides(preset: Preset, schema: Schema) -> Preset:
    """Return the changes to `preset` for the pretrained translation model of `schema`, if any."""
    is_t5 = preset.get("decoder") == "pretrained" and find_model_type(schema.segmenter) == "t5"
    return _T5_OVERRIDES if is_t5 else {}
