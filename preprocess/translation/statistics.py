"""The statistics of one split of translation data. The manifest stores the fields by name."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.graphs.sentence import EXTRA_NODES, ROLES, ROOT, SYNTAX, Sentence


@dataclass
class SplitStatistics:
    """Counts over the pairs that were kept, except for `dropped`.

    Attributes:
        pairs: The number of pairs.
        words: The number of source words.
        longest_source: The token count of the longest source.
        multi_sentence_pairs: The sources of several sentences. An estimate in a large split.
        without_predicate: The sources whose role graph has no predicate.
        roles_on_dependencies: The role arcs that join the same words as a dependency arc.
        arcs: The number of arcs in each graph.
        unannotated: For each graph, the sources that lack it.
        untagged: For each tag, the nonempty sources that lack it.
        dropped: The number of dropped pairs, by reason.
    """

    pairs: int = 0
    words: int = 0
    longest_source: int = 0
    multi_sentence_pairs: int = 0
    without_predicate: int = 0
    roles_on_dependencies: int = 0
    arcs: Counter[str] = field(default_factory=Counter)
    unannotated: Counter[str] = field(default_factory=Counter)
    untagged: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)

    def add(
        self, source: Sentence, token_count: int, graphs: Iterable[str], tags: Iterable[str]
    ) -> None:
        """Count a `source` of `token_count` tokens, which should have `graphs` and `tags`."""
        self.pairs += 1
        self.words += len(source.words)
        self.longest_source = max(self.longest_source, token_count)
        for name in graphs:
            if name not in source.graphs and name != EXTRA_NODES:
                self.unannotated[name] += 1
        for name in tags:
            if name not in source.tags and source.words:
                self.untagged[name] += 1
        for name, arcs in source.graphs.items():
            self.arcs[name] += sum(arc.head != ROOT for arc in arcs)
        if ROLES in source.graphs:
            self.without_predicate += not source.predicates
            self.roles_on_dependencies += _count_roles_on_dependencies(source)

    def describe(self, split: str) -> str:
        """Return a few lines about the split named `split`."""
        heading = f"{split}: {self.pairs:,} pairs kept, {sum(self.dropped.values()):,} dropped"
        if self.dropped:
            reasons = [f"{count:,} {reason}" for reason, count in self.dropped.items()]
            heading += f" ({', '.join(reasons)})"
        mean_arcs = [f"{count / self.pairs:.1f} {name}" for name, count in self.arcs.items()]
        mean_words = self.words / self.pairs
        lines = [
            heading,
            f"  a sentence has {mean_words:.1f} words; arcs: {', '.join(mean_arcs) or 'none'}",
        ]
        if ROLES in self.arcs:
            annotated_count = self.pairs - self.unannotated.get(ROLES, 0)
            repeated_fraction = self.roles_on_dependencies / max(self.arcs[ROLES], 1)
            lines.append(
                f"  {self.without_predicate / annotated_count:.1%} of sentences have no predicate; "
                f"{repeated_fraction:.1%} of role arcs repeat a dependency arc"
            )
        for name, count in self.unannotated.items():
            lines.append(
                f"  no {name} annotation, and so no such arcs: {count:,} of {self.pairs:,}"
            )
        return "\n".join(lines)


def describe_translation_data(directory: DatasetDirectory) -> str:
    """Return the statistics of each split, the vocabulary size and the names of the tags."""
    lines = []
    for split, stored_statistics in directory.splits.items():
        lines.append(SplitStatistics(**stored_statistics).describe(split))
    schema = directory.schema
    tag_names = ", ".join(schema.tags) or "none"
    lines.append(f"{len(schema.target_tokenizer):,} subwords; source tags: {tag_names}")
    return "\n".join(lines)


def _count_roles_on_dependencies(source: Sentence) -> int:
    """Count in either direction, since a graph layer sends messages both ways."""
    dependencies = {arc[:2] for arc in source.graphs.get(SYNTAX, ())}
    count = 0
    for predicate, argument, _ in source.graphs[ROLES]:
        count += (predicate, argument) in dependencies or (argument, predicate) in dependencies
    return count
