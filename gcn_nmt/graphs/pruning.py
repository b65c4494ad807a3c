"""Path-centric pruning of a dependency tree.

Zhang, Qi and Manning (2018), "Graph convolution over pruned dependency trees improves relation
extraction".
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from gcn_nmt.graphs.sentence import ROOT, Arc


def select_words_near_path(
    tree: Iterable[Arc], entity_words: Collection[int], max_distance: int
) -> set[int]:
    """Return the indices of the words on or near the dependency path between `entity_words`.

    Args:
        tree: The dependency arcs. They may have several roots or a cycle.
        entity_words: Word indices. The path leads from each up to their lowest common ancestor,
            or up to its own root if they have no common ancestor.
        max_distance: Descendants of the path are selected up to this many arcs below it.
    """
    heads = {arc.dependent: arc.head for arc in tree}
    root_paths = [find_path_to_root(word, heads) for word in entity_words]
    common_ancestors = set(root_paths[0]).intersection(*root_paths)
    lowest_ancestor = next((word for word in root_paths[0] if word in common_ancestors), None)
    selected_words: set[int] = set()
    for path in root_paths:
        end = len(path) if lowest_ancestor is None else path.index(lowest_ancestor) + 1
        selected_words.update(path[:end])

    children = defaultdict(list)
    for dependent, head in heads.items():
        children[head].append(dependent)
    frontier = set(selected_words)
    for _ in range(min(max_distance, len(heads))):
        next_frontier: set[int] = set()
        for word in frontier:
            next_frontier.update(children[word])
        frontier = next_frontier - selected_words
        selected_words |= frontier
    return selected_words


def find_path_to_root(word: int, heads: Mapping[int, int]) -> list[int]:
    """Return `word` and its ancestors under `heads`, bottom up, until the root or a cycle."""
    path: dict[int, None] = {}  # an ordered set
    while word != ROOT and word not in path:
        path[word] = None
        word = heads.get(word, ROOT)
    return list(path)
