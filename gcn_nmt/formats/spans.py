"""The output of AllenNLP's role predictor: one JSON object per line, with BIO tags per verb."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.jsonl import parse_strings
from gcn_nmt.formats.text import MAX_RECORD_BYTES, read_lines
from gcn_nmt.graphs.spans import Span, SpanFrames

_EXAMPLE_RECORD = '{"words": ["Go"], "verbs": [{"tags": ["B-V"]}]}'


def read_spans(path: Path) -> Iterator[tuple[int, SpanFrames]]:
    """Yield the line number and the frames of each record in `path`."""
    for line_number, line in enumerate(read_lines(path, MAX_RECORD_BYTES), 1):
        if line.strip():
            with add_error_location(path, line_number):
                span_frames = parse(line)
            yield line_number, span_frames


def parse(line: str) -> SpanFrames:
    """Return the frames of the JSON object in `line`."""
    try:
        record: Any = json.loads(line)
        words = parse_strings(record["words"])
        tag_sequences = [parse_strings(verb["tags"]) for verb in record["verbs"]]
    except (KeyError, RecursionError, TypeError, ValueError):
        raise InputError(f"a line must be one JSON object like {_EXAMPLE_RECORD}") from None
    for tags in tag_sequences:
        if len(tags) != len(words):
            raise InputError(
                f"a verb does not have {len(words)} tags, one per word, but {len(tags)}"
            )
    return SpanFrames(words, tuple(map(decode_span_tags, tag_sequences)))


def decode_span_tags(tags: Sequence[str]) -> tuple[Span, ...]:
    """Return the spans of BIO, BILOU or BIOES `tags`. A tag that continues no span starts one."""
    spans: list[Span] = []
    open_label = None
    for index, tag in enumerate(tags):
        prefix, _, label = tag.partition("-")
        if prefix in ("I", "L", "E") and label == open_label:
            spans[-1] = spans[-1]._replace(end=index + 1)
        elif prefix in ("B", "I", "L", "E", "U", "S") and label:
            spans.append(Span(index, index + 1, label))
        elif tag != "O":
            raise InputError(f"{tag!r} is no BIO tag; expected O, B-LABEL or I-LABEL")
        open_label = label if prefix in ("B", "I") else None
    return tuple(spans)
