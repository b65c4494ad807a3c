"""Lemmatization as classification: edit rules from a word to its lemma."""

from collections.abc import Callable, Iterable

_CASINGS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "keep": str,
    "title": str.capitalize,
    "upper": str.upper,
}


def derive_lemma_rule(word: str, lemma: str) -> str:
    """Return a casing, a suffix to remove and a suffix to add, joined by TABs.

    For "Flies" and "fly" these are `lower`, `ies` and `y`.
    """
    forms = {casing: convert(word) for casing, convert in _CASINGS.items()}
    prefix_lengths = {casing: _count_common_prefix(form, lemma) for casing, form in forms.items()}
    casing = max(prefix_lengths, key=prefix_lengths.__getitem__)
    prefix_length = prefix_lengths[casing]
    return "\t".join((casing, forms[casing][prefix_length:], lemma[prefix_length:]))


def apply_lemma_rule(word: str, rules: Iterable[str]) -> str:
    """Return the lemma by the first of `rules` that applies to `word`, or else `word`."""
    for rule in rules:
        casing, old_suffix, new_suffix = rule.split("\t")
        form = _CASINGS[casing](word)
        lemma = form.removesuffix(old_suffix) + new_suffix
        if lemma and form.endswith(old_suffix):
            return lemma
    return word


def _count_common_prefix(first: str, second: str) -> int:
    for index, (first_character, second_character) in enumerate(zip(first, second, strict=False)):
        if first_character != second_character:
            return index
    return min(len(first), len(second))
