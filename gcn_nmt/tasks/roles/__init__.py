"""Semantic role labeling."""

from gcn_nmt.tasks.spec import TaskSpec

SPEC = TaskSpec(
    name="semantic_role_labeling",
    command_name="roles",
    config="gcn_nmt.tasks.roles.config:RoleModelConfig",
    example_encoder="gcn_nmt.tasks.roles.encoding:RoleEncoder",
    model="gcn_nmt.tasks.roles.model:RoleModel",
    metric="gcn_nmt.tasks.roles.metric:RoleMetric",
    presets="gcn_nmt.tasks.roles.presets:ARCHITECTURE_PRESETS",
    default_architecture="gcn_srl",
    preparer="preprocess.roles:prepare_roles",
    evaluator="gcn_nmt.scoring.evaluation:evaluate_roles",
    pipeline="gcn_nmt.pipelines.roles:RolePipeline",
)
