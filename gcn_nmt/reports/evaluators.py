"""The evaluators of the registered tasks."""

from collections.abc import Sequence
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from gcn_nmt.errors import InputError
from gcn_nmt.tasks.registry import get_task, list_tasks

if TYPE_CHECKING:  # It imports NumPy.
    from gcn_nmt.scoring.evaluation import EvaluationResult


def list_evaluated_tasks() -> list[str]:
    """Return the command name of each task that has an evaluator."""
    return [task.command_name for task in list_tasks() if task.evaluator]


def evaluate_files(
    task: str, gold: Path, files: Sequence[Path], **options: Any
) -> "EvaluationResult":
    """Call the evaluator of a task.

    Args:
        task: The task's name, or its name in commands.
        gold: The gold annotations or references.
        files: The output of each run.
        options: Keyword arguments for the evaluator. Those that are None are not passed.
    """
    import_string = get_task(task).evaluator
    if import_string is None:
        raise InputError(
            f"the task {task!r} has no evaluator; expected one of: "
            + ", ".join(list_evaluated_tasks())
        )
    evaluator = resolve_name(import_string)
    specified_options = {name: value for name, value in options.items() if value is not None}
    for name, value in specified_options.items():
        try:
            signature(evaluator).bind_partial(**{name: value})
        except TypeError:
            flag = "--" + name.replace("_", "-")
            raise InputError(f"{flag} does not apply to the task {task!r}; remove it") from None
    return evaluator(gold, files, **specified_options)
