"""`gcn-nmt show`."""

__lazy_modules__ = [
    "gcn_nmt.annotate.annotator",
    "gcn_nmt.pipelines.base",
    "gcn_nmt.pipelines.inspection",
    "gcn_nmt.reports.figures",
    "gcn_nmt.reports.sentences_page",
]

from argparse import Namespace
from collections.abc import Iterable
from itertools import islice
from typing import Any

from gcn_nmt.annotate.annotator import Annotator
from gcn_nmt.errors import InputError
from gcn_nmt.formats.compression import get_format_suffix
from gcn_nmt.pipelines.base import load_pipeline
from gcn_nmt.pipelines.inspection import Inspection
from gcn_nmt.reports.figures import render_image
from gcn_nmt.reports.sentences_page import render_sentences_page
from gcn_nmt_cli.commands import (
    add_annotator_arguments,
    add_command,
    get_annotator_config,
    get_checkpoint_paths,
)
from gcn_nmt_cli.streams import (
    add_stream_arguments,
    list_input_paths,
    open_output,
    read_input,
    require_output_suffix,
)

_SUFFIXES = {"html": [".html", ".htm"], "svg": [".svg"], "png": [".png"], "pdf": [".pdf"]}
_MAX_PAGE_RECORD_COUNT = 100  # a browser is slow on a longer page


def register(commands: Any) -> None:
    """Add the command to the subparsers `commands`."""
    example = 'echo "A dog runs." | gcn-nmt show -o dog.svg'
    parser = add_command(commands, "show", _run_show, example)
    add_stream_arguments(parser)
    parser.add_argument(
        "--path", metavar="CHECKPOINT", help="add this model's gates, attention and output"
    )
    parser.add_argument("--line", type=int, metavar="N", help="draw only the N-th record")
    parser.add_argument(
        "--format", choices=list(_SUFFIXES), help="default: that of the suffix of -o, else html"
    )
    add_annotator_arguments(parser)


def _run_show(args: Namespace) -> None:
    """draw sentences, with their trees above and their roles below"""
    named_format = get_format_suffix(args.output).removeprefix(".") if args.output else None
    output_format = args.format or (named_format if named_format in _SUFFIXES else "html")
    accepted_suffixes = _SUFFIXES[output_format]
    format_name = output_format.upper() if args.format else "HTML, SVG, PNG or PDF"
    require_output_suffix(args.output, format_name, accepted_suffixes)
    with open_output(args.output, list_input_paths(args)) as file:
        if output_format in ("png", "pdf") and file.isatty():
            raise InputError(f"--format {output_format} is binary; specify -o FILE")
        inspections = _inspect_input(args, output_format)
        if output_format == "html":
            file.writelines(render_sentences_page(inspections, args.line or 1, args.path))
        else:
            file.buffer.write(render_image(inspections[0], output_format))


def _inspect_input(args: Namespace, output_format: str) -> "list[Inspection]":
    config = get_annotator_config(args)
    if not args.path:
        lines = _select_records(read_input(args), args.line, output_format)
        return list(map(Inspection, Annotator(config).annotate_unannotated(lines)))
    pipeline = load_pipeline(get_checkpoint_paths(args), config)
    records = pipeline.read_records(args.file, args.source_format, args.pretokenized)
    return list(map(pipeline.inspect, _select_records(records, args.line, output_format)))


def _select_records[T](
    records: Iterable[T], record_number: int | None, output_format: str
) -> list[T]:
    """Return the record `record_number`, counted from 1, or if that is None, all `records`."""
    max_count = _MAX_PAGE_RECORD_COUNT if output_format == "html" else 1
    if record_number is None:
        selected_records = list(islice(records, max_count + 1))
    elif record_number < 1:
        raise InputError(f"--line is {record_number}; expected 1 or more")
    else:
        selected_records = list(islice(records, record_number - 1, record_number))
    if not selected_records:
        remedy = "a smaller --line" if record_number else "an input that is not empty"
        raise InputError(f"the input has no record {record_number or 1}; specify {remedy}")
    if len(selected_records) > max_count:
        raise InputError(
            f"the input has more records than the limit of {max_count} for "
            f"{output_format.upper()}; specify --line N"
        )
    return selected_records
