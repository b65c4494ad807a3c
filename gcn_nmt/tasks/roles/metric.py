"""The validation metric of role labeling, with gold predicates."""

from collections.abc import Sequence

from gcn_nmt.formats.frames import format_frame_line
from gcn_nmt.scoring.matches import PRFCounts
from gcn_nmt.scoring.roles import match_frames
from gcn_nmt.tasks.metric import Counts, Metric, flatten_prf_counts, select_prf_counts
from gcn_nmt.tasks.roles.encoding import SentenceFrame


class RoleMetric(Metric):
    """The labeled `precision`, `recall` and `f1` of CoNLL-2009, which include the senses, and
    `argument_f1` and `sense_accuracy`.
    """

    primary_score = "f1"

    def count(
        self, references: Sequence[SentenceFrame], answers: Sequence[SentenceFrame]
    ) -> Counts:
        senses = PRFCounts()
        arguments = PRFCounts()
        for reference, answer in zip(references, answers, strict=True):
            sense_counts, argument_counts = match_frames([reference.frame], [answer.frame])
            senses = senses.plus(sense_counts)
            arguments = arguments.plus(argument_counts)
        return flatten_prf_counts(senses=senses, arguments=arguments)

    def compute_scores(self, counts: Counts) -> dict[str, float]:
        senses = select_prf_counts(counts, "senses")
        arguments = select_prf_counts(counts, "arguments")
        labeled = senses.plus(arguments)
        return {
            "precision": labeled.precision,
            "recall": labeled.recall,
            "f1": labeled.f1,
            "argument_f1": arguments.f1,
            "sense_accuracy": senses.f1,
        }

    def format_answer(self, answer: SentenceFrame) -> str:
        return format_frame_line(*answer)
