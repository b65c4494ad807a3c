"""Conversion between our beam search and fairseq's generator."""

from typing import Any

import torch
from fairseq.search import BeamSearch
from fairseq.sequence_generator import SequenceGenerator

from gcn_nmt.models.generation import MAX_BEAM, BeamSearchConfig, Hypothesis

FairseqHypothesis = dict[str, Any]


def get_equivalent_search(generator: SequenceGenerator) -> BeamSearchConfig | None:
    """Return the settings of `generator`, or None if it does more than a plain beam search."""
    has_extras = generator.repeat_ngram_blocker or generator.lm_model
    if has_extras or generator.beam_size > MAX_BEAM or type(generator.search) is not BeamSearch:
        return None
    return BeamSearchConfig(
        beam=generator.beam_size,
        lenpen=generator.len_penalty if generator.normalize_scores else 0.0,
        max_len_a=generator.max_len_a,
        max_len_b=generator.max_len_b,
        min_len=generator.min_len,
        unkpen=generator.unk_penalty,
        temperature=generator.temperature,
    )


def from_fairseq_hypothesis(hypothesis: FairseqHypothesis) -> Hypothesis:
    """Convert one result of fairseq's generator."""
    return Hypothesis(
        hypothesis["tokens"].tolist(),
        hypothesis["positional_scores"].tolist(),
        float(hypothesis["score"]),
    )


def to_fairseq_hypothesis(hypothesis: Hypothesis) -> FairseqHypothesis:
    """Convert `hypothesis` to the form that fairseq's commands print."""
    return {
        "tokens": torch.tensor(hypothesis.token_ids),
        "positional_scores": torch.tensor(hypothesis.log_probabilities),
        "score": hypothesis.score,
        "attention": None,
        "alignment": [],
    }
