"""The fairseq task of every `TaskSpec` whose data is JSON Lines records."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

import torch
from fairseq.data import Dictionary
from fairseq.scoring import BaseScorer

from fairseq_plugins.dataset import RecordDataset, Sample
from fairseq_plugins.finetuning import BaseModel
from fairseq_plugins.model import GraphModel
from fairseq_plugins.search import FairseqHypothesis, to_fairseq_hypothesis
from fairseq_plugins.task import GraphTask, TaskConfig
from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.models.backbones.pretrained import PretrainedWeights
from gcn_nmt.models.backbones.vocabulary import build_vocabulary
from gcn_nmt.models.generation import Hypothesis
from gcn_nmt.tasks.metric import Counts
from gcn_nmt.tasks.records import Prediction, RecordEncoder


@dataclass
class RecordTaskConfig(TaskConfig):
    """The data, and the source of the initial embeddings."""

    data: str = field(default="", metadata={"help": "a directory from gcn-nmt prepare"})
    vectors: str = field(default="", metadata={"help": "a GloVe or word2vec text file"})
    pretrained: str = field(
        default="", metadata={"help": "a Hugging Face model, or its directory, as the backbone"}
    )


class RecordTask(GraphTask):
    """The vocabulary belongs to the model, so a checkpoint can score any directory of its task."""

    directory: DatasetDirectory
    source_dictionary = None

    def __init__(self, cfg: RecordTaskConfig, **_: Any) -> None:
        super().__init__(cfg)
        self.directory = DatasetDirectory.open(Path(cfg.data), self.spec.name)
        self.generation_counts = Counter[str]()
        self._encoder_class = self.spec.load_example_encoder_class()
        self._records: dict[str, list[Any]] = {}
        self._models: list[GraphModel] = []
        self._new_schema = self.directory.schema
        self._answers = _AnswerDictionary()

    @property
    def schema(self) -> Schema:
        return self.loaded_metadata.schema if self.loaded_metadata else self._new_schema

    @property
    def target_dictionary(self) -> Dictionary:
        return self._answers

    @cached_property
    def example_encoder(self) -> RecordEncoder[Any]:
        """The encoder of the first model that was built. An ensemble's models must agree in it."""
        return self._encoder_class(self.model_config, self.schema)

    def check_loaded_schema(self, schema: Schema) -> None:
        if schema.task != self.spec.name:
            raise InputError(
                f"the checkpoint is for --task {schema.task}; specify that task, and its data"
            )
        mismatch = self.loaded_metadata and schema.find_mismatch(self.loaded_metadata.schema)
        if mismatch:
            raise InputError(
                f"the checkpoints differ in their {mismatch}; specify models of one data directory"
            )

    def load_initial_weights(self, options: Mapping[str, Any]) -> PretrainedWeights:
        """Build the vocabulary of a new model, and read its pretrained weights."""
        # Only the sizes, which pretrained weights replace, could make these options invalid.
        provisional_config = SimpleNamespace(**{**vars(self.spec.load_config_class()()), **options})
        get_sentence = self._encoder_class.get_sentence
        training_records = self._encoder_class.select_training_records(
            self._read_records("train"), provisional_config
        )
        training_words = []
        for record in training_records:
            training_words.extend(get_sentence(record).words)
        all_words = set()
        if self.cfg.vectors:
            for split in self.directory.splits:
                for record in self._read_records(split):
                    all_words.update(get_sentence(record).words)
        self._new_schema, weights = build_vocabulary(
            self.directory.schema,
            self._encoder_class.list_special_words(training_records),
            training_words,
            all_words,
            self.cfg.vectors,
            self.cfg.pretrained,
        )
        return weights

    def adopt_base_schema(self, base_model: BaseModel) -> None:
        if self.cfg.vectors and not base_model.metadata.options.get("static_vectors"):
            raise _build_embedding_error("--vectors")
        if self.cfg.pretrained and not base_model.metadata.schema.has_pretrained_tokenizer:
            raise _build_embedding_error("--pretrained")
        records = self._read_records("train")
        words = self._encoder_class.list_special_words(records)
        for record in records:
            words.extend(self._encoder_class.get_sentence(record).words)
        self._new_schema = base_model.extend_schema(self.directory.schema, words)

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> GraphModel:
        model = super().build_model(cfg, from_checkpoint)
        if not isinstance(model, GraphModel):
            architectures = ", ".join(self.spec.load_presets())
            raise InputError(f"--task {self.spec.name} needs --arch to be one of: {architectures}")
        missing = set(model.network.requires) - self.directory.schema.labels.keys()
        if missing:
            raise InputError(
                f"the model reads {min(missing)!r}, which {self.directory.path} lacks; "
                "prepare the data with it"
            )
        self.example_encoder.require_same_encoding(model.config)
        self._models.append(model)
        return model

    def load_dataset(self, split: str, **_: Any) -> None:
        """Read `split`. It is encoded on first use, when the model's vocabulary is known."""
        self._read_records(split)

    def dataset(self, split: str) -> RecordDataset:
        if split not in self.datasets:
            self.datasets[split] = self._encode_split(split)
        return self.datasets[split]

    def build_generator(self, models: Any, args: Any, **_: Any) -> Any:
        RecordScorer.task = self  # fairseq builds the scorer next, and passes it no task
        return SimpleNamespace(eos=self._answers.eos(), nbest=args.nbest)

    def inference_step(
        self, generator: Any, models: Any, sample: Sample, **_: Any
    ) -> list[list[FairseqHypothesis]]:
        """Return each candidate answer as a hypothesis of one symbol."""
        networks = [model.network for model in models]
        with torch.no_grad(), self.autocast(models[0]):
            _outputs, predictions = _predict_answers(networks, sample)
        if generator.nbest > 1 and max(map(len, predictions)) == 1:
            raise InputError(
                f"--nbest is {generator.nbest}, and --task {self.spec.name} predicts one answer "
                "for each example; remove it"
            )
        if sample["target"] is not None:
            self.generation_counts.update(self._count_statistics(sample, predictions))
        return [list(map(self._to_hypothesis, candidates)) for candidates in predictions]

    def evaluate_batch(self, network: Any, sample: Sample) -> tuple[Any, Counts]:
        if sample["target"] is None and not sample["is_training"]:
            raise InputError("the split has no labels; fairseq-generate prints its predictions")
        if sample["target"] is None:
            return network(sample["net_input"]["batch"]), {}
        [outputs], predictions = _predict_answers([network], sample)
        return outputs, self._count_statistics(sample, predictions)

    def _read_records(self, split: str) -> list[Any]:
        if split not in self._records:
            path = Path(f"{self.directory.get_split_prefix(split)}.jsonl")
            self._records[split] = self._encoder_class.read_records(path)
        return self._records[split]

    def _encode_split(self, split: str) -> RecordDataset:
        encoder = self.example_encoder
        records = self._read_records(split)
        is_training = split == "train" and not self.from_checkpoint
        if self.from_checkpoint:  # the directory may have another annotator than the model's
            coverage = self.build_label_coverage(self._models)
            source = f"the {split} split of {self.directory.path}"
            coverage.check_sentences(map(encoder.get_sentence, records), source)
        if is_training:
            records = encoder.select_training_records(records, encoder.config)
        items = encoder.encode_records(records, is_training)
        references = [item.reference for item in items]
        symbols = None
        if None not in references:
            symbols = [self._encode_answer(reference) for reference in references]
        return RecordDataset(encoder, items, symbols, is_training)

    def _count_statistics(
        self, sample: Sample, predictions: Sequence[Sequence[Prediction]]
    ) -> Counts:
        references = [item.reference for item in sample["items"]]
        return self.metric.count(references, [candidates[0].answer for candidates in predictions])

    def _encode_answer(self, answer: Any) -> int:
        return self._answers.encode_text(self.metric.format_answer(answer))

    def _to_hypothesis(self, prediction: Prediction) -> FairseqHypothesis:
        score = prediction.log_probability
        symbol = self._encode_answer(prediction.answer)
        return to_fairseq_hypothesis(Hypothesis([symbol], [score], score))


