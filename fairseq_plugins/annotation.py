"""`--task annotation`, whose data directory is binarized with its pretrained encoder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairseq_plugins.dataset import BinarizedDataset, Sample
from fairseq_plugins.task import GraphTask, TaskConfig
from gcn_nmt.data.directory import PRETRAINED_FILE_NAME, DatasetDirectory
from gcn_nmt.errors import InputError
from gcn_nmt.models.backbones.pretrained import PretrainedWeights
from gcn_nmt.tasks import annotation
from gcn_nmt.tasks.annotation.encoding import AnnotationEncoder
from gcn_nmt.tasks.metric import Counts


@dataclass
class AnnotationTaskConfig(TaskConfig):
    """The data."""

    data: str = field(default="", metadata={"help": "a directory from gcn-nmt prepare treebank"})


class AnnotationTask(GraphTask):
    """Trains and validates an annotator."""

    spec = annotation.SPEC
    directory: DatasetDirectory
    source_dictionary = None
    target_dictionary = None

    def __init__(self, cfg: AnnotationTaskConfig, **_: Any) -> None:
        super().__init__(cfg)
        self.directory = DatasetDirectory.open(Path(cfg.data), self.spec.name)

    def load_initial_weights(self, options: Mapping[str, Any]) -> PretrainedWeights:
        path = self.directory.path / PRETRAINED_FILE_NAME
        if not path.exists():
            raise InputError(
                f"{path.parent} was prepared with --reuse; specify --finetune-from-model"
            )
        return PretrainedWeights.read(path)

    def load_dataset(self, split: str, **_: Any) -> None:
        encoder = AnnotationEncoder(self.model_config, self.schema)
        self.datasets[split] = BinarizedDataset(encoder, self.directory, split)

    def build_generator(self, *_: Any, **__: Any) -> None:
        raise InputError("an annotator predicts through gcn-nmt annotate --parser CHECKPOINT")

    def evaluate_batch(self, network: Any, sample: Sample) -> tuple[Any, Counts]:
        batch = sample["net_input"]["batch"]
        features = network(batch)
        prediction = network.decode_predictions(features, batch)
        return features, self.metric.count([batch], [prediction.arcs])
