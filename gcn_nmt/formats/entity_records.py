"""JSON objects that list all the entities and relations of a text.

| Layout | Keys | Offsets |
|---|---|---|
| SpERT | `tokens`, `entities`, `relations` | words; the end is exclusive |
| `conll04` | `tokens`, `tags`, `relations` | none: BIO or BILOU tags |
| DyGIE | `sentences`, `ner`, `relations` | words of the document; the end is inclusive |
| this package's | `words`, `entities`, `relations` | words; the end is exclusive |
| character offsets | `text`, `entities`, `relations` | characters; the end is exclusive |
"""

import json
from collections.abc import Sequence
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.formats import jsonl
from gcn_nmt.formats.spans import decode_span_tags
from gcn_nmt.graphs.entity_text import EntityText, Mention, MentionRelation
from gcn_nmt.graphs.instance import Entity, EntitySentence, Relation, require_valid_label
from gcn_nmt.graphs.sentence import Sentence

type CorpusRecord = EntitySentence | EntityText

_LAYOUT_KEYS = (
    {"tokens", "entities"},
    {"tokens", "tags"},
    {"sentences", "ner"},
    {"words", "entities"},
    {"text", "entities"},
)
_ANNOTATION_KEYS = frozenset({"id", "entities", "relations", "candidates"})
_ID_KEYS = ("id", "orig_id", "doc_key")
_EXPECTED_FIELDS = (
    'expected entities like {"start": 0, "end": 2, "type": "Person"}, and relations like '
    '{"head": 0, "tail": 1, "type": "Knows"}, or the fields of DyGIE'
)
PROBABILITY_DECIMALS = 6


def is_corpus_record(record: object) -> bool:
    """Return whether the decoded JSON value `record` has the keys of one of the layouts."""
    if not isinstance(record, dict) or "relations" not in record:
        return False
    return any(keys <= record.keys() for keys in _LAYOUT_KEYS)


def get_record_id(record: object, position: int) -> str:
    """Return the id of `record`, or its `position` in the file if it has none."""
    if isinstance(record, dict):
        return str(next((record[key] for key in _ID_KEYS if key in record), position))
    return str(position)


def parse_corpus_record(record: dict[str, Any], record_id: str) -> list[CorpusRecord]:
    """Return the sentences, or the text, of a `record` for which `is_corpus_record` is true."""
    try:
        if "sentences" in record:
            return list(_parse_dygie_document(record, record_id))
        if "tokens" in record or "words" in record:
            return [_parse_sentence(record, record_id)]
        return [_parse_text(record, record_id)]
    except KeyError as error:
        raise InputError(f"the field {error} is missing; {_EXPECTED_FIELDS}") from None
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise InputError(f"a field has the wrong type or length; {_EXPECTED_FIELDS}") from None


def parse_entity(value: object) -> Entity:
    """Convert `[start, end]`, `[start, end, type]` or an object, or raise `TypeError`."""
    match value:
        case [int(start), int(end)]:
            return Entity(start, end)
        case [int(start), int(end), entity_type]:
            return Entity(start, end, jsonl.parse_string(entity_type))
        case {"start": start, "end": end, **fields} | {
            "start_offset": start,
            "end_offset": end,
            **fields,
        }:
            return parse_entity([start, end, fields.get("type") or fields.get("label") or ""])
    raise TypeError


def build_mention(entity: Entity, text: str) -> Mention:
    """Return the mention at the character offsets `entity` of `text`, without outer whitespace."""
    start, end, entity_type = entity
    name = text[start:end].strip()
    if not (0 <= start < end <= len(text) and name):
        raise InputError(
            f"an entity has the character offsets [{start}, {end}); "
            f"expected 0 <= start < end <= {len(text)}, around at least one word"
        )
    start = text.index(name, start)
    return Mention(start, start + len(name), entity_type, name)


def format_entity_sentence(record: EntitySentence) -> str:
    """Return `record` as one line of JSON Lines."""
    fields: dict[str, Any] = {
        "id": record.id,
        "entities": record.entities,
        "relations": record.relations,
    }
    if record.candidates is not None:
        fields["candidates"] = record.candidates
    for key, value in jsonl.to_record(record.sentence).items():
        fields.setdefault(key, value)
    return json.dumps(fields) + "\n"


def format_entity_text(record: EntityText) -> str:
    """Return `record` as one line of JSON Lines. Each relation repeats its two entities."""
    relations = []
    for head, tail, relation_type, probability in record.relations:
        relation: dict[str, Any] = {
            "head": head._asdict(),
            "tail": tail._asdict(),
            "type": relation_type,
        }
        if probability is not None:
            relation["probability"] = round(probability, PROBABILITY_DECIMALS)
        relations.append(relation)
    entities = [mention._asdict() for mention in record.entities]
    return json.dumps(record._asdict() | {"entities": entities, "relations": relations}) + "\n"


