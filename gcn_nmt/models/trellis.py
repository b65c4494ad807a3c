"""The candidates of every step of a beam search, from which hypotheses are read at its end.

A candidate is a node that points to its parent. Recording a step copies no earlier tokens, and
reads nothing from the device.

Shapes: B active sentences, K hypotheses of each, C candidates of each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

NO_NODE = -1
"""The parent of the first step's candidates."""


class Hypothesis(NamedTuple):
    """A finished translation."""

    token_ids: list[int]
    """The last one is the end-of-sentence token."""
    log_probabilities: list[float]
    score: float


class Nodes(NamedTuple):
    """The candidates of one step, best first. Each field is [B, C]."""

    parents: Tensor
    token_ids: Tensor
    scores: Tensor  # cumulative log probabilities
    is_finished: Tensor


class Trellis:
    """The nodes of a search over `sentence_count` sentences."""

    def __init__(self, sentence_count: int) -> None:
        self._sentence_count = sentence_count
        self._steps: list[Nodes] = []
        self._row_sentences: list[int] = []
        self._row_lengths: list[int] = []

    def add_step(self, nodes: Nodes, active_sentences: Sequence[int]) -> Tensor:
        """Record `nodes`, whose rows belong to `active_sentences`, and return their ids [B, C]."""
        candidate_count = nodes.scores.shape[1]
        first_id = len(self._row_sentences) * candidate_count
        self._steps.append(nodes)
        self._row_sentences += active_sentences
        self._row_lengths += [len(self._steps)] * len(active_sentences)
        end_id = len(self._row_sentences) * candidate_count
        return torch.arange(first_id, end_id, device=nodes.scores.device).view_as(nodes.scores)

    def read_hypotheses(self, max_count: int, lenpen: float) -> list[list[Hypothesis]]:
        """Return the first `max_count` hypotheses that each sentence finished, best first."""
        fields = [torch.cat(field).cpu().numpy() for field in zip(*self._steps, strict=True)]
        rows = fields[-1].nonzero()[0].tolist()
        parents, token_ids, scores, is_finished = (field.ravel() for field in fields)
        # A path [finished nodes, steps + 1] ends in its last column, and starts with NO_NODE.
        columns = [is_finished.nonzero()[0]]
        for _ in self._steps:
            columns.append(np.where(columns[-1] == NO_NODE, NO_NODE, parents[columns[-1]]))
        paths = np.column_stack(columns[::-1])
        path_tokens = token_ids[paths]
        path_scores = np.diff(np.where(paths == NO_NODE, 0, scores[paths]))

        results: list[list[Hypothesis]] = [[] for _ in range(self._sentence_count)]
        for path_index, row in enumerate(rows):
            hypotheses = results[self._row_sentences[row]]
            if len(hypotheses) < max_count:
                length = self._row_lengths[row]
                tokens = path_tokens[path_index, -length:].tolist()
                log_probabilities = path_scores[path_index, -length:].tolist()
                score = sum(log_probabilities) / length**lenpen
                hypotheses.append(Hypothesis(tokens, log_probabilities, score))
        for hypotheses in results:
            hypotheses.sort(key=lambda hypothesis: -hypothesis.score)
        return results
