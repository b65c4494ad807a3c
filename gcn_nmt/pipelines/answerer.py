"""Answers to questions over several documents."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast, overload

import torch

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.inference import run_batched
from gcn_nmt.errors import InputError
from gcn_nmt.formats.questions import read_questions
from gcn_nmt.graphs.mentions import find_mentions
from gcn_nmt.graphs.question import Question
from gcn_nmt.graphs.sentence import Arc, Sentence
from gcn_nmt.pipelines.base import Pipeline
from gcn_nmt.pipelines.inspection import Attention, Inspection
from gcn_nmt.tasks.qa import SPEC
from gcn_nmt.tasks.qa.config import EDGE_TYPES
from gcn_nmt.tasks.qa.encoding import CANDIDATE, QuestionBatch, QuestionEncoder, QuestionExample
from gcn_nmt.tasks.qa.model import EntityGCN
from gcn_nmt.tasks.records import Prediction

_BUFFER_SIZE = 128  # questions
_MAX_BATCH_TOKENS = 8192


class Answer(NamedTuple):
    """The result for one question."""

    id: str
    answer: str
    probabilities: dict[str, float]
    """The probability of every candidate, in descending order."""


class QuestionAnswerer(Pipeline[EntityGCN, QuestionEncoder]):
    """Selects the candidate that answers a query.

    >>> answerer = QuestionAnswerer.load("checkpoints/checkpoint_best.pt")
    >>> documents = ["Ada was born in London.", "London is in England.", "Lyon is in France."]
    >>> answerer(Question("country_of_birth ada", ["england", "france"], documents)).answer
    'england'
    """

    task = SPEC.name

    @overload
    def __call__(self, question: Question) -> Answer: ...
    @overload
    def __call__(self, question: Iterable[Question]) -> list[Answer]: ...
    def __call__(self, question: Question | Iterable[Question]) -> Answer | list[Answer]:
        """Return the result for one question, or a list of results for several."""
        if isinstance(question, Question):
            return next(self.answer([question]))
        return list(self.answer(question))

    def answer(self, questions: Iterable[Question]) -> Iterator[Answer]:
        """Yield one result for each of `questions`, in order, reading ahead to fill batches.

        If reading a question raises `InputError`, the results of all earlier ones come first.
        """
        buffer: list[Question] = []
        try:
            for question in questions:
                if not isinstance(question, Question):
                    raise TypeError(f"got a {type(question).__name__}; expected a Question")
                buffer.append(question)
                if len(buffer) == _BUFFER_SIZE:
                    yield from self._answer_buffer(buffer)
                    buffer = []
        except InputError:
            yield from self._answer_buffer(buffer)
            raise
        yield from self._answer_buffer(buffer)

    def read_records(
        self, path: Path, source_format: str | None = None, pretokenized: bool = False
    ) -> Iterator[Question]:
        """Return the questions in the file `path`."""
        if pretokenized or source_format not in (None, "jsonl"):
            raise InputError(
                "a question answering model reads JSON; remove --source-format and --pretokenized"
            )
        return read_questions(path)

    def inspect(self, question: Question) -> Inspection:
        """Return the answer, the mention graph, and the first model's weight of each mention.

        The words of the result are the mentions, each with the number of its document.
        """
        [answer] = self._answer_buffer([question])
        example = self._example_encoder.encode_example(question)
        documents, mentions, _ = find_mentions(question)
        words = tuple(
            f"{' '.join(documents[document][start:end])} [{document + 1}]"
            for document, start, end, *_ in mentions
        )
        batch = cast(QuestionBatch, self._build_batch(example))
        with torch.no_grad():
            scores = self._models[0].score_mentions(batch)
        weights = scores.masked_fill(batch["tags"][CANDIDATE] == 0, -torch.inf).softmax(0)
        attention = Attention("Mentions", [question.query], words, [weights.nan_to_num().tolist()])
        output = f"{question.query}: {answer.answer}"
        sentence = Sentence(words, _link_groups(example), text=question.query)
        return Inspection(
            sentence, output, attention=[attention], probabilities=answer.probabilities
        )

    def _answer_buffer(self, questions: Sequence[Question]) -> Iterator[Answer]:
        def rank_candidates(batch: Batch, indices: list[int]) -> list[list[Prediction]]:
            ensemble_outputs = [model(batch) for model in self._models]
            candidates = [questions[index].candidates for index in indices]
            return self._models[0].decode_predictions(ensemble_outputs, batch, candidates)

        encoder = self._example_encoder
        examples = list(map(encoder.encode_example, questions))
        rankings = run_batched(
            rank_candidates,
            examples,
            encoder.collate,
            self._device,
            self._precision,
            _MAX_BATCH_TOKENS,
        )
        for question, ranking in zip(questions, rankings, strict=True):
            probabilities: dict[str, float] = {}
            for candidate, score in ranking:
                probabilities[candidate] = probabilities.get(candidate, 0) + math.exp(score)
            yield Answer(question.id, ranking[0].answer, probabilities)


def _link_groups(example: QuestionExample) -> dict[str, tuple[Arc, ...]]:
    """Link each mention to the next of its document, string and cluster.

    The model connects all pairs in a group, which would be too many arcs to draw.
    """
    graphs = {}
    for edge_type, group_ids in zip(EDGE_TYPES, example.groups.tolist(), strict=False):
        previous_mentions: dict[int, int] = {}
        arcs = []
        for mention, group_id in enumerate(group_ids):
            if group_id >= 0 and group_id in previous_mentions:
                arcs.append(Arc(previous_mentions[group_id], mention, edge_type))
            previous_mentions[group_id] = mention
        graphs[edge_type] = tuple(arcs)
    return graphs
