"""`gcn-nmt compare`."""

__lazy_modules__ = [
    "gcn_nmt.reports.comparison",
    "gcn_nmt.reports.comparison_page",
    "gcn_nmt.reports.comparison_tables",
    "gcn_nmt.reports.sources",
    "gcn_nmt.reports.training_records",
]

from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.io.overwrite_guard import require_distinct_output
from gcn_nmt.reports.comparison import Comparison
from gcn_nmt.reports.comparison_page import render_comparison_page, write_plots
from gcn_nmt.reports.comparison_tables import format_comparison
from gcn_nmt.reports.evaluators import list_evaluated_tasks
from gcn_nmt.reports.sources import add_missing_graphs, add_missing_trees, read_sources
from gcn_nmt.reports.training_records import read_save_directories
from gcn_nmt_cli import study, tag_data
from gcn_nmt_cli.commands import add_annotator_arguments, add_command, get_annotator_config
from gcn_nmt_cli.metric_arguments import add_metric_arguments
from gcn_nmt_cli.streams import list_input_paths, open_output, require_output_suffix


def register(commands: Any) -> None:
    """Add `compare` and `study` to the subparsers `commands`."""
    example = "gcn-nmt compare translation --gold test.de --system base a1 a2 --system graph b1 b2"
    parser = add_command(commands, "compare", _compare_systems, example)
    parser.add_argument("task", choices=list_evaluated_tasks())
    parser.add_argument("--gold", type=Path, required=True, help="as for gcn-nmt score")
    parser.add_argument(
        "--system",
        nargs="+",
        action="append",
        required=True,
        metavar=("NAME", "FILE"),
        help="a name, and the output of each seed; the first system is the baseline",
    )
    parser.add_argument(
        "--save-dirs",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "DIRECTORY"),
        help="a system's name, and the --save-dir of each seed; adds its size and training time, "
        "and from DIRECTORY/train.log its learning curves",
    )
    parser.add_argument("--source", type=Path, help="the translated text, for the report")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write an HTML page")
    study.add_output_arguments(parser)
    add_metric_arguments(parser)
    tag_data.add_label_column_argument(parser)
    add_annotator_arguments(parser)
    study.register(commands)


def _compare_systems(args: Namespace) -> None:
    """compare systems over their seeds, with a significance test"""
    systems: dict[str, list[Path]] = {}
    input_paths = [args.gold, args.source, *list_input_paths(args)]
    for name, *file_names in args.system:
        if name in systems:
            raise InputError(f"two systems have one name, {name!r}; specify distinct names")
        systems[name] = [Path(file_name) for file_name in file_names]
        input_paths.extend(systems[name])
    require_distinct_output(args.report, input_paths, "--report")
    require_output_suffix(args.report, "HTML", [".html", ".htm"], "--report")
    training_records = {}
    for name, *directories in args.save_dirs:
        if name not in systems or name in training_records or not directories:
            raise InputError(
                f"--save-dirs {name!r}: expected the name of a --system and then directories, "
                "once for each system"
            )
        training_records[name] = read_save_directories(map(Path, directories))
    sources = read_sources(args.source) if args.source else None
    comparison = Comparison.from_paths(
        args.task,
        args.gold,
        systems,
        sources,
        metric=args.metric,
        negative_label=args.negative_label,
        label_column=args.label_column,
    )
    comparison = replace(comparison, training_records=training_records)
    print(format_comparison(comparison, args.format))
    if not (args.report or args.plots):
        return
    config = get_annotator_config(args)
    parsed_sources = add_missing_trees(comparison.evaluation.sources, config)
    if args.plots:
        write_plots(comparison, args.plots, parsed_sources)
    if args.report:
        annotate = partial(add_missing_graphs, config=config)
        with open_output(args.report, input_paths, "--report") as file:
            file.write(render_comparison_page(comparison, annotate, parsed_sources))
