"""A text with entities and relations that are located by character offsets."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from gcn_nmt.graphs.instance import EntitySentence
from gcn_nmt.graphs.sentence import TOKEN, Sentence


class Mention(NamedTuple):
    """An entity, whose `text` is at the character offsets [`start`, `end`)."""

    start: int
    end: int
    type: str
    text: str

    def shift(self, offset: int) -> Self:
        """Return the mention in a text that has `offset` more characters before it."""
        return self._replace(start=self.start + offset, end=self.end + offset)


class MentionRelation(NamedTuple):
    """A relation from `head` to `tail`. Its `probability` is None unless a model predicted it."""

    head: Mention
    tail: Mention
    type: str
    probability: float | None = None


class EntityText(NamedTuple):
    """A text of any number of sentences, with its entities and the relations between them."""

    id: str
    text: str
    entities: tuple[Mention, ...] = ()
    relations: tuple[MentionRelation, ...] = ()

    @classmethod
    def from_sentence(cls, record: EntitySentence) -> Self:
        """Convert the word indices of `record` to offsets in the text of `locate_words`."""
        text, word_spans = locate_words(record.sentence)
        mentions = []
        for entity in record.entities:
            start = word_spans[entity.start][0]
            end = word_spans[entity.end - 1][1]
            mentions.append(Mention(start, end, entity.type, text[start:end]))
        relations = [
            MentionRelation(mentions[head], mentions[tail], label)
            for head, tail, label in record.relations
        ]
        return cls(record.id, text, tuple(mentions), tuple(relations))


def locate_words(sentence: Sentence) -> tuple[str, list[tuple[int, int]]]:
    """Return a text of `sentence`, and the character offsets of each word in it.

    The text is `sentence.text` if that contains the tokens, and otherwise the words with spaces
    between them. Each word of a multiword token has the offsets of the token.
    """
    if sentence.text is not None:
        word_spans = _find_tokens(sentence.tags.get(TOKEN, sentence.words), sentence.text)
        if word_spans is not None:
            return sentence.text, word_spans
    word_spans = []
    start = 0
    for word in sentence.words:
        word_spans.append((start, start + len(word)))
        start += len(word) + 1
    return " ".join(sentence.words), word_spans


def _find_tokens(tokens: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    """Return the offsets of `tokens`, or None if `text` lacks one. "" repeats the previous span."""
    spans = []
    start = end = 0
    for token in tokens:
        if token:
            start = text.find(token, end)
            if start < 0:
                return None
            end = start + len(token)
        spans.append((start, end))
    return spans
