"""The comment lines of a CoNLL-U sentence, to and from its metadata."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from gcn_nmt.formats.conllu_plus import COLUMNS_KEY
from gcn_nmt.graphs.metadata import Metadata

FRAME_COUNT_KEY = "frames"
"""The key of the comment that marks a CoNLL-U sentence whose roles are annotated."""
UNANNOTATED_KEY = "propbank"
"""The key of the comment that marks a Universal Propositions sentence without annotated roles."""

_JSON_FIELDS_KEY = "json_fields"
_POSITION_MARKERS = {"sent_id": "# sent_id", "text": "# text"}
# These describe the roles or columns of the input, and would be wrong for the output.
_DISCARDED_KEYS = (FRAME_COUNT_KEY, UNANNOTATED_KEY, COLUMNS_KEY)


def split_comment(line: str) -> tuple[str, str]:
    """Return the key and the value of `# key = value`. Without `=`, the value is empty."""
    key, _, value = line.removeprefix("#").partition("=")
    return key.strip(), value.strip()


def parse_comments(lines: Iterable[str]) -> tuple[tuple[str, ...], dict[str, Any]]:
    """Return the `comments` and the `json_fields` of the metadata for the comment `lines`."""
    comments = []
    json_fields: dict[str, Any] = {}
    for line in lines:
        key, value = split_comment(line)
        decoded_fields = _decode_json_object(value) if key == _JSON_FIELDS_KEY else None
        if decoded_fields is not None:
            json_fields.update(decoded_fields)
        elif key not in _DISCARDED_KEYS:
            comments.append(_POSITION_MARKERS.get(key, line))
    if comments == list(_POSITION_MARKERS.values()):  # the writer's default order
        comments = []
    return tuple(comments), json_fields


def format_comments(metadata: Metadata, values: Mapping[str, str]) -> list[str]:
    """Return the comment lines of a sentence.

    Args:
        metadata: The comments and JSON fields of the input.
        values: The comments that the writer generates, by key. Each is written at its position in
            the input, or else after the input's comments.
    """
    generated = {key: f"# {key} = {' '.join(value.split())}" for key, value in values.items()}
    if metadata.json_fields:
        encoded_fields = json.dumps(dict(metadata.json_fields))
        generated[_JSON_FIELDS_KEY] = f"# {_JSON_FIELDS_KEY} = {encoded_fields}"
    lines = []
    for comment in metadata.comments:
        key, _ = split_comment(comment)
        if key in generated:
            lines.append(generated.pop(key))
        elif key not in _POSITION_MARKERS and key not in _DISCARDED_KEYS:
            line = comment.replace("\n", " ").replace("\r", " ")
            lines.append(line if line.startswith("#") else f"# {line}")
    return [*lines, *generated.values()]


def _decode_json_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (RecursionError, ValueError):
        return None
    return value if isinstance(value, dict) else None
