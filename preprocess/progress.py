"""The callback by which a long step reports its progress."""

from collections.abc import Callable, Iterable
from typing import Any

type Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Takes the items of a step, the step's name and the item count, and yields the same items."""


def no_progress(items: Iterable[Any], name: str, item_count: int) -> Iterable[Any]:
    """Return `items`, and report nothing."""
    return items
