import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import CHRF

from gcn_nmt.scoring.chrf import compute_chrf, count_chrf_statistics

TEXTS = st.text("ab é猫😀\u00a0\t", max_size=14)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=5), st.sampled_from([1, 70]))
def test_chrf_equals_sacrebleu(pairs, repetition_count):
    hypotheses, references = zip(*pairs * repetition_count, strict=True)
    actual = compute_chrf(count_chrf_statistics(hypotheses, references).sum(0).tolist())
    assert actual == pytest.approx(CHRF().corpus_score(hypotheses, [references]).score)
