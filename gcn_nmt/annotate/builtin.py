"""The built-in annotator, or any other model that `--arch annotator` trained."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from pathlib import Path

import torch
from torch import Tensor

from gcn_nmt.annotate.component import Parser, compute_sha256
from gcn_nmt.annotate.config import BUILTIN_KIND, CHECKPOINT
from gcn_nmt.checkpoints.checkpoint import Checkpoint
from gcn_nmt.checkpoints.hub import locate_checkpoint
from gcn_nmt.data.collation import Batch
from gcn_nmt.data.inference import run_batched
from gcn_nmt.graphs.sentence import FRAME, ROLES, ROOT, Arc, Sentence
from gcn_nmt.runtime.precision import Precision, prefer_int8
from gcn_nmt.tasks.annotation.lemma_rules import apply_lemma_rule
from gcn_nmt.tasks.annotation.model import AnnotationPrediction

BUILTIN = locate_checkpoint(BUILTIN_KIND)


class JointModel(Parser):
    """Predicts tags, a tree and roles in one pass; no roles if its training data had none."""

    def __init__(
        self, path: Path, checkpoint: Checkpoint, device: torch.device, precision: Precision
    ) -> None:
        """Build the model of `checkpoint`, which was read from `path`, on `device`."""
        self._path = path
        self._device = device
        self._precision = prefer_int8(precision, device)
        self._schema = checkpoint.metadata.schema
        self._graph_names = [name for name, labels in self._schema.graphs.items() if labels]
        self._example_encoder = checkpoint.metadata.build_example_encoder()
        self._model = checkpoint.build_model(device)
        self.assigns = frozenset({"lemma", "upos", *self._graph_names})
        if ROLES in self.assigns:
            self.assigns |= {FRAME}

    def compute_fingerprint(self) -> dict[str, str]:
        kind = BUILTIN_KIND if self._path == BUILTIN else CHECKPOINT
        return {"kind": kind, "sha256": compute_sha256([self._path])}

    def count_tokens(self, word: str) -> int:
        return len(self._schema.tokenizer.encode_word(word))

    def parse(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        def predict(batch: Batch, indices: list[int]) -> Iterator[Sentence]:
            prediction = self._model.decode_predictions(self._model(batch), batch)
            return self._build_sentences(prediction, [sentences[index].words for index in indices])

        examples = [self._example_encoder.encode_example(sentence) for sentence in sentences]
        collate = self._example_encoder.collate
        return run_batched(predict, examples, collate, self._device, self._precision)

    def _build_sentences(
        self, prediction: AnnotationPrediction, words_by_sentence: Sequence[tuple[str, ...]]
    ) -> Iterator[Sentence]:
        """Convert the `prediction` for a batch, whose words are concatenated, to sentences."""
        batch_tags = self._decode_tags(prediction, list(chain.from_iterable(words_by_sentence)))
        spans = list(pairwise(accumulate(map(len, words_by_sentence), initial=0)))
        batch_graphs = {
            name: _decode_arcs(prediction.arcs[name], self._schema.graphs[name], spans)
            for name in self._graph_names
        }
        for index, (start, end) in enumerate(spans):
            graphs = {name: tuple(arcs[index]) for name, arcs in batch_graphs.items()}
            tags = {name: tuple(values[start:end]) for name, values in batch_tags.items()}
            yield Sentence(words_by_sentence[index], graphs, tags)

    def _decode_tags(
        self, prediction: AnnotationPrediction, words: Sequence[str]
    ) -> dict[str, list[str]]:
        """Return the values of each tag for all `words` of a batch. Label ids start at 1."""
        lemma_rules = self._schema.tags["lemma"]
        lemmas = []
        for word, rule_ids in zip(words, prediction.lemma_rules.tolist(), strict=True):
            candidate_rules = (lemma_rules[rule_id - 1] for rule_id in rule_ids)
            lemmas.append(apply_lemma_rule(word, candidate_rules))
        upos_labels = self._schema.tags["upos"]
        upos = [upos_labels[label_id - 1] for label_id in prediction.upos.tolist()]
        tags = {"lemma": lemmas, "upos": upos}
        if FRAME in self.assigns:
            predicate_mask = prediction.is_predicate.tolist()
            tags[FRAME] = [
                lemma if is_predicate else ""
                for lemma, is_predicate in zip(lemmas, predicate_mask, strict=True)
            ]
        return tags


def _decode_arcs(
    arc_rows: Tensor, labels: Sequence[str], spans: Sequence[tuple[int, int]]
) -> list[list[Arc]]:
    """Return the arcs of each sentence of a batch.

    Args:
        arc_rows: [E, 3]: the head's and the dependent's index in the batch, and the label id.
        labels: The label with each id, starting at id 1.
        spans: The half-open range of each sentence's words in the batch.
    """
    sentence_indices = []
    for sentence_index, (start, end) in enumerate(spans):
        sentence_indices += [sentence_index] * (end - start)
    arcs_by_sentence: list[list[Arc]] = [[] for _ in spans]
    for head, dependent, label_id in arc_rows.tolist():
        sentence_index = sentence_indices[dependent]
        start, _ = spans[sentence_index]
        local_head = ROOT if head == ROOT else head - start
        arc = Arc(local_head, dependent - start, labels[label_id - 1])
        arcs_by_sentence[sentence_index].append(arc)
    return arcs_by_sentence
