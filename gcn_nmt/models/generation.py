"""Batched beam search, by the rules of fairseq's generator.

Each step takes a sentence's best 2K candidates. Those among the best K that end are finished, and
the best K that do not end continue. A sentence leaves the batch when K are finished. Unlike in
fairseq, each sentence has its own length limit, so its translation does not depend on the batch.
A step reads one vector from the device: which sentences continue.

Shapes: B active sentences, K hypotheses of each, D hidden size, C columns of `OutputScorer`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from gcn_nmt.data.collation import Batch
from gcn_nmt.data.shortlist import Shortlist
from gcn_nmt.errors import InputError
from gcn_nmt.layers.loss import get_logit_chunk_size
from gcn_nmt.models.candidates import Candidates, select_top_candidates
from gcn_nmt.models.decoders.base import DecoderState, TranslationModel
from gcn_nmt.models.output_scorer import OutputScorer, ShortlistScorer
from gcn_nmt.models.trellis import NO_NODE, Hypothesis, Nodes, Trellis
from gcn_nmt.tokenizers.base import FairseqTokenizer

__all__ = ["MAX_BEAM", "BeamSearchConfig", "Hypothesis", "run_beam_search"]

MAX_BEAM = 100
_MAX_LENPEN = 10
# The fraction of finished sentences that may stay in a batch. A GPU computes their rows faster
# than it launches the kernels that remove them.
_MAX_FINISHED_FRACTION = {"cuda": 0.5}


@dataclass(frozen=True)
class BeamSearchConfig:
    """The settings of a search, named as fairseq's flags are."""

    beam: int = 5
    lenpen: float = 1.0
    """A hypothesis's score is its log probability divided by its length to this power."""
    max_len_a: float = 2.0
    max_len_b: int = 10
    min_len: int = 1
    unkpen: float = 0.0
    temperature: float = 1.0

    def __post_init__(self) -> None:
        if not 1 <= self.beam <= MAX_BEAM:
            raise InputError(f"--beam is {self.beam}; expected 1 to {MAX_BEAM}")
        if not abs(self.lenpen) <= _MAX_LENPEN:
            raise InputError(f"--lenpen is {self.lenpen}; expected -{_MAX_LENPEN} to {_MAX_LENPEN}")

    def compute_max_length(self, source_length: int) -> int:
        """Return the limit on a translation. That of a source without words is empty."""
        if source_length <= 1:
            return 0
        return max(int(self.max_len_a * source_length + self.max_len_b), 0)


@torch.no_grad()
def run_beam_search(
    models: Sequence[TranslationModel],
    batch: Batch,
    config: BeamSearchConfig,
    initial_states: Sequence[DecoderState] = (),
    shortlist: Shortlist | None = None,
) -> list[list[Hypothesis]]:
    """Return each sentence's hypotheses, best first.

    Args:
        models: An ensemble, whose probabilities are averaged.
        batch: The sources.
        config: The settings of the search.
        initial_states: Each model's `encode(batch)`, if the caller has it. It is modified.
        shortlist: If specified, probabilities are normalized over each sentence's candidates.
    """
    device = batch["token_ids"].device
    tokenizer = models[0].target_tokenizer
    max_lengths = [config.compute_max_length(length) for length in batch["lengths"].tolist()]
    scorer = OutputScorer(models)
    if shortlist:
        scorer = ShortlistScorer(models, shortlist, batch["token_ids"])
    states = list(initial_states) or [model.encode(batch) for model in models]
    trellis = Trellis(len(max_lengths))
    active_sentences = list(range(len(max_lengths)))
    row_max_lengths = torch.tensor(max_lengths, device=device)  # [B]
    finished_counts = torch.zeros_like(row_max_lengths)
    node_ids = torch.full_like(row_max_lengths, NO_NODE)  # [B * K]; at the first step, K is 1
    token_ids = torch.full_like(row_max_lengths, tokenizer.eos_id)  # [B * K]
    beam_scores = torch.zeros(len(max_lengths), 1, device=device)  # [B, K]

    for step in range(max(max_lengths) + 1):
        outputs = []
        for index, model in enumerate(models):
            output, _, states[index] = model.decode(token_ids.view(-1, 1), states[index])
            outputs.append(output.unflatten(0, (len(active_sentences), -1))[:, :, 0])
        must_end = row_max_lengths == step if step in max_lengths else None
        candidates = _expand_beams(scorer, tokenizer, outputs, beam_scores, must_end, step, config)

        is_end = (candidates.token_ids == tokenizer.eos_id) & (candidates.scores > -torch.inf)
        continuing_ranks = is_end.argsort(dim=1, stable=True)[:, : config.beam]
        is_end[:, config.beam :] = False
        parents = node_ids.take(candidates.beam_indices)
        nodes = Nodes(parents, candidates.token_ids, candidates.scores, is_end)
        node_ids = trellis.add_step(nodes, active_sentences).gather(1, continuing_ranks)
        candidates = Candidates(*(field.gather(1, continuing_ranks) for field in candidates))

        finished_counts += is_end.sum(1)
        keep_mask = ((finished_counts < config.beam) & (row_max_lengths > step)).tolist()
        if not any(keep_mask):
            break
        if keep_mask.count(False) > _MAX_FINISHED_FRACTION.get(device.type, 0) * len(keep_mask):
            compaction = _RowCompaction(keep_mask, device)
            active_sentences = [active_sentences[row] for row in compaction.old_rows]
            candidates = Candidates(*map(compaction.apply, candidates))
            node_ids = compaction.apply(node_ids)
            row_max_lengths = compaction.apply(row_max_lengths)
            finished_counts = compaction.apply(finished_counts)
            scorer.select_sentences(compaction.apply)
            states = [compaction.apply_to_sentences(state) for state in states]

        beam_scores, beam_indices, token_ids = candidates
        states = [
            DecoderState(state.sentences, state.hypotheses.index_select(0, beam_indices.flatten()))
            for state in states
        ]

    results = trellis.read_hypotheses(config.beam, config.lenpen)
    if not all(results):
        raise InputError(
            "the model computes no finite scores, so its training has diverged; "
            "train with a lower --lr"
        )
    return results


