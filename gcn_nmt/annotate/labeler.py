"""The role labeler that `--task semantic_role_labeling` trains, or an ensemble of them."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path

import torch

from gcn_nmt.annotate.chunking import map_flattened
from gcn_nmt.annotate.component import Component, compute_sha256
from gcn_nmt.annotate.config import CHECKPOINT
from gcn_nmt.checkpoints.checkpoint import Checkpoint
from gcn_nmt.data.collation import Batch
from gcn_nmt.data.inference import run_batched
from gcn_nmt.graphs.sentence import FRAME, ROLES, Sentence
from gcn_nmt.runtime.precision import Precision
from gcn_nmt.tasks.roles.encoding import PredicateWindow
from gcn_nmt.tasks.roles.model import RoleOutput, decode_predicates


class RoleLabeler(Component):
    """Detects the predicates of a sentence, and then encodes it once for each predicate."""

    assigns = frozenset({ROLES, FRAME})

    def __init__(
        self,
        paths: Sequence[Path],
        checkpoints: Sequence[Checkpoint],
        device: torch.device,
        precision: Precision,
    ) -> None:
        """Build the models of `checkpoints`, which were read from `paths`, on `device`."""
        self._paths = paths
        self._precision = precision
        self.device = device
        self.models = [checkpoint.build_model(device) for checkpoint in checkpoints]
        self.encoder = checkpoints[0].metadata.build_example_encoder()
        self.requires = frozenset(chain.from_iterable(model.requires for model in self.models))

    def compute_fingerprint(self) -> dict[str, str]:
        return {"kind": CHECKPOINT, "sha256": compute_sha256(self._paths)}

    def annotate(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        predicates = self._find_predicates(sentences)
        windows = list(map(self.encoder.encode_predicate_windows, sentences, predicates))
        predictions = self._predict(self.models[0].decode_predictions, windows)
        labeled_sentences = []
        for sentence, sentence_predictions in zip(sentences, predictions, strict=True):
            frames = [prediction.answer.frame for [prediction] in sentence_predictions]
            labeled_sentences.append(Sentence(sentence.words).with_frames(frames))
        return labeled_sentences

    def _find_predicates(self, sentences: Sequence[Sentence]) -> list[Sequence[int]]:
        """Return each sentence's predicate indices: those in its frame tag, or detected ones."""
        windows: list[list[PredicateWindow]] = [
            [] if FRAME in sentence.tags else self.encoder.encode_detection_windows(sentence)
            for sentence in sentences
        ]
        detections = self._predict(decode_predicates, windows)
        predicates: list[Sequence[int]] = []
        for sentence, predicates_by_window in zip(sentences, detections, strict=True):
            if FRAME in sentence.tags:
                predicates.append(sentence.predicates)
            else:
                predicates.append(list(chain.from_iterable(predicates_by_window)))
        return predicates

    def _predict[Result](
        self,
        decode: Callable[
            [Sequence[RoleOutput], Batch, Sequence[PredicateWindow]], Iterable[Result]
        ],
        windows_by_sentence: Sequence[Sequence[PredicateWindow]],
    ) -> list[list[Result]]:
        """Run the models on every window, and return the result of `decode` for each."""

        def predict_windows(windows: list[PredicateWindow]) -> list[Result]:
            def predict_batch(batch: Batch, indices: list[int]) -> Iterable[Result]:
                outputs = [model(batch) for model in self.models]
                return decode(outputs, batch, [windows[index] for index in indices])

            examples = [window.example for window in windows]
            collate = self.encoder.collate
            return run_batched(predict_batch, examples, collate, self.device, self._precision)

        return map_flattened(predict_windows, windows_by_sentence)
