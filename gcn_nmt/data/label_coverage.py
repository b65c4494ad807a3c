"""Detection of input whose arc labels follow another scheme than a model's training data."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import ROOT, Sentence

logger = logging.getLogger(__name__)

_WARNING_FRACTION = 0.05
_ERROR_FRACTION = 0.5
# With fewer unknown arcs than this, rare labels explain any fraction.
_MIN_UNKNOWN_ARCS = 3
_MAX_LISTED_LABELS = 5


class LabelCoverage:
    """Counts the arcs whose labels a model does not know, and reports them once per graph."""

    def __init__(self, known_labels: Mapping[str, Iterable[str]], warn_only: bool = False) -> None:
        """Start with no arcs.

        Args:
            known_labels: For each graph that the model reads, the labels of its training data.
            warn_only: Never raise. A model that ignores labels is affected only by the different
                tree structure that another scheme implies.
        """
        self._warn_only = warn_only
        self._known_labels = {graph: dict.fromkeys(names) for graph, names in known_labels.items()}
        self._label_counts = {graph: Counter[str]() for graph in known_labels}
        self._warned_graphs: set[str] = set()

    def reset_counts(self) -> None:
        """Start counting another input. A graph that was reported is not warned about again."""
        for label_counts in self._label_counts.values():
            label_counts.clear()

    def check_sentences(self, sentences: Iterable[Sentence], source: str = "the input") -> None:
        """Add the arcs of `sentences` to the counts, and check the totals so far.

        Args:
            sentences: More input of the model. The arc of a tree's root is not counted.
            source: What the messages call the input.

        Raises:
            InputError: If most arcs of a graph have an unknown label.
        """
        for sentence in sentences:
            for graph, label_counts in self._label_counts.items():
                arcs = sentence.graphs.get(graph, ())
                label_counts.update(arc.label for arc in arcs if arc.head != ROOT)
        for graph in self._label_counts:
            self._check_graph(graph, source)

    def _check_graph(self, graph: str, source: str) -> None:
        known_labels = self._known_labels[graph]
        label_counts = self._label_counts[graph]
        unknown_counts = Counter(
            {label: count for label, count in label_counts.items() if label not in known_labels}
        )
        unknown_count = unknown_counts.total()
        arc_count = label_counts.total()
        if unknown_count < max(_MIN_UNKNOWN_ARCS, _WARNING_FRACTION * arc_count):
            return
        fraction = unknown_count / arc_count
        unknown_examples = [label for label, _ in unknown_counts.most_common(_MAX_LISTED_LABELS)]
        known_examples = list(known_labels)[:_MAX_LISTED_LABELS]
        message = (
            f"{unknown_count:,} of {arc_count:,} arcs ({fraction:.0%}) of the graph {graph!r} in "
            f"{source} have labels that the training data lacks ({', '.join(unknown_examples)}); "
            f"expected labels such as {', '.join(known_examples)}; "
            "use the annotator or the label scheme of the training data"
        )
        if fraction > _ERROR_FRACTION and not self._warn_only:
            raise InputError(message)
        if graph not in self._warned_graphs:
            self._warned_graphs.add(graph)
            logger.warning(message)


def check_label_coverage(
    sentences: Iterable[Sentence],
    known_labels: Mapping[str, Iterable[str]],
    source: str = "the input",
) -> None:
    """Warn if many arcs have an unknown label, and raise `InputError` if most do.

    Args:
        sentences: The whole input. For a stream, use `LabelCoverage`.
        known_labels: For each graph that the model reads, the labels of its training data.
        source: What the messages call the input.
    """
    LabelCoverage(known_labels).check_sentences(sentences, source)
