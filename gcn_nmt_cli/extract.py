"""`gcn-nmt extract`."""

__lazy_modules__ = ["gcn_nmt.pipelines.extractor", "gcn_nmt.pipelines.unmarked_text"]

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.formats.entity_records import PROBABILITY_DECIMALS, format_entity_text
from gcn_nmt.formats.instances import read_classifiable_instances
from gcn_nmt.formats.markup import TAG
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.graphs.entity_text import EntityText
from gcn_nmt.graphs.instance import EntitySentence, Instance
from gcn_nmt.pipelines.entity_types import format_type_mapping, parse_type_overrides
from gcn_nmt.pipelines.extractor import DEFAULT_THRESHOLD, Extraction, RelationExtractor
from gcn_nmt.pipelines.unmarked_text import read_identified_lines
from gcn_nmt_cli.commands import (
    add_checkpoint_arguments,
    add_command,
    load_pipeline_from_args,
    show_progress,
)
from gcn_nmt_cli.streams import (
    add_file_arguments,
    list_input_paths,
    open_output,
    require_output_suffix,
    split_on_idle,
)


def register(commands: Any) -> None:
    """Add the command to the subparsers `commands`."""
    example = 'echo "<e1>Smoke</e1> causes <e2>cancer</e2>." | gcn-nmt extract --path model.pt'
    parser = add_command(commands, "extract", _run_extract, example)
    add_file_arguments(parser, "any input of prepare relations; with --entities, any input of tag")
    add_checkpoint_arguments(parser)
    parser.add_argument(
        "--entities",
        metavar="CHECKPOINT|spacy[:PIPELINE]",
        help="find the entities of unmarked text with this tagger",
    )
    parser.add_argument(
        "--entity-types",
        default="",
        metavar="SOURCE=MODEL,...",
        help="map the tagger's types to the model's, as in GPE=Loc,DATE= (default: by name)",
    )
    parser.add_argument(
        "--threshold",
        type=float,
        help="the minimum probability of a relation between unmarked entities (default: 0.5)",
    )
    parser.add_argument(
        "--pretokenized",
        action="store_true",
        help="with --entities: one sentence per line, split at spaces",
    )


def _run_extract(args: Namespace) -> None:
    """classify marked entities, or find the relations in unmarked text, and write JSON Lines"""
    require_output_suffix(args.output, "JSON Lines", [".jsonl", ".json"])
    if args.pretokenized and not args.entities:
        raise InputError(
            "--pretokenized applies to unmarked text; specify --entities, or remove it"
        )
    with open_output(args.output, list_input_paths(args), keep_partial=True) as file:
        overrides = parse_type_overrides(args.entity_types)
        extractor = load_pipeline_from_args(
            RelationExtractor, args, entities=args.entities, entity_types=overrides
        )
        if any(source != model for source, model in extractor.entity_types.items()):
            print(f"entity types: {format_type_mapping(extractor.entity_types)}", file=sys.stderr)
        groups = split_on_idle(_read_records(args, extractor.entities), args.file)
        lines = chain.from_iterable(_extract(extractor, group, args.threshold) for group in groups)
        for line in show_progress(lines, "extract"):
            file.write(line)
            file.flush()


def _read_records(args: Namespace, entity_count: int) -> Iterator[Any]:
    if not args.entities:
        return read_classifiable_instances(args.file, entity_count)
    lines = read_identified_lines(args.file, pretokenized=args.pretokenized)
    return (_build_record(number, *item) for number, item in enumerate(lines, 1))


def _build_record(number: int, record_id: Any, line: Line) -> EntityText | EntitySentence:
    """Return `line` with an id. The default, `number`, continues after standard input was idle."""
    record_id = str(number if record_id is None else record_id)
    if not isinstance(line, str):
        return EntitySentence(line, (), id=record_id)
    if TAG.search(line):
        raise InputError(
            f"input:{number}: the text has marks such as <e1>; remove them, or --entities"
        )
    return EntityText(record_id, line)


def _extract(
    extractor: "RelationExtractor", records: Iterable[Any], threshold: float | None
) -> Iterator[str]:
    """Yield the output line of each of `records`."""
    for is_marked, group in groupby(records, lambda record: isinstance(record, Instance)):
        if not is_marked:
            results = extractor.find_relations(
                group, DEFAULT_THRESHOLD if threshold is None else threshold
            )
            yield from map(format_entity_text, results)
        elif threshold is None:
            yield from map(_format_extraction, extractor.extract(group))
        else:
            raise InputError(
                "--threshold applies to unmarked text, and the input has marked entities; remove it"
            )


def _format_extraction(extraction: "Extraction") -> str:
    record = extraction._asdict()
    record["probabilities"] = {
        label: round(probability, PROBABILITY_DECIMALS)
        for label, probability in extraction.probabilities.items()
    }
    return json.dumps(record) + "\n"
