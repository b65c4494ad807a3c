from hypothesis import given
from hypothesis import strategies as st

from gcn_nmt.tasks.annotation.lemma_rules import apply_lemma_rule, derive_lemma_rule

WORDS = st.text("aAbßİ's", min_size=1)


@given(WORDS, WORDS)
def test_lemma_rule_restores_its_lemma(word, lemma):
    assert apply_lemma_rule(word, [derive_lemma_rule(word, lemma)]) == lemma


def test_lemma_rule_applies_only_if_suffix_matches():
    rules = [derive_lemma_rule("Flies", "fly"), derive_lemma_rule("dogs", "dog")]
    assert [apply_lemma_rule(word, rules) for word in ("tries", "Cats", "s")] == ["try", "cat", "s"]
