"""The accuracy of answers."""

from collections.abc import Sequence

from gcn_nmt.scoring.answers import compute_accuracy, normalize_answer
from gcn_nmt.tasks.metric import Counts, Metric


class AccuracyMetric(Metric):
    """The percentage of questions whose best candidate is the answer."""

    def count(self, references: Sequence[str], answers: Sequence[str]) -> Counts:
        pairs = zip(map(normalize_answer, references), map(normalize_answer, answers), strict=True)
        correct_count = sum(reference == answer for reference, answer in pairs)
        return {"correct": correct_count, "questions": len(references)}

    def compute_scores(self, counts: Counts) -> dict[str, float]:
        return {"score": compute_accuracy([counts["correct"], counts["questions"]])}

    def format_answer(self, answer: str) -> str:
        return normalize_answer(answer)

    def format_scores(self, counts: Counts) -> str:
        return f"accuracy {self.compute_scores(counts)['score']:.2f}"
