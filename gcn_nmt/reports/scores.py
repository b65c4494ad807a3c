"""The output of `gcn-nmt score`. Each function scores the file `predicted` against `gold`."""

__lazy_modules__ = ["gcn_nmt.scoring.tags", "gcn_nmt.scoring.translations"]

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gcn_nmt.reports.evaluators import evaluate_files
from gcn_nmt.reports.tables import format_text_table
from gcn_nmt.scoring.parses import score_parses
from gcn_nmt.scoring.relation_report import score_relations
from gcn_nmt.scoring.relation_triples import has_triples, score_triples
from gcn_nmt.scoring.relations import RelationMetric
from gcn_nmt.scoring.roles import score_roles
from gcn_nmt.scoring.tags import score_tags
from gcn_nmt.scoring.translations import score_translations

# The key of each column in a row of scores, and its title.
_PRF_COLUMNS = {"precision": "precision", "recall": "recall", "f1": "F1"}
_GOLD_AND_PRF_COLUMNS = {"gold": "gold", **_PRF_COLUMNS}
_RELATION_COLUMNS = {
    "examples": "examples",
    "macro_f1": "macro-F1",
    "undirected_macro_f1": "undirected",
    "micro_f1": "micro-F1",
    "accuracy": "accuracy",
    "yes_no_accuracy": "yes/no",
}
_COLUMN_WIDTH = 12


class ScoreReport(NamedTuple):
    """The same scores as JSON values and as text."""

    values: Mapping[str, Any]
    text: str

    def format(self, as_json: bool) -> str:
        """Return the JSON or the text."""
        return json.dumps(self.values, indent=1) if as_json else self.text


def build_task_report(task: str, gold: Path, predicted: Path) -> ScoreReport:
    """Report the metric of the evaluator of `task`, which is the task's name in commands."""
    evaluation = evaluate_files(task, gold, [predicted])
    score = float(evaluation.score(evaluation.runs[predicted].counts.sum(0).tolist()))
    values = {
        "metric": evaluation.metric,
        **evaluation.settings,
        "score": score,
        "examples": len(evaluation.gold),
    }
    text = f"{evaluation.metric}: {score:.2f}\n{evaluation.description}"
    return ScoreReport(values, text.rstrip())


def build_translation_report(gold: Path, predicted: Path) -> ScoreReport:
    """Report BLEU and chrF, with their signatures."""
    scores = score_translations(gold, predicted)
    values = {name: signed_score._asdict() for name, signed_score in scores.items()}
    lines = [f"{name} {score:6.2f}  {signature}" for name, (score, signature) in scores.items()]
    return ScoreReport(values, "\n".join(lines))


def build_parse_report(gold: Path, predicted: Path) -> ScoreReport:
    """Report precision, recall and F1 for each annotation layer."""
    values = {layer: counts.to_dict() for layer, counts in score_parses(gold, predicted).items()}
    return ScoreReport(values, _format_scores(values, _PRF_COLUMNS))


def build_role_report(gold: Path, predicted: Path) -> ScoreReport:
    """Report the overall scores, and those of each role and each distance."""
    tables = score_roles(gold, predicted)
    sections = [
        _format_scores(tables["all"], _GOLD_AND_PRF_COLUMNS),
        "by role\n" + _format_scores(tables["roles"], _GOLD_AND_PRF_COLUMNS),
        "by distance\n" + _format_scores(tables["distances"], _GOLD_AND_PRF_COLUMNS),
    ]
    return ScoreReport(tables, "\n\n".join(sections))


def build_tag_report(gold: Path, predicted: Path, label_column: int | None = None) -> ScoreReport:
    """Report the scores of all spans and of each type. `label_column` is that of `gold`."""
    overall, by_type = score_tags(gold, predicted, label_column)
    types = {span_type: counts.to_dict() for span_type, counts in by_type.items()}
    sections = [
        _format_scores({"all": overall.to_dict()}, _GOLD_AND_PRF_COLUMNS),
        "by type\n" + _format_scores(types, _GOLD_AND_PRF_COLUMNS),
    ]
    return ScoreReport({**overall.to_dict(), "types": types}, "\n\n".join(sections))


def build_relation_report(
    gold: Path, predicted: Path, metric: str | None = None, negative_label: str | None = None
) -> ScoreReport:
    """Report the result of `score_relations` or `score_triples`, which take the same arguments."""
    if has_triples(gold, predicted):
        return _build_triple_report(score_triples(gold, predicted, metric, negative_label))
    values = score_relations(gold, predicted, metric, negative_label)
    primary_metric = RelationMetric(values["metric"], tuple(values["negative_labels"]))
    score = values[primary_metric.name]
    lines = [
        f"{primary_metric.title}: {score:.2f}, {primary_metric.describe_negative_labels()}",
        "",
        _format_scores({"all": values, **values["subsets"]}, _RELATION_COLUMNS),
        "",
        _format_scores(values["relations"], _GOLD_AND_PRF_COLUMNS),
    ]
    if values["unanswered"]:
        lines.append(f"unanswered: {values['unanswered']}")
    if values["never_predicted"]:
        lines.append(f"never predicted: {', '.join(values['never_predicted'])}")
    if values["not_in_gold"]:
        lines.append(f"not in gold: {', '.join(values['not_in_gold'])}")
    return ScoreReport(values, "\n".join(lines))


def _build_triple_report(values: Mapping[str, Any]) -> ScoreReport:
    totals = {name: values[name] for name in ("entities", "strict", "boundaries")}
    sections = [
        f"strict F1: {values['strict_f1']:.2f}, entity F1: {values['entities']['f1']:.2f}",
        _format_scores(totals, _GOLD_AND_PRF_COLUMNS),
        "by entity type\n" + _format_scores(values["entity_types"], _GOLD_AND_PRF_COLUMNS),
        "by relation\n" + _format_scores(values["relations"], _GOLD_AND_PRF_COLUMNS),
    ]
    if "best_threshold" in values:
        sections.append(
            f"best --threshold on this data: {values['best_threshold']}, "
            f"with strict F1 {values['best_threshold_f1']:.2f}"
        )
    return ScoreReport(values, "\n\n".join(sections))


def _format_scores(rows: Mapping[str, Mapping[str, float]], columns: Mapping[str, str]) -> str:
    table = [["", *columns.values()]]
    for name, scores in rows.items():
        table.append([name, *(_format_number(scores[key]) for key in columns)])
    return format_text_table(table, _COLUMN_WIDTH)


def _format_number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"
