"""The interfaces of a task whose data directory has a JSON Lines file of records for each split.

Such a task needs no code in the fairseq plugin. Its vocabulary is built when training starts, so
one data directory serves random embeddings, static vectors and pretrained encoders.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.examples import Example
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.models.head import ExampleEncoder, HeadModel


@dataclass(frozen=True)
class LabeledExample:
    """An example with its gold answer."""

    example: Example
    reference: Any = None
    """What the task's metric compares a predicted answer with, or None if it is unknown."""
    context: Any = None
    """Whatever else `decode_predictions` needs."""


class Prediction(NamedTuple):
    """One candidate answer for an example."""

    answer: Any
    log_probability: float = 0.0


class RecordEncoder[Record](ExampleEncoder, ABC):
    """Reads the records of a split, and converts them to examples."""

    @staticmethod
    @abstractmethod
    def read_records(path: Path) -> list[Record]:
        """Return the records in the JSON Lines file at `path`."""

    @staticmethod
    @abstractmethod
    def get_sentence(record: Record) -> Sentence:
        """Return the sentence of `record`, whose words enter the vocabulary."""

    @staticmethod
    def select_training_records(records: list[Record], config: Any) -> list[Record]:
        """Return those of the training `records` that a model with `config` trains on."""
        return records

    @staticmethod
    def list_special_words(records: Sequence[Record]) -> list[str]:
        """Return the words that encoding inserts into `records`."""
        return []

    @abstractmethod
    def encode_records(self, records: Sequence[Record], training: bool) -> list[LabeledExample]:
        """Return the examples of a split. If `training`, they need no references."""


class RecordModel(HeadModel):
    """A model that predicts an answer for each example in one forward pass."""

    @abstractmethod
    def decode_predictions(
        self, ensemble_outputs: Sequence[Any], batch: Batch, contexts: Sequence[Any]
    ) -> list[list[Prediction]]:
        """Return the candidate answers of each example, best first.

        Args:
            ensemble_outputs: The result of calling each model of an ensemble on `batch`.
            batch: The examples.
            contexts: The `LabeledExample.context` of each example.
        """
