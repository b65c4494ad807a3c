"""Relation extraction between entities."""

from gcn_nmt.tasks.spec import TaskSpec

SPEC = TaskSpec(
    name="relation_extraction",
    command_name="relations",
    config="gcn_nmt.tasks.relations.config:RelationModelConfig",
    example_encoder="gcn_nmt.tasks.relations.encoding:RelationEncoder",
    model="gcn_nmt.tasks.relations.pair_model:build_relation_model",
    metric="gcn_nmt.tasks.relations.metric:RelationTaskMetric",
    presets="gcn_nmt.tasks.relations.presets:ARCHITECTURE_PRESETS",
    default_architecture="c_aggcn",
    preparer="preprocess.relations.prepare:prepare_relations",
    evaluator="gcn_nmt.scoring.relation_triples:evaluate_relation_files",
    pipeline="gcn_nmt.pipelines.extractor:RelationExtractor",
)
