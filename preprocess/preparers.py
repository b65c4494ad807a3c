"""The function that writes the data directory of a task."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from gcn_nmt.errors import InputError
from gcn_nmt.tasks.registry import get_task


def load_preparer(task: str) -> Callable[..., Any]:
    """Import the `(files_by_split, destination, **options) -> DatasetDirectory` of `task`."""
    preparer = get_task(task).preparer
    if preparer is None:
        raise InputError(f"the task {task!r} has no preparer; see the package that provides it")
    return resolve_name(preparer)
