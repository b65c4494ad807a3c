"""JSON Lines, which can store any graph: one `Sentence` per line, with the same field names.

A record's `"id"` and any unknown keys are kept as metadata. The metadata of a sentence that was
read from CoNLL-U is stored under the key `"conllu"`.
"""

import json
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.metadata import NO_METADATA, Metadata
from gcn_nmt.graphs.sentence import Arc, Node, Sentence

_EXAMPLE_RECORD = '{"words": ["a", "b"], "graphs": {"name": [[head, dependent, "label"]]}}'
_EXAMPLE_NODE = '{"label": "person", "words": [0, 1]}, where "words" is optional'
_RESERVED_KEYS = frozenset({"id", "text", "words", "tags", "graphs", "extra_nodes", "conllu"})
_CONLLU_COLUMN_COUNT = 10


def parse_sentence(line: str) -> Sentence:
    """Return the sentence that the JSON object in `line` describes."""
    try:
        return from_record(json.loads(line))
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise InputError(f"a line must be one JSON object like {_EXAMPLE_RECORD}") from None


def format_sentence(sentence: Sentence, sentence_number: int) -> str:
    """Return the line of `sentence`. Its id is `sentence_number` unless it has one of its own."""
    return json.dumps({"id": sentence_number} | to_record(sentence)) + "\n"


def from_record(record: Any) -> Sentence:
    """Convert a decoded JSON object. A malformed one raises one of Python's built-in errors."""
    words = parse_strings(record["words"])
    graphs = {}
    for name, arcs in record.get("graphs", {}).items():
        graphs[name] = tuple(map(_parse_arc, arcs))
    tags = {name: parse_strings(values) for name, values in record.get("tags", {}).items()}
    text = None if record.get("text") is None else parse_string(record["text"])
    extra_nodes = tuple(map(_parse_node, record.get("extra_nodes", ())))
    return Sentence(words, graphs, tags, text, _parse_metadata(record, len(words)), extra_nodes)


def to_record(sentence: Sentence) -> dict[str, Any]:
    """Convert `sentence` to an object for `json.dumps`. Empty metadata adds no key."""
    metadata = sentence.metadata
    record: dict[str, Any] = {} if metadata.id is None else {"id": metadata.id}
    record["text"] = sentence.text
    record["words"] = sentence.words
    record["tags"] = dict(sentence.tags)
    record["graphs"] = dict(sentence.graphs)
    if sentence.extra_nodes:
        record["extra_nodes"] = [node._asdict() for node in sentence.extra_nodes]
    conllu_fields: dict[str, Any] = {"comments": metadata.comments}
    if metadata.word_count == len(sentence.words):
        conllu_fields["deps"] = metadata.deps
        conllu_fields["misc"] = metadata.misc
        conllu_fields["extra_rows"] = metadata.extra_rows
    if any(conllu_fields.values()):
        record["conllu"] = {key: value for key, value in conllu_fields.items() if value}
    for key, value in metadata.json_fields.items():
        if key not in _RESERVED_KEYS:
            record[key] = value
    return record


def parse_strings(values: object) -> tuple[str, ...]:
    """Return a JSON array of strings as a tuple, or raise `TypeError` or `ValueError`."""
    if not isinstance(values, list):
        raise TypeError
    "".join(values).encode()  # raises for other element types, and for lone surrogates
    return tuple(values)


def parse_string(value: object) -> str:
    """Return a JSON string, or raise `TypeError` or `ValueError`."""
    return parse_strings([value])[0]


def _parse_arc(values: object) -> Arc:
    match values:
        case [int(head), int(dependent), str(label)]:
            return Arc(head, dependent, label)
    raise TypeError


def _parse_node(record: object) -> Node:
    match record:
        case {"label": str(label), "words": [*words]} if all(type(word) is int for word in words):
            return Node(parse_string(label), tuple(words))
        case {"label": str(label), **other_fields} if not other_fields:
            return Node(parse_string(label))
    raise InputError(f'each of "extra_nodes" must be an object like {_EXAMPLE_NODE}')


def _parse_metadata(record: dict[str, Any], word_count: int) -> Metadata:
    json_fields = {key: value for key, value in record.items() if key not in _RESERVED_KEYS}
    if not json_fields and "id" not in record and "conllu" not in record:
        return NO_METADATA
    str(record.get("id")).encode()  # raises for lone surrogates
    conllu_fields = record.get("conllu", {})
    comments = parse_strings(conllu_fields.get("comments", []))
    deps = parse_strings(conllu_fields.get("deps", []))
    misc = parse_strings(conllu_fields.get("misc", []))
    extra_rows = tuple(map(parse_strings, conllu_fields.get("extra_rows", [])))
    if len(deps) not in (0, word_count) or len(misc) not in (0, word_count):
        raise InputError(f'"deps" and "misc" under "conllu" need {word_count} values, one per word')
    if any(len(row) != _CONLLU_COLUMN_COUNT for row in extra_rows):
        raise InputError(f'"extra_rows" under "conllu" need {_CONLLU_COLUMN_COUNT} columns each')
    return Metadata(record.get("id"), json_fields, comments, deps, misc, extra_rows, word_count)
