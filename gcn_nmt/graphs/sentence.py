"""`Sentence`, the type that carries words with their tags and graphs.

Word indices start at 0. An arc points from a head to its dependent; in a role graph, that is from
a predicate to the head word of an argument. The head of a tree's root is `ROOT`. A node that is
not a word has an index after those of the words.
"""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gcn_nmt.errors import InputError
from gcn_nmt.graphs.drawing import DrawnArc, render_svg
from gcn_nmt.graphs.metadata import NO_METADATA, Metadata

ROOT = -1
SYNTAX = "syn"
"""The name of the dependency graph."""
ROLES = "sem"
"""The name of the semantic role graph."""
FRAME = "frame"
"""The name of the tag that contains a predicate's roleset or lemma, and "" for other words."""
TOKEN = "token"
"""The name of the tag that contains each surface token at its first word, and "" at the others."""
EXTRA_NODES = "extra-nodes"
"""The name under which a schema lists the labels of the nodes that are not words."""
MAX_WORDS = 10_000
MAX_EXTRA_NODES = 2_000


class Arc(NamedTuple):
    """A labeled arc between the nodes at the indices `head` and `dependent`."""

    head: int
    dependent: int
    label: str


class Node(NamedTuple):
    """A node that is not a word, with the indices of the words to which it is aligned, if any."""

    label: str
    words: tuple[int, ...] = ()


