"""A fifth task, as another distribution would provide it: sentence classification."""

from gcn_nmt.tasks.spec import TRAINING_DEFAULTS, TaskSpec

SPEC = TaskSpec(
    name="toy_classification",
    command_name="toy",
    config="gcn_nmt.models.config:WordEncoderConfig",
    example_encoder="toy_task.classifier:ToyEncoder",
    model="toy_task.classifier:ToyModel",
    metric="toy_task.classifier:Accuracy",
    presets="toy_task:PRESETS",
    default_architecture="gcn_toy",
    preparer="toy_task.classifier:prepare_data",
    evaluator="toy_task.classifier:evaluate_files",
)
PRESETS = {
    "gcn_toy": {
        **TRAINING_DEFAULTS,
        "base_encoder": "none",
        "encoder_embed_dim": 16,
        "graph_layers": "syn",
        "graph_residual": "none",
        "dropout": 0.0,
        "edge_dropout": 0.0,
        "lr": [0.03],
        "warmup_updates": 5,
        "batch_size": 20,
        "best_checkpoint_metric": "score",
        "max_epoch": 6,
    }
}
