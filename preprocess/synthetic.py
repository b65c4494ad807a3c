"""A small grammar of English and German sentence pairs, for the demo.

The German is a function of the English, so a model can learn it perfectly, but only by learning
some syntax: case follows grammatical role, and the verbs move.
"""

import random
from collections.abc import Sequence

from preprocess.synthetic_lexicon import ADVERBS, DECLENSION, MODALS, VERBS, Noun, Phrase

MAX_COUNT = 100_000
_ENGLISH_WORD_COUNTS = range(5, 15)
_EMPTY_PHRASE = Phrase("", "")

_PASSIVE_PROBABILITY = 0.25
_ADVERB_PROBABILITY = 0.25
_ADJECTIVE_PROBABILITY = 0.4
_SUBJECT_RELATIVE_PROBABILITY = 0.3
_OBJECT_RELATIVE_PROBABILITY = 0.25


def generate_sentence_pairs(count: int, seed: int) -> list[tuple[str, str]]:
    """Return `count` (English, German) pairs with distinct English sides, the same for a seed."""
    if not 0 <= count <= MAX_COUNT:
        raise ValueError(f"count is {count:,}; expected 0 to {MAX_COUNT:,} sentence pairs")
    rng = random.Random(seed)
    translations: dict[str, str] = {}
    while len(translations) < count:
        clause = _SentenceSampler(rng).sample_main_clause()
        english = _format_sentence(clause.english)
        if len(english.split()) in _ENGLISH_WORD_COUNTS:
            translations[english] = _format_sentence(clause.german)
    return list(translations.items())


def _format_sentence(clause: str) -> str:
    """Normalize the spaces of `clause`, capitalize it and add a period."""
    clause = " ".join(clause.split()).rstrip(",")
    return f"{clause[0].upper()}{clause[1:]}."


class _SentenceSampler:
    """Samples one sentence, in which no noun occurs twice."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._verb = rng.choice(VERBS)
        self._used_nouns: set[str] = set()

    def sample_main_clause(self) -> Phrase:
        """Return the sentence, without capitalization or a period."""
        rng = self._rng
        verb = self._verb
        if verb.patients and not verb.recipients and rng.random() < _PASSIVE_PROBABILITY:
            subject = self._sample_noun_phrase(
                verb.patients, "nominative", _SUBJECT_RELATIVE_PROBABILITY
            )
            agent = self._sample_noun_phrase(verb.agents, "dative")
            finite = Phrase("is", "wird")
            nonfinite = verb.participle
            complement = Phrase(f"by {agent.english}", f"von {agent.german}")
        else:
            subject = self._sample_noun_phrase(
                verb.agents, "nominative", _SUBJECT_RELATIVE_PROBABILITY
            )
            perfect = (Phrase("has", "hat"), verb.participle)
            modal = (rng.choice(MODALS), verb.infinitive)
            present = (verb.present, _EMPTY_PHRASE)
            finite, nonfinite = rng.choice([present, present, perfect, modal])
            complement = self._sample_objects()

        english = f"{subject.english} {finite.english} {nonfinite.english} {complement.english}"
        german_start = f"{subject.german} {finite.german}"
        if rng.random() < _ADVERB_PROBABILITY:
            adverb = rng.choice(ADVERBS)
            english = f"{adverb.english} {english}"
            german_start = f"{adverb.german} {finite.german} {subject.german}"  # verb second
        return Phrase(english, f"{german_start} {complement.german} {nonfinite.german}")

    def _sample_objects(self) -> Phrase:
        verb = self._verb
        if not verb.patients:
            return _EMPTY_PHRASE
        if not verb.recipients:
            return self._sample_noun_phrase(
                verb.patients, "accusative", _OBJECT_RELATIVE_PROBABILITY
            )
        patient = self._sample_noun_phrase(verb.patients, "accusative")
        recipient = self._sample_noun_phrase(verb.recipients, "dative")
        double_object = f"{recipient.english} {patient.english}"
        prepositional = f"{patient.english} to {recipient.english}"
        english = self._rng.choice([double_object, prepositional])
        return Phrase(english, f"{recipient.german} {patient.german}")

    def _sample_noun_phrase(
        self, nouns: Sequence[Noun], case: str, relative_clause_probability: float = 0.0
    ) -> Phrase:
        rng = self._rng
        noun = rng.choice([noun for noun in nouns if noun.english not in self._used_nouns])
        self._used_nouns.add(noun.english)
        article = rng.choice(["the", "the", "a"])
        german_articles, adjective_endings = DECLENSION[case, article]
        english = noun.english
        german = noun.german
        if rng.random() < _ADJECTIVE_PROBABILITY:
            adjective = rng.choice(noun.adjectives)
            english = f"{adjective.english} {english}"
            german = f"{adjective.german}{adjective_endings[noun.gender]} {german}"
        if article == "a" and english[0] in "aeiou":
            article = "an"
        if rng.random() < relative_clause_probability:
            clause = self._sample_relative_clause(noun)
            if clause:
                english = f"{english} that {clause.english}"
                german = f"{german}, {clause.german},"
        return Phrase(f"{article} {english}", f"{german_articles[noun.gender]} {german}")

    def _sample_relative_clause(self, head: Noun) -> Phrase | None:
        """Return a clause whose subject or object is `head`, or None if no other verb takes it."""
        verbs = [verb for verb in VERBS if verb is not self._verb and not verb.recipients]
        candidates = [(verb, "nominative") for verb in verbs if head in verb.agents]
        candidates += [(verb, "accusative") for verb in verbs if head in verb.patients]
        if not candidates:
            return None
        verb, case = self._rng.choice(candidates)
        definite_articles, _ = DECLENSION[case, "the"]
        pronoun = definite_articles[head.gender]  # the two are identical in these cases
        if case == "accusative":
            argument = self._sample_noun_phrase(verb.agents, "nominative")
            english = f"{argument.english} {verb.present.english}"
        else:
            argument = _EMPTY_PHRASE
            if verb.patients:
                argument = self._sample_noun_phrase(verb.patients, "accusative")
            english = f"{verb.present.english} {argument.english}"
        return Phrase(english, f"{pronoun} {argument.german} {verb.present.german}")
