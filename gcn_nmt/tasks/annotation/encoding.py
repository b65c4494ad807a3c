"""The annotator's examples and batches."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gcn_nmt.data.collation import Batch, collate_arcs
from gcn_nmt.data.examples import Example
from gcn_nmt.data.labels import IGNORE_INDEX, NO_ROLE
from gcn_nmt.graphs.sentence import FRAME, ROLES, ROOT, SYNTAX, Sentence
from gcn_nmt.models.head import ExampleEncoder
from gcn_nmt.tokenizers.base import IntArray

SHAPES = ("lower", "title", "upper", "mixed", "uncased")
"""The labels of the tag `shape`: a word's capitalization, which an uncased encoder lacks."""
FIXED_PREDICATES = "<fixed predicates>"
"""A tag that is 1 or 0 where the input says if a word is a predicate, and else `IGNORE_INDEX`."""


class AnnotationEncoder(ExampleEncoder):
    """Its examples depend on the schema alone."""

    def encode_example(self, sentence: Sentence) -> Example:
        """Encode `sentence` for inference. If it has frames, they fix its predicates."""
        fixed_predicates = np.full(len(sentence.words), IGNORE_INDEX)
        if FRAME in sentence.tags:
            fixed_predicates[:] = list(map(bool, sentence.tags[FRAME]))
        tags = {"shape": encode_shapes(sentence.words), FIXED_PREDICATES: fixed_predicates}
        return Example(self.schema.tokenizer.encode_words(sentence.words), {}, tags)

    def collate(self, examples: Sequence[Example]) -> Batch:
        """Join `examples`. If they have gold graphs, add the parser's and the roles' targets."""
        batch = super().collate(examples)
        if SYNTAX in examples[0].arcs:
            is_predicate = batch["tags"]["predicate"] == self.schema.labels["predicate"]["yes"]
            predicates, arguments = list_role_candidates(batch, is_predicate)
            batch["targets"] = {
                "tree": _collate_trees(examples, batch),
                "predicates": predicates,
                "arguments": arguments,
                "roles": _look_up_roles(batch, predicates, arguments),
            }
        return batch


def encode_shapes(words: Sequence[str]) -> IntArray:
    """Return the label id of each word's shape."""
    return np.array([SHAPES.index(_classify_shape(word)) + 1 for word in words], dtype=np.int64)


def list_role_candidates(batch: Batch, is_predicate: Tensor) -> tuple[Tensor, Tensor]:
    """Pair each word in `is_predicate` [N] with every word of its sentence; return both nodes."""
    candidate_mask = batch["node_mask"][batch["node_batch_index"]] & is_predicate[:, None]
    predicates, argument_positions = candidate_mask.nonzero().unbind(1)
    return predicates, predicates - batch["node_positions"][predicates] + argument_positions


def _collate_trees(examples: Sequence[Example], batch: Batch) -> Tensor:
    """Return rows of head, dependent and label id, in which a root is its own head."""
    word_counts = batch["nodes_per_sentence"].numpy()
    trees = [example.arcs[SYNTAX] for example in examples]
    rows = collate_arcs(trees, word_counts.cumsum() - word_counts)
    rows[:, 0] = np.where(rows[:, 0] == ROOT, rows[:, 1], rows[:, 0])
    return torch.from_numpy(rows)


def _look_up_roles(batch: Batch, predicates: Tensor, arguments: Tensor) -> Tensor:
    """Return the gold role of each pair of `predicates` and `arguments`, or `NO_ROLE`."""
    positions = batch["node_positions"]
    gold_predicates, gold_arguments = batch["edge_index"][ROLES]
    roles = torch.full((len(positions), batch["node_mask"].shape[1]), NO_ROLE)
    roles[gold_predicates, positions[gold_arguments]] = batch["edge_type"][ROLES]
    return roles[predicates, positions[arguments]]


def _classify_shape(word: str) -> str:
    if word.islower():
        return "lower"
    if word.istitle():
        return "title"
    if word.isupper():
        return "upper"
    return "uncased" if word.lower() == word else "mixed"