def _expand_beams(
    scorer: OutputScorer,
    tokenizer: FairseqTokenizer,
    outputs: Sequence[Tensor],
    beam_scores: Tensor,
    must_end: Tensor | None,
    step: int,
    config: BeamSearchConfig,
) -> Candidates:
    """Return the best 2K candidates of each sentence, in chunks whose scores fit the cache.

    Args:
        scorer: The ensemble's output layers.
        tokenizer: The target's tokenizer.
        outputs: Each model's decoder outputs [B, K, D].
        beam_scores: [B, K].
        must_end: [B], whether each sentence has reached its length limit. None if none has.
        step: The number of tokens so far.
        config: The settings of the search.
    """
    batch_size, beam_size = beam_scores.shape
    chunk_count = math.ceil(batch_size * beam_size / get_logit_chunk_size(beam_scores))
    chunk_size = math.ceil(batch_size / chunk_count)
    chunks = []
    for start in range(0, batch_size, chunk_size):
        rows = slice(start, start + chunk_size)
        scores = scorer.compute_log_probabilities(outputs, rows, config.temperature)
        scores[..., tokenizer.pad_id] = -torch.inf
        if config.unkpen:
            scores[..., tokenizer.unk_id] -= config.unkpen
        chunk_must_end = None if must_end is None else must_end[rows]
        _apply_length_constraints(scores, tokenizer.eos_id, chunk_must_end, step < config.min_len)
        chunk = select_top_candidates(scores, beam_scores[rows], 2 * config.beam)
        chunks.append(chunk._replace(beam_indices=chunk.beam_indices + start * beam_size))
    candidates = Candidates(*map(torch.cat, zip(*chunks, strict=True)))
    return candidates._replace(token_ids=scorer.get_token_ids(candidates.token_ids))


def _apply_length_constraints(
    scores: Tensor, eos_id: int, must_end: Tensor | None, is_too_short: bool
) -> None:
    """Allow only `eos_id` in the sentences that `must_end`; in others, forbid it if too short."""
    if must_end is None:
        if is_too_short:
            scores[..., eos_id] = -torch.inf
        return
    eos_scores = scores[..., eos_id].clone()
    if is_too_short:
        eos_scores.masked_fill_(~must_end[:, None], -torch.inf)
    scores += torch.where(must_end, -torch.inf, 0.0)[:, None, None]
    scores[..., eos_id] = eos_scores


class _RowCompaction:
    """Removes rows in place: the last kept rows fill the gaps, and no other row is copied."""

    def __init__(self, keep_mask: Sequence[bool], device: torch.device) -> None:
        kept_count = sum(keep_mask)
        destinations = [row for row in range(kept_count) if not keep_mask[row]]
        sources = [row for row in range(kept_count, len(keep_mask)) if keep_mask[row]]
        self.old_rows = list(range(kept_count))
        for destination, source in zip(destinations, sources, strict=True):
            self.old_rows[destination] = source
        indices = torch.tensor([destinations, sources], dtype=torch.long, device=device)
        self._destinations, self._sources = indices

    def apply(self, tensor: Tensor) -> Tensor:
        """Return the kept rows of `tensor`, which is modified."""
        tensor.index_copy_(0, self._destinations, tensor.index_select(0, self._sources))
        return tensor[: len(self.old_rows)]

    def apply_to_sentences(self, state: DecoderState) -> DecoderState:
        """Compact the tensors of `state` that have a row for each sentence."""
        return DecoderState(tuple(map(self.apply, state.sentences)), state.hypotheses)
