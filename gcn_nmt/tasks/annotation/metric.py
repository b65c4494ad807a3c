"""The validation metric of the annotator."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.labels import IGNORE_INDEX
from gcn_nmt.graphs.sentence import ROLES, ROOT, SYNTAX
from gcn_nmt.scoring.matches import PRFCounts
from gcn_nmt.tasks.metric import Counts, Metric, flatten_prf_counts, select_prf_counts

type BatchArcs = Mapping[str, Tensor]
"""For each graph, rows of head, dependent and label id."""


class AnnotationMetric(Metric):
    """`las` with subtypes, `role_f1`, and their mean as `score`.

    A reference is a whole batch, and an answer is the arcs that were predicted for it.
    """

    def count(self, references: Sequence[Batch], answers: Sequence[BatchArcs]) -> Counts:
        tree_counts = PRFCounts()
        role_counts = PRFCounts()
        for batch, predicted in zip(references, answers, strict=True):
            heads, dependents, label_ids = batch["targets"]["tree"].unbind(1)
            heads = heads.masked_fill(heads == dependents, ROOT)
            gold_tree = torch.column_stack([heads, dependents, label_ids])
            tree_counts = tree_counts.plus(_match_rows(gold_tree, predicted[SYNTAX][dependents]))

            gold_roles = torch.column_stack(
                [*batch["edge_index"][ROLES], batch["edge_type"][ROLES]]
            )
            is_annotated = batch["tags"]["predicate"][predicted[ROLES][:, 0]] != IGNORE_INDEX
            role_counts = role_counts.plus(_match_rows(gold_roles, predicted[ROLES][is_annotated]))
        return flatten_prf_counts(tree=tree_counts, roles=role_counts)

    def compute_scores(self, counts: Counts) -> dict[str, float]:
        las = select_prf_counts(counts, "tree").f1
        role_f1 = select_prf_counts(counts, "roles").f1
        return {"las": las, "role_f1": role_f1, "score": (las + role_f1) / 2}


def _match_rows(gold: Tensor, predicted: Tensor) -> PRFCounts:
    return PRFCounts.from_items(map(tuple, gold.tolist()), map(tuple, predicted.tolist()))
