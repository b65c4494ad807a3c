"""A relation example as a JSON object.

The layouts are this package's, TACRED's, AGGCN's n-ary one, OpenNRE's and FewRel's.
"""

import json
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.formats import jsonl, markup
from gcn_nmt.formats.entity_records import parse_entity
from gcn_nmt.graphs.instance import Instance
from gcn_nmt.graphs.sentence import SYNTAX

_EXPECTED_FIELDS = (
    'expected {"text": "<e1>a</e1> b <e2>c</e2>"}, or {"words": ["a", "b", "c"], '
    '"entities": [[0, 1], [2, 3]]}, or the fields of TACRED, OpenNRE or FewRel'
)
_LAYOUT_NAMES = "TACRED, OpenNRE, FewRel, SpERT, conll04 or DyGIE"
_MAX_REPORTED_KEYS = 8
_INSTANCE_KEYS = frozenset({"id", "label", "relation", "entities"})
_MARKED_TEXT_KEYS = frozenset({"id", "label", "relation", "text"})
_ENTITY_PREFIXES = ("subj", "obj", "first", "second", "third")
_TAGS_BY_FIELD = {"stanford_pos": "xpos", "stanford_ner": "ner"}
_NO_HEAD = -1  # in AGGCN's n-ary data


def parse_instance(record: Any, example_id: str) -> Instance:
    """Return the example that the decoded JSON object `record` describes."""
    try:
        label = record.get("label", record.get("relation"))
        if label is not None:
            label = str(label).strip()
        if "h" in record and "t" in record:
            record = _convert_opennre_record(record)
        elif "token" in record:
            record = _convert_tacred_record(record)
        if "words" not in record:
            return _parse_text_record(record, label, example_id)
        entities = tuple(map(parse_entity, record["entities"]))
        sentence_record = {key: value for key, value in record.items() if key not in _INSTANCE_KEYS}
        return Instance(jsonl.from_record(sentence_record), entities, label, example_id)
    except KeyError as error:
        raise InputError(f"the field {error} is missing; {_EXPECTED_FIELDS}") from None
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError):
        raise InputError(f"a field has the wrong type or length; {_EXPECTED_FIELDS}") from None


def list_fewrel_records(value: Any) -> list[Any] | None:
    """Return the labeled records of FewRel's `{LABEL: [RECORD...]}`, or None for other values."""
    if not isinstance(value, dict):
        return None
    labeled_records = []
    for label, records in value.items():
        if not isinstance(records, list):
            return None
        for record in records:
            if not (isinstance(record, dict) and "h" in record):
                return None
            labeled_records.append({**record, "label": label})
    return labeled_records or None


def format_instance(instance: Instance) -> str:
    """Return `instance` as one line of JSON Lines."""
    record = {"id": instance.id, "label": instance.label, "entities": instance.entities}
    for key, value in jsonl.to_record(instance.sentence).items():
        record.setdefault(key, value)
    return json.dumps(record) + "\n"


def _parse_text_record(record: dict[str, Any], label: str | None, example_id: str) -> Instance:
    """Parse a `text` whose entities are marked in it, or are listed with character offsets."""
    text = jsonl.parse_string(record.get("text", ""))
    if markup.TAG.search(text) or ("text" in record and record.keys() <= _MARKED_TEXT_KEYS):
        return markup.parse(text, label, example_id)
    if not record.keys() >= {"text", "entities"}:
        keys = ", ".join(map(ascii, list(record)[:_MAX_REPORTED_KEYS])) or "(none)"
        raise InputError(
            f'unknown JSON layout with the keys {keys}; expected a "text" with marked entities, '
            f'a "text" or "words" with "entities", or the layout of {_LAYOUT_NAMES}'
        )
    sentence, entities = markup.split_at_entities(text, list(map(parse_entity, record["entities"])))
    return Instance(sentence, entities, label, example_id)


def _convert_opennre_record(record: dict[str, Any]) -> dict[str, Any]:
    """Convert from OpenNRE's or FewRel's fields. With `text`, the offsets count characters."""
    entities = []
    for entity in (record["h"], record["t"]):
        if isinstance(entity, dict):
            entities.append([*entity["pos"], entity.get("type") or ""])
        else:  # FewRel has a name, an id, and the word indices of each mention
            word_indices = entity[2][0]
            entities.append([word_indices[0], word_indices[-1] + 1])
    if "text" in record:
        return {"text": record["text"], "entities": entities}
    return {"words": record["tokens" if "tokens" in record else "token"], "entities": entities}


def _convert_tacred_record(record: dict[str, Any]) -> dict[str, Any]:
    """Convert from TACRED's fields, where an entity's end is inclusive and heads count from 1."""
    words = record["token"]
    entities = []
    for prefix in _ENTITY_PREFIXES:
        if f"{prefix}_start" in record or f"{prefix}_end" in record:
            start = int(record[f"{prefix}_start"])
            end = int(record[f"{prefix}_end"]) + 1
            entities.append([start, end, record.get(f"{prefix}_type") or ""])
    tags = {name: record[field] for field, name in _TAGS_BY_FIELD.items() if record.get(field)}
    graphs = {}
    head_ids = record.get("stanford_head")
    if head_ids:
        labels = record.get("stanford_deprel") or ["dep"] * len(head_ids)
        arcs = []
        for dependent, head_id, label in zip(range(len(words)), head_ids, labels, strict=True):
            if int(head_id) != _NO_HEAD:
                arcs.append([int(head_id) - 1, dependent, label])
        graphs[SYNTAX] = arcs
    return {"words": words, "entities": entities, "tags": tags, "graphs": graphs}
