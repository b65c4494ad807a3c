"""Machine translation."""

from gcn_nmt.tasks.spec import TaskSpec

SPEC = TaskSpec(
    name="translation",
    command_name="translation",
    config="gcn_nmt.models.decoders.config:TranslationModelConfig",
    example_encoder="gcn_nmt.tasks.translation.encoding:TranslationEncoder",
    model="gcn_nmt.tasks.translation.model:build_translation_model",
    metric="gcn_nmt.tasks.translation.metric:BleuMetric",
    presets="gcn_nmt.tasks.translation.presets:ARCHITECTURE_PRESETS",
    default_architecture="gcn_birnn",
    preparer="preprocess.translation.prepare:prepare_translation",
    evaluator="gcn_nmt.scoring.evaluation:evaluate_translations",
    pipeline="gcn_nmt.pipelines.translator:Translator",
)
