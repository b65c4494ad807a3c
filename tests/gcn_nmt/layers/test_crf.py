"""The CRF against the enumeration of all paths."""

from itertools import pairwise, product

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from gcn_nmt.layers import crf

NUM_LABELS = 3


def score_path(emissions, transitions, labels):
    emission_scores = [emissions[index, label] for index, label in enumerate(labels)]
    transition_scores = [transitions[pair] for pair in pairwise([0, *labels, 0])]
    return sum(emission_scores) + sum(transition_scores)


@settings(max_examples=15)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(0, 1000))
def test_crf_equals_enumeration_in_a_padded_batch(lengths, seed):
    torch.manual_seed(seed)
    emissions = torch.randn(len(lengths), max(lengths), NUM_LABELS)
    transitions = torch.randn(NUM_LABELS, NUM_LABELS)
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    best_paths = crf.find_best_paths(emissions, transitions, mask)
    best_scores = crf.score_paths(emissions, transitions, best_paths, mask)
    log_partitions = crf.compute_log_partitions(emissions, transitions, mask)
    for row, length in enumerate(lengths):
        paths = list(product(range(NUM_LABELS), repeat=length))
        scores = torch.stack([score_path(emissions[row], transitions, path) for path in paths])
        padding = [crf.BOUNDARY_LABEL] * (max(lengths) - length)
        assert best_paths[row].tolist() == [*paths[scores.argmax()], *padding]
        assert_close(best_scores[row], scores.max())
        assert_close(log_partitions[row], scores.logsumexp(0))
