"""Evaluators: they turn the output files of a task into statistics and text for each example.

An evaluator is a function `(gold: Path, files: Sequence[Path], **options) -> EvaluationResult`.
`gcn-nmt score`, `compare` and `study` need nothing else from a task.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sacrebleu import BLEU, CHRF

from gcn_nmt.formats.frames import read_gold_frames, read_predicted_frames
from gcn_nmt.formats.relation_labels import LabelRecord, read_label_records
from gcn_nmt.graphs.sentence import Frame, Sentence
from gcn_nmt.scoring.bleu import compute_bleu, count_bleu_statistics
from gcn_nmt.scoring.chrf import compute_chrf, count_chrf_statistics
from gcn_nmt.scoring.matches import PRFCounts
from gcn_nmt.scoring.relation_predictions import read_predicted_labels, resolve_metric
from gcn_nmt.scoring.relations import METRIC_TITLES, RelationCounts
from gcn_nmt.scoring.roles import collect_arcs, match_frames
from gcn_nmt.scoring.significance import Counts, ScoreFunction
from gcn_nmt.scoring.translations import format_signature, read_hypotheses, read_references


class Metric(NamedTuple):
    """A metric of a task. A higher score is better.

    Attributes:
        name: The name, as it is printed.
        score: Computes the metric from a run's statistics, summed over examples.
        signature: sacreBLEU's signature of the metric's settings, if it has one.
    """

    name: str
    score: ScoreFunction
    signature: str = ""


class Link(NamedTuple):
    """Two spans of one source whose relation is predicted, such as a predicate and an argument."""

    example_index: int
    first_words: range
    second_words: range


class LinkCounts(NamedTuple):
    """A run's gold and predicted links, and the primary metric's statistics [links, statistics]."""

    links: Sequence[Link]
    counts: Counts


class Run(NamedTuple):
    """The output of one model on the test set.

    Attributes:
        counts: The sufficient statistics of the metrics, [examples, statistics].
        texts: Each example's prediction, as a report shows it.
        other_counts: The statistics of each metric that does not use `counts`, by its name.
        links: The statistics of each link, if the evaluation has `gold_links`.
    """

    counts: Counts
    texts: Sequence[str]
    other_counts: Mapping[str, Counts] = {}
    links: LinkCounts | None = None


@dataclass(frozen=True)
class EvaluationResult:
    """Several runs on one test set.

    Attributes:
        metric: The name of the primary metric, as it is printed. A higher score is better.
        score: Computes the metric from a run's statistics, summed over examples.
        gold: Each example's gold annotation, as a report shows it.
        sources: Each example's input, or None if the gold file does not contain it.
        runs: The run in each file.
        settings: The settings of the metric, which are added to JSON output.
        description: One line that states `settings`, which is added to other output.
        signature: The signature of the primary metric.
        other_metrics: The metrics that a comparison reports after the primary one.
        gold_links: The links that are scored by their distance in the dependency tree.
    """

    metric: str
    score: ScoreFunction
    gold: Sequence[str]
    sources: Sequence[Sentence | None]
    runs: dict[Path, Run]
    settings: Mapping[str, Any] = field(default_factory=dict)
    description: str = ""
    signature: str = ""
    other_metrics: Sequence[Metric] = ()
    gold_links: Sequence[Link] = ()

    @property
    def metrics(self) -> list[Metric]:
        """The primary metric, and then the others."""
        return [Metric(self.metric, self.score, self.signature), *self.other_metrics]


PRECISION_AND_RECALL = (
    Metric("precision", lambda counts: PRFCounts(*counts).precision),
    Metric("recall", lambda counts: PRFCounts(*counts).recall),
)
"""The other metrics of an evaluation whose statistics are `PRFCounts`."""


def evaluate_translations(gold: Path, files: Sequence[Path]) -> EvaluationResult:
    """Evaluate the translations in each of `files` by BLEU and chrF against those in `gold`."""
    references = read_references(gold)
    runs = {}
    for path in files:
        hypotheses = read_hypotheses(path, gold, references)
        counts = [
            count_bleu_statistics([hypothesis], [reference])
            for hypothesis, reference in zip(hypotheses, references, strict=True)
        ]
        other_counts = {"chrF": count_chrf_statistics(hypotheses, references)}
        runs[path] = Run(np.array(counts, float), hypotheses, other_counts)
    return EvaluationResult(
        metric="BLEU",
        score=compute_bleu,
        gold=references,
        sources=[None] * len(references),
        runs=runs,
        signature=format_signature(BLEU),
        other_metrics=[Metric("chrF", compute_chrf, format_signature(CHRF))],
    )


def evaluate_relations(
    gold: Path, files: Sequence[Path], metric: str | None = None, negative_label: str | None = None
) -> EvaluationResult:
    """Evaluate predicted relations by the primary metric of the data.

    Args:
        gold: Labeled examples, or a table of ids and labels.
        files: The predictions of each run.
        metric: The name of the primary metric. By default it is that of the data.
        negative_label: The label that means "no relation", or "" if there is none.
    """
    records = read_label_records(gold)
    gold_labels = [record.label for record in records]
    predictions = {path: read_predicted_labels(path, records) for path in files}
    all_labels = set(gold_labels)
    for predicted_labels in predictions.values():
        all_labels.update(label for label in predicted_labels if label is not None)
    primary_metric = resolve_metric(gold, gold_labels, all_labels, metric, negative_label)
    relations = RelationCounts.from_labels([], [], all_labels).relations

    @cache  # the bootstrap of each metric has the same samples
    def compute_scores(counts: tuple[int, ...]) -> dict[str, float]:
        return RelationCounts(relations, counts).compute_scores(primary_metric)

    def compute_score(name: str, counts: list[int]) -> float:
        return compute_scores(tuple(counts))[name]

    other_titles = dict(METRIC_TITLES)
    del other_titles[primary_metric.name]
    if primary_metric.name != "accuracy":
        average = primary_metric.name.removesuffix("_f1")
        other_titles |= {
            f"{average}_{name}": f"{average}-{name}" for name in ("precision", "recall")
        }
    elif not primary_metric.negative_labels:
        del other_titles["micro_f1"]  # equals the accuracy
    links = []
    for index, record in enumerate(records):
        if len(record.entities) == 2:
            first_words, second_words = (range(start, end) for start, end, _ in record.entities)
            links.append(Link(index, first_words, second_words))

    runs = {}
    for path, predicted_labels in predictions.items():
        pairs = list(zip(gold_labels, predicted_labels, strict=True))
        counts_by_pair = {
            (label, prediction): RelationCounts.from_labels([label], [prediction], relations).counts
            for label, prediction in set(pairs)
        }
        counts = np.array([counts_by_pair[pair] for pair in pairs], float)
        link_counts = LinkCounts(links, counts[[link.example_index for link in links]])
        runs[path] = Run(counts, [label or "" for label in predicted_labels], links=link_counts)
    return EvaluationResult(
        metric=primary_metric.title,
        score=partial(compute_score, primary_metric.name),
        gold=list(map(_format_label_record, records)),
        sources=[record.sentence for record in records],
        runs=runs,
        settings={"negative_labels": list(primary_metric.negative_labels)},
        description=primary_metric.describe(),
        other_metrics=[
            Metric(title, partial(compute_score, name)) for name, title in other_titles.items()
        ],
        gold_links=links,
    )


def evaluate_roles(gold: Path, files: Sequence[Path]) -> EvaluationResult:
    """Evaluate the frames in each of `files` by argument F1 against those in `gold`.

    Only the labeled F1 includes senses, which dilute the effect of a graph.
    """
    sentences = read_gold_frames(gold)
    runs = {}
    for path in files:
        pairs = read_predicted_frames(path, sentences)
        matches = [match_frames(sentence.frames, frames) for sentence, frames in pairs]
        counts = np.array(matches, float)  # [sentences, senses and arguments, statistics]
        texts = [_format_frames(sentence, frames) for sentence, frames in pairs]
        runs[path] = Run(
            counts[:, 1], texts, {"labeled F1": counts.sum(1)}, _count_role_links(pairs)
        )
    sources = [sentence for sentence, _ in pairs]
    gold_texts = [_format_frames(sentence, sentence.frames) for sentence in sources]
    return EvaluationResult(
        metric="argument F1",
        score=_compute_f1,
        gold=gold_texts,
        sources=sources,
        runs=runs,
        other_metrics=[*PRECISION_AND_RECALL, Metric("labeled F1", _compute_f1)],
        gold_links=_count_role_links([(sentence, ()) for sentence in sources]).links,
    )


def _count_role_links(pairs: Sequence[tuple[Sentence, Sequence[Frame]]]) -> LinkCounts:
    """Count each argument that is in a gold sentence of `pairs` or in its predicted frames."""
    links = []
    counts = []
    for index, (sentence, frames) in enumerate(pairs):
        gold_arcs = collect_arcs(sentence.frames)
        predicted_arcs = collect_arcs(frames)
        for arc in gold_arcs | predicted_arcs:
            predicate, argument, _ = arc
            links.append(
                Link(index, range(predicate, predicate + 1), range(argument, argument + 1))
            )
            counts.append(PRFCounts.from_items(gold_arcs & {arc}, predicted_arcs & {arc}))
    return LinkCounts(links, np.array(counts, float).reshape(-1, len(PRFCounts._fields)))


def _compute_f1(counts: list[int]) -> float:
    return PRFCounts(*counts).f1


def _format_label_record(record: LabelRecord) -> str:
    """Format the label and any entities as `Work_For: Ana, Acme`."""
    words = record.sentence.words if record.sentence else ()
    names = ", ".join(" ".join(words[start:end]) for start, end, _ in record.entities)
    return f"{record.label}: {names}" if names else record.label


def _format_frames(sentence: Sentence, frames: Sequence[Frame]) -> str:
    """Format each frame as `sold(A0: Ana, A1: it)`."""
    texts = []
    for frame in frames:
        arguments = ", ".join(f"{role}: {sentence.words[word]}" for word, role in frame.arguments)
        texts.append(f"{sentence.words[frame.word]}({arguments})")
    return "  ".join(texts)
