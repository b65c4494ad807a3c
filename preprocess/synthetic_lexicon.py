"""The English and German words of the synthetic corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Phrase(NamedTuple):
    """Any number of words, in both languages."""

    english: str
    german: str


@dataclass(frozen=True)
class Noun:
    """A noun and the adjectives that can modify it, which in German are stems."""

    english: str
    german: str
    gender: int  # masculine, feminine or neuter: the index into each row of `DECLENSION`
    adjectives: tuple[Phrase, ...]


@dataclass(frozen=True)
class Verb:
    """The forms of a verb, and the nouns that can fill each of its roles."""

    infinitive: Phrase
    present: Phrase
    participle: Phrase
    agents: Sequence[Noun]
    patients: Sequence[Noun]  # empty for an intransitive verb
    recipients: Sequence[Noun]  # empty unless the verb is ditransitive


def _parse_phrases(text: str) -> tuple[Phrase, ...]:
    """Parse entries such as `dog/Hund`, separated by spaces."""
    return tuple(Phrase(*entry.split("/")) for entry in text.split())


def _parse_nouns(adjectives: str, *nouns_by_gender: str) -> list[Noun]:
    nouns = []
    for gender, entries in enumerate(nouns_by_gender):
        for english, german in _parse_phrases(entries):
            nouns.append(Noun(english, german, gender, _parse_phrases(adjectives)))
    return nouns


def _parse_verb(
    forms: str,
    agents: Sequence[Noun],
    patients: Sequence[Noun] = (),
    recipients: Sequence[Noun] = (),
) -> Verb:
    infinitive, present, participle = _parse_phrases(forms)
    return Verb(infinitive, present, participle, agents, patients, recipients)


# No weak nouns (Junge, Student): a noun here has one form in all three cases.
_PEOPLE = _parse_nouns(
    "young/jung old/alt tired/müd friendly/freundlich clever/klug",
    "man/Mann teacher/Lehrer doctor/Arzt baker/Bäcker",
    "woman/Frau queen/Königin aunt/Tante actress/Schauspielerin",
    "child/Kind girl/Mädchen",
)
_ANIMALS = _parse_nouns(
    "small/klein big/groß black/schwarz hungry/hungrig",
    "dog/Hund bird/Vogel",
    "cat/Katze goat/Ziege",
    "horse/Pferd sheep/Schaf",
)
_TEXTS = _parse_nouns(
    "long/lang short/kurz new/neu", "letter/Brief", "story/Geschichte", "book/Buch poem/Gedicht"
)
_OBJECTS = _parse_nouns(
    "red/rot heavy/schwer new/neu old/alt small/klein",
    "chair/Stuhl key/Schlüssel",
    "lamp/Lampe bag/Tasche",
    "picture/Bild bicycle/Fahrrad",
)
_ANIMATE = _PEOPLE + _ANIMALS
_THINGS = _TEXTS + _OBJECTS

# Every verb forms its perfect with "haben", and every direct object is accusative.
VERBS = [
    _parse_verb("sleep/schlafen sleeps/schläft slept/geschlafen", _ANIMATE),
    _parse_verb("wait/warten waits/wartet waited/gewartet", _ANIMATE),
    _parse_verb("laugh/lachen laughs/lacht laughed/gelacht", _PEOPLE),
    _parse_verb("see/sehen sees/sieht seen/gesehen", _ANIMATE, _ANIMATE + _OBJECTS),
    _parse_verb("find/finden finds/findet found/gefunden", _ANIMATE, _ANIMALS + _OBJECTS),
    _parse_verb("hear/hören hears/hört heard/gehört", _ANIMATE, _ANIMATE),
    _parse_verb("visit/besuchen visits/besucht visited/besucht", _PEOPLE, _PEOPLE),
    _parse_verb("feed/füttern feeds/füttert fed/gefüttert", _PEOPLE, _ANIMALS),
    _parse_verb("buy/kaufen buys/kauft bought/gekauft", _PEOPLE, _OBJECTS),
    _parse_verb("write/schreiben writes/schreibt written/geschrieben", _PEOPLE, _TEXTS),
    _parse_verb("give/geben gives/gibt given/gegeben", _PEOPLE, _THINGS, _PEOPLE),
    _parse_verb("show/zeigen shows/zeigt shown/gezeigt", _PEOPLE, _THINGS, _PEOPLE),
    _parse_verb("send/schicken sends/schickt sent/geschickt", _PEOPLE, _THINGS, _PEOPLE),
]
MODALS = _parse_phrases("can/kann must/muss")
ADVERBS = _parse_phrases("today/heute now/jetzt perhaps/vielleicht")

# For each case and English article: the German articles, and the adjective endings after them.
DECLENSION = {
    ("nominative", "the"): (("der", "die", "das"), ("e", "e", "e")),
    ("accusative", "the"): (("den", "die", "das"), ("en", "e", "e")),
    ("dative", "the"): (("dem", "der", "dem"), ("en", "en", "en")),
    ("nominative", "a"): (("ein", "eine", "ein"), ("er", "e", "es")),
    ("accusative", "a"): (("einen", "eine", "ein"), ("en", "e", "es")),
    ("dative", "a"): (("einem", "einer", "einem"), ("en", "en", "en")),
}
