"""Sequence tagging: named entities and event triggers."""

from gcn_nmt.tasks.spec import TaskSpec

SPEC = TaskSpec(
    name="sequence_tagging",
    command_name="tags",
    config="gcn_nmt.tasks.tagging.config:TaggingModelConfig",
    example_encoder="gcn_nmt.tasks.tagging.encoding:TaggingEncoder",
    model="gcn_nmt.tasks.tagging.model:TaggingModel",
    metric="gcn_nmt.tasks.tagging.metric:TaggingMetric",
    presets="gcn_nmt.tasks.tagging.presets:ARCHITECTURE_PRESETS",
    default_architecture="gcn_tagger",
    preparer="preprocess.tags:prepare_tags",
    evaluator="gcn_nmt.scoring.tags:evaluate_tags",
    pipeline="gcn_nmt.pipelines.tagger:Tagger",
)
