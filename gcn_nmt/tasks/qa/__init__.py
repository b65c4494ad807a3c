"""Multiple-choice question answering over several documents."""

from gcn_nmt.tasks.spec import TaskSpec

SPEC = TaskSpec(
    name="question_answering",
    command_name="qa",
    config="gcn_nmt.tasks.qa.config:EntityGCNConfig",
    example_encoder="gcn_nmt.tasks.qa.encoding:QuestionEncoder",
    model="gcn_nmt.tasks.qa.model:EntityGCN",
    metric="gcn_nmt.tasks.qa.metric:AccuracyMetric",
    presets="gcn_nmt.tasks.qa.presets:ARCHITECTURE_PRESETS",
    default_architecture="entity_gcn",
    preparer="preprocess.questions:prepare_questions",
    evaluator="gcn_nmt.scoring.answers:evaluate_answers",
    pipeline="gcn_nmt.pipelines.answerer:QuestionAnswerer",
)
