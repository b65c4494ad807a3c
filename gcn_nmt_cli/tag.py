"""`gcn-nmt tag`."""

__lazy_modules__ = [
    "gcn_nmt.formats.tag_columns",
    "gcn_nmt.pipelines.tagger",
    "gcn_nmt.pipelines.unmarked_text",
]

import json
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import chain, tee
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.formats.compression import get_format_suffix
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.formats.tag_columns import format_tag_table
from gcn_nmt.pipelines.tagger import TaggedText, Tagger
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

_SUFFIXES = {"jsonl": [".jsonl", ".json"], "columns": [".conll", ".tsv", ".iob2", ".bio"]}


def register(commands: Any) -> None:
    """Add the command to the subparsers `commands`."""
    example = 'echo "Ada Byron left London." | gcn-nmt tag --path model.pt'
    parser = add_command(commands, "tag", _run_tag, example)
    add_file_arguments(parser, "text with one paragraph per line, or any input of prepare tags")
    parser.add_argument(
        "--source-format",
        choices=["text", "columns", "conllu", "conll2009", "jsonl"],
        help="default: detected from the file's name and first rows; text for a pipe",
    )
    parser.add_argument(
        "--pretokenized", action="store_true", help="one sentence per line, split at spaces"
    )
    parser.add_argument(
        "--format",
        choices=list(_SUFFIXES),
        help="one JSON line per record, or one word and its BIO tag per row "
        "(default: columns if -o is named *.conll, else jsonl)",
    )
    mentions = parser.add_mutually_exclusive_group()
    mentions.add_argument(
        "--entities",
        metavar="CHECKPOINT",
        help="for a model with --entity-pooling: a tagger that finds the entity mentions",
    )
    mentions.add_argument(
        "--entity-column", type=int, metavar="N", help="or the input's column that has them"
    )
    add_checkpoint_arguments(parser)


def _run_tag(args: Namespace) -> None:
    """find named entities or event triggers, and write them with character offsets"""
    is_named_columns = args.output and get_format_suffix(args.output) in _SUFFIXES["columns"]
    output_format = args.format or ("columns" if is_named_columns else "jsonl")
    require_output_suffix(args.output, output_format, _SUFFIXES[output_format])
    with open_output(args.output, list_input_paths(args), keep_partial=True) as file:
        tagger = _load_tagger(args)
        records = read_identified_lines(
            args.file, args.source_format, args.pretokenized, args.entity_column
        )
        groups = split_on_idle(records, args.file)
        results = chain.from_iterable(_tag_records(tagger, group) for group in groups)
        for number, (record_id, result) in enumerate(show_progress(results, "tag"), 1):
            if output_format == "columns":
                file.writelines(map(format_tag_table, result.sentences))
            else:
                file.write(_format_json(number if record_id is None else record_id, result))
            file.flush()


def _load_tagger(args: Namespace) -> "Tagger":
    tagger: Tagger = load_pipeline_from_args(Tagger, args)
    if (args.entities or args.entity_column is not None) and not tagger.reads_mentions:
        flag = "--entities" if args.entities else "--entity-column"
        raise InputError(f"--path was trained without --entity-pooling; remove {flag}")
    if args.entities:
        tagger.mention_tagger = Tagger.load(
            args.entities, args.device, args.precision, args.parser, args.srl
        )
    return tagger


def _tag_records(
    tagger: "Tagger", records: Iterable[tuple[Any, Line]]
) -> "Iterator[tuple[Any, TaggedText]]":
    """Yield the id and the result of each of `records`."""
    input_records, output_records = tee(records)
    for result in tagger.tag(line for _, line in input_records):
        record_id, _ = next(output_records)
        yield record_id, result


def _format_json(record_id: Any, result: "TaggedText") -> str:
    spans = [span._asdict() for span in result.spans]
    return json.dumps({"id": record_id, "text": result.text, "spans": spans}) + "\n"