class RecordScorer(BaseScorer):
    """Reports the counts that `task` accumulated from the answers, and ignores their text."""

    task: ClassVar[RecordTask]

    def add_string(self, ref: str, pred: str) -> None:
        pass

    def score(self) -> float:
        metric = self.task.metric
        return metric.compute_scores(self.task.generation_counts)[metric.primary_score]

    def result_string(self) -> str:
        return self.task.metric.format_scores(self.task.generation_counts)


class _AnswerDictionary(Dictionary):
    """`fairseq-generate` prints only symbols of a dictionary, so each answer's text becomes one."""

    def encode_text(self, text: str) -> int:
        """Return the symbol of `text`. It is never a special symbol, even for "<unk>"."""
        if self.indices.get(text, 0) < self.nspecial:
            self.add_symbol(text, overwrite=True)
        return self.indices[text]


def _predict_answers(
    networks: Sequence[Any], sample: Sample
) -> tuple[list[Any], list[list[Prediction]]]:
    """Return the outputs of each of `networks` on `sample`, and the ensemble's predictions."""
    batch = sample["net_input"]["batch"]
    outputs = [network(batch) for network in networks]
    contexts = [item.context for item in sample["items"]]
    return outputs, networks[0].decode_predictions(outputs, batch, contexts)


def _build_embedding_error(flag: str) -> InputError:
    return InputError(
        f"--finetune-from-model was trained without {flag}, and fine-tuning keeps its embeddings; "
        "remove one of the two flags"
    )