def _parse_sentence(record: dict[str, Any], record_id: str) -> EntitySentence:
    if "words" in record:
        sentence = jsonl.from_record({key: record[key] for key in record.keys() - _ANNOTATION_KEYS})
    else:
        sentence = Sentence(jsonl.parse_strings(record["tokens"]))
    if "entities" in record:
        entities = tuple(map(parse_entity, record["entities"]))
    else:
        tags = jsonl.parse_strings(record["tags"])
        if len(tags) != len(sentence.words):
            raise InputError(
                f"{len(tags)} tags for {len(sentence.words)} tokens; expected one each"
            )
        entities = tuple(Entity(*span) for span in decode_span_tags(tags))
    candidates = None
    if "candidates" in record:
        candidates = tuple((int(head), int(tail)) for head, tail in record["candidates"])
    return EntitySentence(sentence, entities, _parse_relations(record), record_id, candidates)


def _parse_text(record: dict[str, Any], record_id: str) -> EntityText:
    text = jsonl.parse_string(record["text"])
    mentions = []
    for value in record["entities"]:
        mention = build_mention(parse_entity(value), text)
        if isinstance(value, dict) and value.get("text", mention.text).strip() != mention.text:
            raise InputError(
                f"the entity {value['text']!r} has the offsets of {mention.text!r}; "
                "expected offsets in characters from 0, with an exclusive end"
            )
        mentions.append(mention)
    relations = []
    for (head, tail, label), value in zip(
        _parse_relations(record), record["relations"], strict=True
    ):
        probability = value.get("probability") if isinstance(value, dict) else None
        probability = None if probability is None else float(probability)
        relations.append(MentionRelation(mentions[head], mentions[tail], label, probability))
    return EntityText(record_id, text, tuple(mentions), tuple(relations))


def _parse_relations(record: dict[str, Any]) -> tuple[Relation, ...]:
    """Return the relations of `record`, which name an entity by its id, its index or a copy."""
    entity_indices: dict[object, int] = {}
    for index, value in enumerate(record.get("entities", ())):
        has_id = isinstance(value, dict) and "id" in value
        entity_indices[value["id"] if has_id else index] = index
        entity_indices[parse_entity(value)] = index

    def find_index(reference: object) -> int:
        if "entities" not in record and isinstance(reference, int):
            return reference
        key = parse_entity(reference) if isinstance(reference, dict) else reference
        if key not in entity_indices:
            raise InputError(
                f"a relation has the argument {reference!r}; expected the id of an entity, "
                "or its index from 0 if entities have no ids"
            )
        return entity_indices[key]

    relations = []
    for value in record["relations"]:
        match value:
            case [head, tail, label]:
                pass
            case {"from_id": head, "to_id": tail} | {"head": head, "tail": tail}:
                label = value["label"] if "label" in value else value["type"]
            case _:
                raise TypeError
        require_valid_label(jsonl.parse_string(label))
        relations.append(Relation(find_index(head), find_index(tail), label))
    return tuple(relations)


def _parse_dygie_document(record: dict[str, Any], record_id: str) -> list[EntitySentence]:
    sentences = []
    offset = 0
    columns = zip(record["sentences"], record["ner"], record["relations"], strict=True)
    for number, (tokens, entity_rows, relation_rows) in enumerate(columns, 1):
        sentence = Sentence(jsonl.parse_strings(tokens))
        entities = tuple(
            parse_entity([first - offset, last + 1 - offset, entity_type])
            for first, last, entity_type, *_ in entity_rows
        )
        entity_indices = {(row[0], row[1]): index for index, row in enumerate(entity_rows)}
        relations = tuple(_parse_dygie_relation(row, entity_indices) for row in relation_rows)
        sentences.append(EntitySentence(sentence, entities, relations, f"{record_id}/{number}"))
        offset += len(tokens)
    return sentences


def _parse_dygie_relation(row: Sequence[Any], indices: dict[tuple[int, int], int]) -> Relation:
    """Convert `row`, where `indices` has the index of the entity with each first and last word."""
    head_first, head_last, tail_first, tail_last, label, *_ = row
    head_span = head_first, head_last
    tail_span = tail_first, tail_last
    if head_span not in indices or tail_span not in indices:
        raise InputError(f'the relation {row} has an argument that its sentence\'s "ner" lacks')
    return Relation(indices[head_span], indices[tail_span], jsonl.parse_string(label))
