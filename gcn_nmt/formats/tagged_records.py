"""JSON objects with the spans of a sentence or a text.

| Input | Spans | Offsets |
|---|---|---|
| `words` or `tokens` | one string per word in `tags`, `ner_tags`, `labels` or `ner` | none |
| `words` or `tokens` | `spans` or `entities` | words |
| `text` | `spans`, `entities`, `label` or `labels` | characters |

A span is `[start, end, type]`, or an object with `start`, `end`, and `type` or `label`. Offsets
count from 0, and the end is exclusive.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats import jsonl
from gcn_nmt.formats.entity_records import build_mention, parse_entity
from gcn_nmt.formats.json_records import NumberedLines, decode_records, read_nonblank_lines
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.formats.relation_corpus import split_entity_text
from gcn_nmt.formats.tag_lines import TagDecoder
from gcn_nmt.graphs.entity_text import EntityText
from gcn_nmt.graphs.instance import EntitySentence
from gcn_nmt.graphs.metadata import Metadata
from gcn_nmt.graphs.sentence import Sentence, strip_whitespace
from gcn_nmt.graphs.tagged import TaggedSentence

_LABEL_KEYS = ("spans", "entities", "ner_tags", "tags", "labels", "label", "ner")
_EXPECTED_RECORD = (
    'expected an object like {"words": ["Ada"], "tags": ["B-PER"]} or '
    '{"text": "Ada", "spans": [{"start": 0, "end": 3, "type": "PER"}]}'
)


def read_tagged_records(path: Path) -> Iterator[TaggedSentence]:
    """Yield the sentences of the JSON Lines file or JSON array at `path`."""
    return parse_tagged_records(read_nonblank_lines(path), path)


def parse_tagged_records(lines: NumberedLines, path: Path) -> Iterator[TaggedSentence]:
    """Like `read_tagged_records`, for the nonblank `lines` of `path`. A text is split."""
    decoder = TagDecoder()
    for line_number, record in decode_records(lines, path):
        with add_error_location(path, line_number), _wrap_field_errors():
            sentences = _parse_record(record, decoder)
        yield from sentences


def parse_untagged_records(lines: NumberedLines, path: Path) -> Iterator[tuple[Any, Line]]:
    """Yield the id or None, and the sentence or raw text, of each record in `lines` of `path`."""
    for line_number, record in decode_records(lines, path):
        with add_error_location(path, line_number), _wrap_field_errors():
            line = _parse_input(record)
        yield record.get("id"), line


def format_tagged_record(record: TaggedSentence) -> str:
    """Return `record` as one line of JSON Lines, with word offsets."""
    sentence = replace(record.sentence, metadata=Metadata(record.sentence.metadata.id))
    fields = jsonl.to_record(sentence)
    if record.is_labeled:
        fields["spans"] = record.spans
    return json.dumps(fields) + "\n"


def convert_entity_sentence(record: EntitySentence) -> TaggedSentence:
    """Return the sentence and the distinct entities of `record`."""
    return TaggedSentence(record.sentence, tuple(sorted(set(record.entities))))


@contextmanager
def _wrap_field_errors() -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise InputError(f"a field is missing or has the wrong type; {_EXPECTED_RECORD}") from None


def _parse_input(record: dict[str, Any]) -> Line:
    """Return the sentence of `record`, or its text if it has no words."""
    if "words" in record:
        tags = record["tags"] if isinstance(record.get("tags"), dict) else {}
        return jsonl.from_record(record | {"tags": tags})
    tokens = record.get("tokens")
    if tokens is None or (tokens and isinstance(tokens[0], dict)):  # Prodigy's tokens are objects
        return jsonl.parse_string(record["text"])
    return Sentence(jsonl.parse_strings(tokens), metadata=Metadata(record.get("id")))


def _parse_record(record: dict[str, Any], decoder: TagDecoder) -> list[TaggedSentence]:
    line = _parse_input(record)
    labels = next((record[key] for key in _LABEL_KEYS if isinstance(record.get(key), list)), None)
    if isinstance(line, str):
        return _parse_text(line, labels)
    if labels is None:
        return [TaggedSentence(line, is_labeled=False)]
    if labels and isinstance(labels[0], int):
        raise InputError(
            f"a tag is the number {labels[0]}; expected its name, such as O or B-PER, "
            "so convert the numbers with the label list of the data set"
        )
    if labels and isinstance(labels[0], str):
        return [decoder.decode_tags(line, jsonl.parse_strings(labels))]
    spans = [parse_entity(value) for value in labels]
    for value, span in zip(labels, spans, strict=True):
        _require_span_text(value, " ".join(line.words[span.start : span.end]), "words")
    return [TaggedSentence(line, tuple(sorted(set(spans))))]


def _parse_text(text: str, labels: list[Any] | None) -> list[TaggedSentence]:
    mentions = []
    for value in labels or ():
        mention = build_mention(parse_entity(value), text)
        _require_span_text(value, mention.text, "characters")
        mentions.append(mention)
    sentences = split_entity_text(EntityText("", text, tuple(mentions)))
    records = map(convert_entity_sentence, sentences)
    return [replace(record, is_labeled=labels is not None) for record in records]


def _require_span_text(value: object, covered_text: str, unit: str) -> None:
    """Raise `InputError` if the span `value` states another text than its offsets cover."""
    stated_text = value.get("text", covered_text) if isinstance(value, dict) else covered_text
    if strip_whitespace(stated_text) != strip_whitespace(covered_text):
        raise InputError(
            f"the span {stated_text[:40]!r} has the offsets of {covered_text[:40]!r}; "
            f"expected offsets in {unit} from 0, with an exclusive end"
        )
