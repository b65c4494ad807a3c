import re

import pytest

from preprocess.synthetic import MAX_COUNT, generate_sentence_pairs

PAIRS = generate_sentence_pairs(4000, seed=1)
PHRASE = r"(?:the|an?) (?:\w+ )?(?!that)\w+"
GERMAN_PHRASE = r"(?:d|ein)\w* (?:[a-zäöüß]+ )?[A-Z]\w+"

# The nominative, accusative and dative of each English noun phrase.
DECLENSIONS = {
    "the old man": ("der alte Mann", "den alten Mann", "dem alten Mann"),
    "an old man": ("ein alter Mann", "einen alten Mann", "einem alten Mann"),
    "the young woman": ("die junge Frau", "die junge Frau", "der jungen Frau"),
    "a young woman": ("eine junge Frau", "eine junge Frau", "einer jungen Frau"),
    "the tired child": ("das müde Kind", "das müde Kind", "dem müden Kind"),
    "a tired child": ("ein müdes Kind", "ein müdes Kind", "einem müden Kind"),
}


@pytest.fixture(scope="module")
def many_pairs() -> list[tuple[str, str]]:
    return generate_sentence_pairs(20_000, seed=2)


def assert_translates(pairs: list[tuple[str, str]], english: str, german: str) -> None:
    """Assert that the pattern `english` occurs, and always with the pattern `german`."""
    targets = [target for source, target in pairs if re.search(english, source, re.IGNORECASE)]
    assert targets
    for target in targets:
        assert re.search(german, target[0].lower() + target[1:])


def test_generate_pairs_is_determined_by_seed() -> None:
    assert generate_sentence_pairs(50, seed=1) == PAIRS[:50] != generate_sentence_pairs(50, seed=2)


def test_sentences_are_distinct_and_well_formed() -> None:
    assert len(dict(PAIRS)) == len(PAIRS) == 4000
    for english, german in PAIRS:
        assert 5 <= len(english.split()) <= 14
        assert re.fullmatch(r"[A-Z]\w*( \w+)+\.", english)
        assert re.fullmatch(r"[A-Z]\w*(,? \w+)+\.", german)


def test_source_determines_target(many_pairs: list[tuple[str, str]]) -> None:
    expected = dict(PAIRS)
    shared_pairs = [(source, target) for source, target in many_pairs if source in expected]
    assert shared_pairs
    for source, target in shared_pairs:
        assert target == expected[source]


@pytest.mark.parametrize("count", [-1, MAX_COUNT + 1])
def test_generate_pairs_refuses_count_out_of_range(count: int) -> None:
    with pytest.raises(ValueError, match="100,000"):
        generate_sentence_pairs(count, seed=1)


@pytest.mark.parametrize(
    ("english", "german"),
    [
        (rf"^{PHRASE} sees {PHRASE}\.", rf"^{GERMAN_PHRASE} sieht {GERMAN_PHRASE}\."),
        (rf"^{PHRASE} has slept\.", rf"^{GERMAN_PHRASE} hat geschlafen\."),
        (rf"^{PHRASE} is fed by", rf" wird von {GERMAN_PHRASE} gefüttert\."),
        (
            rf"gives {PHRASE} {PHRASE}\.",
            rf" gibt .*(dem|der|einem|einer) (\w+ )?\w+ {GERMAN_PHRASE}\.",
        ),
        (rf"gives {PHRASE} to the man\.", rf" gibt .*dem Mann {GERMAN_PHRASE}\."),
        (rf"^{PHRASE} has bought {PHRASE}\.", rf" hat {GERMAN_PHRASE} gekauft\."),
        (rf"^{PHRASE} must write {PHRASE}\.", rf" muss {GERMAN_PHRASE} schreiben\."),
        (rf"^Today {PHRASE} can ", rf"^heute kann {GERMAN_PHRASE} "),
        (r"\bman that sleeps", r"Mann, der schläft[,.]"),
        (r"dog that hears", rf"Hund, der {GERMAN_PHRASE} hört[,.]"),
        (rf"dog that {PHRASE} feeds", rf"Hund, den {GERMAN_PHRASE} füttert[,.]"),
        (r"cat that ", r"Katze, die "),
        (r"horse that ", r"Pferd, das "),
    ],
)
def test_construction_has_german_word_order(english: str, german: str) -> None:
    assert_translates(PAIRS, english, german)


@pytest.mark.parametrize("phrase", DECLENSIONS)
def test_articles_and_adjectives_agree(many_pairs: list[tuple[str, str]], phrase: str) -> None:
    nominative, accusative, dative = DECLENSIONS[phrase]
    assert_translates(many_pairs, f"^{phrase} ", f"^{nominative}")
    assert_translates(many_pairs, rf"(sees?|hears?|visits?) {phrase}\.", f" {accusative}")
    assert_translates(many_pairs, rf" (to|by) {phrase}\.", f" {dative}")
