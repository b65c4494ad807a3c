"""Tags, lemmas, a dependency tree and roles from one model."""

from gcn_nmt.tasks.spec import TaskSpec

SPEC = TaskSpec(
    name="annotation",
    command_name="treebank",
    config="gcn_nmt.tasks.annotation.config:AnnotationModelConfig",
    example_encoder="gcn_nmt.tasks.annotation.encoding:AnnotationEncoder",
    model="gcn_nmt.tasks.annotation.model:AnnotationModel",
    metric="gcn_nmt.tasks.annotation.metric:AnnotationMetric",
    presets="gcn_nmt.tasks.annotation.presets:ARCHITECTURE_PRESETS",
    default_architecture="annotator",
    preparer="preprocess.treebank:prepare_treebank",
)
