"""Scores for semantic roles, by the rules of the CoNLL-2009 shared task's scorer, `eval09.pl`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from gcn_nmt.formats.frames import read_frames
from gcn_nmt.graphs.sentence import Arc, Frame
from gcn_nmt.scoring.matches import PRFCounts

type ScoreTable = dict[str, dict[str, float]]

# The smallest distance in each bucket, in words between predicate and argument, and its name.
_DISTANCE_BUCKETS = {0: "0", 1: "1", 2: "2", 3: "3-4", 5: "5-7", 8: "8-12", 13: "13+"}
_LEMMA_AND_SENSE = re.compile(r"[^.]+\.([^.]+)")


def match_frames(gold: Sequence[Frame], predicted: Sequence[Frame]) -> tuple[PRFCounts, PRFCounts]:
    """Count the senses and the arguments of one sentence. Their sum gives the labeled F1."""
    senses = PRFCounts.from_items(_collect_senses(gold), _collect_senses(predicted))
    arguments = PRFCounts.from_items(collect_arcs(gold), collect_arcs(predicted))
    return senses, arguments


def score_roles(gold: Path, predicted: Path) -> dict[str, ScoreTable]:
    """Return the tables `all`, `roles` and `distances`, over the sentences that have gold roles."""
    overall = defaultdict[str, PRFCounts](PRFCounts)
    by_role = defaultdict[str, PRFCounts](PRFCounts)
    by_distance = dict.fromkeys(_DISTANCE_BUCKETS.values(), PRFCounts())
    for sentence, predicted_frames in read_frames(gold, predicted):
        gold_frames = sentence.frames
        for name, counts in _count_overall(gold_frames, predicted_frames).items():
            overall[name] = overall[name].plus(counts)
        gold_arcs = collect_arcs(gold_frames)
        predicted_arcs = collect_arcs(predicted_frames)
        for arc in gold_arcs | predicted_arcs:
            counts = PRFCounts.from_items(gold_arcs & {arc}, predicted_arcs & {arc})
            bucket = _get_distance_bucket(arc)
            by_role[arc.label] = by_role[arc.label].plus(counts)
            by_distance[bucket] = by_distance[bucket].plus(counts)
    roles_by_frequency = sorted(by_role, key=lambda role: (-by_role[role].gold, role))
    return {
        "all": _to_table(overall),
        "roles": _to_table({role: by_role[role] for role in roles_by_frequency}),
        "distances": _to_table(by_distance),
    }


def _count_overall(gold: Sequence[Frame], predicted: Sequence[Frame]) -> dict[str, PRFCounts]:
    senses, arguments = match_frames(gold, predicted)
    gold_predicates = [frame.word for frame in gold]
    predicted_predicates = [frame.word for frame in predicted]
    return {
        "labelled": senses.plus(arguments),
        "arguments": arguments,
        "senses": senses,
        "predicates": PRFCounts.from_items(gold_predicates, predicted_predicates),
    }


def _to_table(rows: Mapping[str, PRFCounts]) -> ScoreTable:
    return {name: counts.to_dict() for name, counts in rows.items()}


def _get_distance_bucket(arc: Arc) -> str:
    distance = abs(arc.head - arc.dependent)
    return _DISTANCE_BUCKETS[max(start for start in _DISTANCE_BUCKETS if start <= distance)]


def collect_arcs(frames: Iterable[Frame]) -> set[Arc]:
    arcs: set[Arc] = set()
    for frame in frames:
        arcs.update(Arc(frame.word, argument, role) for argument, role in frame.arguments)
    return arcs


def _collect_senses(frames: Iterable[Frame]) -> list[tuple[int, str]]:
    return [(frame.word, _normalize_sense(frame.name)) for frame in frames]


def _normalize_sense(roleset: str) -> str:
    """Return the part of a roleset that the official scorer compares.

    That is the part after the dot if there is exactly one dot, with text on both sides, and
    otherwise the whole roleset. A sense that is a number is compared without leading zeros.
    """
    match = _LEMMA_AND_SENSE.fullmatch(roleset)
    sense = match[1] if match else roleset
    is_number = sense.isascii() and sense.isdigit()
    return (sense.lstrip("0") or "0") if is_number else sense
