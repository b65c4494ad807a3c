"""The relation labels in a file of examples, of predictions, or in a table of ids and labels."""

from pathlib import Path
from typing import Any, NamedTuple

from gcn_nmt.errors import InputError
from gcn_nmt.formats.fairseq_output import parse_generated_records
from gcn_nmt.formats.instances import parse_instances
from gcn_nmt.formats.json_records import parse_json, read_nonblank_lines
from gcn_nmt.formats.label_table import parse_label_table
from gcn_nmt.formats.markup import TAG
from gcn_nmt.graphs.instance import Entity
from gcn_nmt.graphs.sentence import Sentence

_MAX_HEADER_LINES = 5  # that may precede the first example with entity tags
_PREDICTION_KEYS = frozenset({"id", "relation", "label"})


class LabelRecord(NamedTuple):
    """The label of one example, with its id, its text and its entities if the file has them."""

    label: str
    id: str | None = None
    sentence: Sentence | None = None
    entities: tuple[Entity, ...] = ()


def read_label_records(path: Path) -> list[LabelRecord]:
    """Read the labels in `path`, whose format is detected from its first lines."""
    records = _parse_label_records(list(read_nonblank_lines(path)), path)
    if not records:
        raise InputError(f"{path} is empty; expected a label for each example")
    return records


def _parse_label_records(numbered_lines: list[tuple[int, str]], path: Path) -> list[LabelRecord]:
    if not numbered_lines:
        return []
    lines = [line for _, line in numbered_lines]
    generated_labels = parse_generated_records(lines, path)
    if generated_labels:
        # A model with `--shared-encoding` prints the labels of a sentence's pairs on one line.
        return [LabelRecord(label) for line in generated_labels for label in line.split("\t")]
    first_line_number, first_line = numbered_lines[0]
    is_json = first_line.startswith(("[", "{"))
    if not is_json and not any(map(TAG.search, lines[: _MAX_HEADER_LINES + 1])):
        rows = parse_label_table(numbered_lines, path)
        return [LabelRecord(label, example_id) for example_id, label in rows]
    is_json_line = first_line[0] == "{" and first_line != "{"
    if is_json_line and _is_prediction(parse_json(first_line, path, first_line_number)):
        return [_parse_prediction(line, path, line_number) for line_number, line in numbered_lines]
    records = []
    for instance in parse_instances(iter(numbered_lines), path, allow_empty_entities=True):
        if instance.label is None:
            raise InputError(f"{path}: example {instance.id} has no label; specify a labeled file")
        records.append(
            LabelRecord(instance.label, instance.id, instance.sentence, instance.entities)
        )
    return records


def _is_prediction(record: dict[str, Any]) -> bool:
    """Return whether a JSON object is a prediction, as opposed to an example with its text."""
    return "probabilities" in record or record.keys() <= _PREDICTION_KEYS


def _parse_prediction(line: str, path: Path, line_number: int) -> LabelRecord:
    match parse_json(line, path, line_number):
        case {"id": str() | int() as example_id, "relation": str(label)}:
            return LabelRecord(label, str(example_id))
        case {"id": str() | int() as example_id, "label": str(label)}:
            return LabelRecord(label, str(example_id))
    raise InputError(
        f'{path}:{line_number}: expected the keys "id" and "relation", as gcn-nmt extract writes'
    )
