"""The validation metric of sequence tagging."""

from collections.abc import Sequence

from gcn_nmt.formats.tag_lines import format_tag_line
from gcn_nmt.graphs.tagged import TaggedSentence
from gcn_nmt.scoring.matches import PRFCounts
from gcn_nmt.tasks.metric import Counts, Metric, flatten_prf_counts, select_prf_counts


class TaggingMetric(Metric):
    """conlleval's `precision`, `recall` and `f1` of spans. A span of a new type is missed."""

    primary_score = "f1"

    def count(
        self, references: Sequence[TaggedSentence], answers: Sequence[TaggedSentence]
    ) -> Counts:
        counts = [
            PRFCounts.from_items(reference.spans, answer.spans)
            for reference, answer in zip(references, answers, strict=True)
        ]
        return flatten_prf_counts(spans=PRFCounts.sum_counts(counts))

    def compute_scores(self, counts: Counts) -> dict[str, float]:
        spans = select_prf_counts(counts, "spans")
        return {"precision": spans.precision, "recall": spans.recall, "f1": spans.f1}

    def format_answer(self, answer: TaggedSentence) -> str:
        return format_tag_line(answer)