class Frame(NamedTuple):
    """A predicate's word index and roleset, and the head word index and role of each argument."""

    word: int
    name: str
    arguments: tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class Sentence:
    """Words, with any number of named graphs and named tags.

    Attributes:
        words: The syntactic words.
        graphs: The arcs of each graph, which need not form a tree. An absent graph was never
            annotated; an empty graph was annotated and has no arcs.
        tags: One value per word for each tag. The usual tags are `lemma`, `upos`, `xpos`, `feats`
            and `frame`. `token` is present if the words differ from the surface tokens, as when
            the token "zum" consists of the words "zu" and "dem".
        text: The original text, if it is known.
        metadata: The id, comments and other fields of the input record. Equality ignores it.
        extra_nodes: The nodes that are not words, such as AMR concepts. The first has the index
            `len(words)`. Any graph but `syn` and `sem` can have arcs to them.
    """

    words: tuple[str, ...]
    graphs: Mapping[str, tuple[Arc, ...]] = field(default_factory=dict)
    tags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    text: str | None = None
    metadata: Metadata = field(default_factory=lambda: NO_METADATA, compare=False, repr=False)
    extra_nodes: tuple[Node, ...] = ()

    def __post_init__(self) -> None:
        word_count = len(self.words)
        if word_count > MAX_WORDS:
            raise InputError(
                f"{word_count:,} words, and the limit is {MAX_WORDS:,}; split the sentence"
            )
        if not all(self.words):
            raise InputError("a word is empty; expected at least one character, so remove it")
        for name, values in self.tags.items():
            if len(values) != word_count:
                raise InputError(
                    f"tag {name!r} has {len(values)} values; expected {word_count}, one per word"
                )
        if self.extra_nodes:
            self._check_extra_nodes()
        for name, arcs in self.graphs.items():
            if name == EXTRA_NODES:
                raise InputError(f"the graph name {name!r} is reserved; rename the graph")
            node_count = word_count + (0 if name in (SYNTAX, ROLES) else len(self.extra_nodes))
            for arc in arcs:
                if not (ROOT <= arc.head < node_count and 0 <= arc.dependent < node_count):
                    unit = "words" if node_count == word_count else "words and extra nodes"
                    raise InputError(
                        f"{arc} of graph {name!r} points outside the {node_count} {unit}; "
                        f"expected indices from 0, or the head {ROOT} for a root"
                    )

    def _check_extra_nodes(self) -> None:
        if len(self.extra_nodes) > MAX_EXTRA_NODES:
            raise InputError(
                f"{len(self.extra_nodes):,} extra nodes, and the limit is {MAX_EXTRA_NODES:,}; "
                "split the sentence"
            )
        if not self.words:
            raise InputError("extra nodes need a sentence with at least one word; add its words")
        for label, words in self.extra_nodes:
            if not label:
                raise InputError("an extra node has an empty label; expected some characters")
            if not all(0 <= word < len(self.words) for word in words):
                raise InputError(
                    f"the node {label!r} is aligned to the words {list(words)}; "
                    f"expected indices from 0 to {len(self.words) - 1}"
                )

    @property
    def node_names(self) -> tuple[str, ...]:
        """The words, then the labels of the extra nodes."""
        return (*self.words, *(node.label for node in self.extra_nodes))

    def list_labels(self) -> dict[str, list[str]]:
        """Return the arc labels of each graph, and under `EXTRA_NODES` those of any extra nodes."""
        labels = {name: [arc.label for arc in arcs] for name, arcs in self.graphs.items()}
        if self.extra_nodes:
            labels[EXTRA_NODES] = [node.label for node in self.extra_nodes]
        return labels

    @property
    def predicates(self) -> tuple[int, ...]:
        """The indices of the words that have a frame or are the head of a role arc."""
        indices = {index for index, name in enumerate(self.tags.get(FRAME, ())) if name}
        indices.update(arc.head for arc in self.graphs.get(ROLES, ()))
        indices.discard(ROOT)
        return tuple(sorted(indices))

    @property
    def frames(self) -> list[Frame]:
        """One frame per predicate. A predicate without a roleset is named after its word."""
        arguments: dict[int, list[tuple[int, str]]] = {index: [] for index in self.predicates}
        for head, dependent, label in sorted(self.graphs.get(ROLES, ())):
            if head != ROOT:
                arguments[head].append((dependent, label))
        names = self.tags.get(FRAME, self.words)
        return [
            Frame(index, names[index] or self.words[index], tuple(roles))
            for index, roles in arguments.items()
        ]

    @property
    def tokens(self) -> list[str]:
        """The surface tokens, which are the words unless the sentence has a `token` tag."""
        return [token for token in self.tags.get(TOKEN, self.words) if token]

    @property
    def joined(self) -> set[int]:
        """The index of the first word of each token that no space follows in the text."""
        tokens = self.tags.get(TOKEN, self.words)
        space_after = find_spaces_after(tokens, self.text or "")
        return {index for index, has_space in space_after.items() if not has_space}

    @property
    def parts(self) -> set[str]:
        """The names of the graphs and tags."""
        return {*self.graphs, *self.tags}

    def with_frames(self, frames: Iterable[Frame]) -> "Sentence":
        """Return a copy whose role graph and `frame` tag consist of `frames`."""
        names = [""] * len(self.words)
        arcs = []
        for predicate, name, arguments in frames:
            names[predicate] = name
            for dependent, label in arguments:
                arcs.append(Arc(predicate, dependent, label))
        graphs = {**self.graphs, ROLES: tuple(sorted(arcs))}
        tags = {**self.tags, FRAME: tuple(names)}
        return replace(self, graphs=graphs, tags=tags)

    def without(self, parts: Set[str]) -> "Sentence":
        """Return the sentence without the graphs and tags whose names are in `parts`."""
        if parts.isdisjoint(self.parts):
            return self
        graphs = {name: arcs for name, arcs in self.graphs.items() if name not in parts}
        tags = {name: values for name, values in self.tags.items() if name not in parts}
        return replace(self, graphs=graphs, tags=tags)

    def completed(self, other: "Sentence") -> "Sentence":
        """Return a copy that also has those graphs and tags of `other` that this sentence lacks."""
        if self.extra_nodes and other.extra_nodes not in ((), self.extra_nodes):
            raise InputError("two annotations of a sentence differ in their extra nodes; omit one")
        graphs = {**other.graphs, **self.graphs}
        tags = {**other.tags, **self.tags}
        extra_nodes = self.extra_nodes or other.extra_nodes
        return replace(self, graphs=graphs, tags=tags, extra_nodes=extra_nodes)

    def to_svg(
        self,
        strokes: Mapping[str, Sequence[DrawnArc]] | None = None,
        spans: Sequence[tuple[int, int, str]] = (),
    ) -> str:
        """Draw the dependency tree above the words, and POS tags and the other graphs below them.

        Extra nodes follow the words, in boxes. Dashed arcs above them lead to their words.

        Args:
            strokes: Arcs to draw instead of the sentence's own, by graph name.
            spans: The start, exclusive end and label of each range of words to highlight.
        """
        drawn_arcs: dict[str, Sequence[DrawnArc]] = {}
        for name, arcs in self.graphs.items():
            drawn_arcs[name] = [DrawnArc(*arc) for arc in arcs]
        drawn_arcs.update(strokes or {})
        tree = drawn_arcs.pop(SYNTAX, ())
        span_labels = [""] * len(self.words)
        for start, _, label in spans:
            span_labels[start] = f"{span_labels[start]} {label}".strip()
        pos_tags = max(self.tags.get("upos", ()), self.tags.get("xpos", ()), key=any)
        tag_rows = [row for row in (pos_tags, span_labels) if any(row)]
        ranges = [range(start, end) for start, end, _ in spans]
        return render_svg(self.words, tree, drawn_arcs, self.extra_nodes, tag_rows, ranges)

    _repr_svg_ = to_svg  # Jupyter's display hook


def find_spaces_after(tokens: Sequence[str], text: str) -> dict[int, bool]:
    """Return, by index in `tokens`, whether whitespace separates a token from the next in `text`.

    Empty tokens and the last token have no entry. The result is empty if `text` lacks a token.
    """
    space_after = {}
    previous_index = None
    previous_end = 0
    for index, token in enumerate(tokens):
        if not token:
            continue
        start = text.find(token, previous_end)
        if start < 0:
            return {}
        if previous_index is not None:
            space_after[previous_index] = start > previous_end
        previous_index = index
        previous_end = start + len(token)
    return space_after


def strip_whitespace(*words: str) -> str:
    """Concatenate `words` without any whitespace, so that two tokenizations can be compared."""
    return "".join("".join(words).split())


def is_blank(text: str) -> bool:
    """Return whether `text` contains only whitespace and zero-width characters."""
    return all(char.isspace() or unicodedata.category(char) == "Cf" for char in text)
