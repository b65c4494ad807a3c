"""The graphs and tags that a model of a record directory can read, and their labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.graphs.sentence import EXTRA_NODES, Sentence

MAX_UNTAGGED_FRACTION = 0.01
"""The fraction of a split that may lack a tag. A model reads those values as unknown."""
_MISSING_PREFIX = "without "


class LabelSets(NamedTuple):
    """The sorted labels of each graph and tag, and why others are omitted.

    `missing_counts` has manifest entries for each split: `without NAME` is the number of sentences
    that lack the omitted graph or tag `NAME`.
    """

    graphs: dict[str, list[str]]
    tags: dict[str, list[str]]
    missing_counts: dict[str, dict[str, int]]


def collect_label_sets(
    splits: Mapping[str, Sequence[Sentence]], tag_names: Sequence[str]
) -> LabelSets:
    """Collect the training labels of the graphs that all sentences have, and tags nearly all have.

    Args:
        splits: The sentences of each split, including `train`.
        tag_names: The tags that the task's model can read.
    """
    arc_labels: dict[str, set[str]] = {}
    tag_labels: dict[str, set[str]] = {}
    for sentence in splits["train"]:
        for name, labels in sentence.list_labels().items():
            arc_labels.setdefault(name, set()).update(labels)
        for name in sentence.tags.keys() & tag_names:
            tag_labels.setdefault(name, set()).update(sentence.tags[name])

    training_names = {*arc_labels, *tag_labels} - {EXTRA_NODES}  # any sentence may have none
    omitted_names = set()
    missing_counts: dict[str, dict[str, int]] = {}
    for split, sentences in splits.items():
        counts = Counter[str]()
        for sentence in sentences:
            counts.update(training_names - sentence.parts)
        missing_counts[split] = {}
        for name, count in sorted(counts.items()):
            if name in arc_labels or count > MAX_UNTAGGED_FRACTION * len(sentences):
                omitted_names.add(name)
                missing_counts[split][_MISSING_PREFIX + name] = count

    graphs = {name: sorted(arc_labels[name]) for name in sorted(arc_labels.keys() - omitted_names)}
    kept_tags = tag_labels.keys() - omitted_names
    tags = {name: sorted(tag_labels[name]) for name in tag_names if name in kept_tags}
    return LabelSets(graphs, tags, missing_counts)


def describe_omitted_annotations(directory: DatasetDirectory) -> list[str]:
    """Return a line for each split that caused a graph or tag of `directory` to be omitted."""
    lines = []
    for split, statistics in directory.splits.items():
        for key, count in statistics.items():
            if key.startswith(_MISSING_PREFIX):
                name = key.removeprefix(_MISSING_PREFIX)
                lines.append(f"no model will read {name}: {split} has {count:,} without it")
    return lines
