"""Registration of every `TaskSpec` with fairseq: its task, model, architectures and scorer."""

from argparse import Namespace

from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model, register_model_architecture
from fairseq.scoring import register_scorer
from fairseq.tasks import register_task

from fairseq_plugins.annotation import AnnotationTask, AnnotationTaskConfig
from fairseq_plugins.compat.registry import replace_task
from fairseq_plugins.model import GraphModel
from fairseq_plugins.record_task import RecordScorer, RecordTask, RecordTaskConfig
from fairseq_plugins.translation import GraphTranslationConfig, GraphTranslationTask
from fairseq_plugins.translation_model import FairseqTranslationModel
from gcn_nmt.tasks.registry import list_tasks
from gcn_nmt.tasks.spec import TaskSpec


def register_tasks() -> None:
    """Register every task of the library's registry."""
    for spec in list_tasks():
        model_base: type = GraphModel
        if spec is GraphTranslationTask.spec:
            replace_task(spec.name, GraphTranslationConfig, GraphTranslationTask)
            model_base = FairseqTranslationModel
        elif spec is AnnotationTask.spec:
            register_task(spec.name, AnnotationTaskConfig)(AnnotationTask)
        else:
            register_task(spec.name, RecordTaskConfig)(_derive_class(RecordTask, spec))
            register_scorer(spec.command_name, FairseqDataclass)(_derive_class(RecordScorer, spec))
        model_name = f"gcn_{spec.name}"
        register_model(model_name)(_derive_class(model_base, spec))
        for architecture in spec.load_presets():
            register_model_architecture(model_name, architecture)(_keep_weights_in_fp32)


def _derive_class(base: type, spec: TaskSpec) -> type:
    """Return a subclass of `base` for `spec`. fairseq requires a class name of its own."""
    return type(f"{base.__name__}[{spec.name}]", (base,), {"spec": spec, "__module__": __name__})


def _keep_weights_in_fp32(args: Namespace) -> None:
    """Train `--fp16` as `--amp`: fairseq's fp16 optimizer would hide the weights from ours."""
    if getattr(args, "fp16", False):
        args.amp = True
        args.fp16 = False
        args.memory_efficient_fp16 = False
