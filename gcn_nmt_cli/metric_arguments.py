"""The flags that select the metric of a relation corpus."""

from argparse import ArgumentParser

from gcn_nmt.scoring.relations import METRIC_TITLES


def add_metric_arguments(parser: ArgumentParser) -> None:
    """Add `--metric` and `--negative-label`, the arguments of `RelationMetric.infer`."""
    parser.add_argument(
        "--metric",
        type=_normalize_metric_name,
        choices=list(METRIC_TITLES),
        help="the primary metric for relations (default: inferred from the labels)",
    )
    parser.add_argument(
        "--negative-label",
        metavar="LABEL",
        help='the label that means "no relation", or "" if there is none '
        "(default: a label such as Other, no_relation, NA or None)",
    )


def _normalize_metric_name(name: str) -> str:
    """Accept a metric as it is printed, such as `macro-F1`."""
    return name.lower().replace("-", "_")
