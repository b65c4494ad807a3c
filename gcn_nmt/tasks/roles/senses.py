"""The inventory of predicate lemmas and their senses."""

from collections import Counter
from collections.abc import Iterable, Sequence

from gcn_nmt.graphs.sentence import Sentence

LEMMA = "lemma"
"""A label set, and a tag that only predicates have."""
MARK = "mark"
"""A label set, and a tag that says whether a predicate is the one being labeled."""
_MARKS = ["other", "this"]
OTHER_PREDICATE = 1
CURRENT_PREDICATE = 2
SENSE = "sense"
"""The label set of each lemma and roleset that training saw together, joined by a TAB."""
NO_LEMMAS = "<no lemmas>"
"""An empty label set, which is present if training used words in place of lemmas."""


def build_sense_inventory(sentences: Sequence[Sentence]) -> dict[str, list[str]]:
    """Return the label sets of the training `sentences`, each with the most frequent first."""
    has_lemmas = any(LEMMA in sentence.tags for sentence in sentences)
    counts = Counter[tuple[str, str]]()
    for sentence in sentences:
        lemmas = normalize_lemmas(sentence, has_lemmas)
        counts.update((lemmas[frame.word], frame.name) for frame in sentence.frames)
    pairs = [pair for pair, _ in counts.most_common()]
    label_sets = {
        LEMMA: list(dict.fromkeys(lemma for lemma, _ in pairs)),
        SENSE: [format_sense(lemma, roleset) for lemma, roleset in pairs],
        MARK: _MARKS,
    }
    if not has_lemmas:
        label_sets[NO_LEMMAS] = []
    return label_sets


def format_sense(lemma: str, roleset: str) -> str:
    """Return the label of `roleset` in the `SENSE` label set."""
    return f"{lemma}\t{roleset}"


def parse_sense(sense: str) -> tuple[str, str]:
    """Return the lemma and the roleset of a `SENSE` label."""
    lemma, _, roleset = sense.partition("\t")
    return lemma, roleset


def find_default_suffix(senses: Iterable[str]) -> str:
    """Return the most frequent roleset suffix, such as `.01`, for lemmas that training lacks."""
    suffixes = Counter[str]()
    for sense in senses:
        _, dot, number = parse_sense(sense)[1].rpartition(".")
        suffixes[dot + number if dot else ""] += 1
    return suffixes.most_common(1)[0][0]


def normalize_lemmas(sentence: Sentence, has_lemmas: bool) -> list[str]:
    """Return each word's lemma, or else the word, in lower case and without whitespace."""
    lemmas = sentence.tags.get(LEMMA, sentence.words) if has_lemmas else sentence.words
    normalized = []
    for lemma, word in zip(lemmas, sentence.words, strict=True):
        normalized.append("_".join((lemma or word).lower().split()) or "_")
    return normalized
