"""BLEU and chrF of a file of translations, computed by sacreBLEU."""

import logging
from pathlib import Path
from typing import NamedTuple
from unicodedata import is_normalized

from sacrebleu import BLEU, CHRF

from gcn_nmt.errors import InputError
from gcn_nmt.formats.detection import require_single_column
from gcn_nmt.formats.fairseq_output import read_system_output
from gcn_nmt.formats.preprocessing_markers import warn_about_markers
from gcn_nmt.formats.text import read_text

logger = logging.getLogger(__name__)

_MAX_DECOMPOSED_FRACTION = 0.05  # of the lines, by which the files may differ without a warning


class SignedScore(NamedTuple):
    """A score, and sacreBLEU's signature of the settings that produced it."""

    score: float
    signature: str


def read_references(gold: Path) -> list[str]:
    """Read the reference translations, and check that they are raw text."""
    references = list(read_text(gold))
    require_single_column(references, gold)
    warn_about_markers(references, f"lines in {gold}")
    return references


def read_hypotheses(predicted: Path, gold: Path, references: list[str]) -> list[str]:
    """Read one hypothesis for each reference. Blank lines at the end of either file are allowed.

    Args:
        predicted: Plain text, or the output of `fairseq-generate`.
        gold: The file of the references, for the error message.
        references: The lines of `gold`.
    """
    hypotheses = read_system_output(predicted)
    pair_count = min(len(references), len(hypotheses))
    unpaired_lines = references[pair_count:] + hypotheses[pair_count:]
    if not pair_count or any(unpaired_lines):
        raise InputError(
            f"{gold} has {len(references):,} lines and {predicted} has {len(hypotheses):,}; "
            "expected one translation for each reference"
        )
    warn_about_markers(hypotheses, f"lines in {predicted}")
    decomposed_references = _count_decomposed_lines(references)
    decomposed_hypotheses = _count_decomposed_lines(hypotheses)
    if abs(decomposed_references - decomposed_hypotheses) > _MAX_DECOMPOSED_FRACTION * pair_count:
        logger.warning(
            f"{decomposed_references:,} lines of {gold} and {decomposed_hypotheses:,} lines of "
            f"{predicted} are not in Unicode form NFC; sacreBLEU does not match composed with "
            "decomposed accents, so normalize both files"
        )
    return hypotheses[:pair_count] + [""] * (len(references) - pair_count)


def _count_decomposed_lines(lines: list[str]) -> int:
    return sum(not is_normalized("NFC", line) for line in lines)


def format_signature(metric_class: type[BLEU] | type[CHRF]) -> str:
    """Return the signature of `metric_class` with its default settings and one reference."""
    return str(metric_class(references=[[""]]).get_signature())


def score_translations(gold: Path, predicted: Path) -> dict[str, SignedScore]:
    """Return the BLEU and chrF of the translations in `predicted` against those in `gold`."""
    references = read_references(gold)
    hypotheses = read_hypotheses(predicted, gold, references)
    scores = {}
    for name, metric in (("BLEU", BLEU()), ("chrF", CHRF())):
        result = metric.corpus_score(hypotheses, [references])
        scores[name] = SignedScore(result.score, str(metric.get_signature()))
    return scores
