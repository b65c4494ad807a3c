"""The built-in tasks, and those that other distributions declare as entry points:

[project.entry-points."gcn_nmt.tasks"]
my_task = "my_package:SPEC"
"""

from functools import cache

from gcn_nmt.errors import InputError
from gcn_nmt.tasks import annotation, qa, relations, roles, tagging, translation
from gcn_nmt.tasks.spec import TaskSpec

ENTRY_POINT_GROUP = "gcn_nmt.tasks"
BUILTIN_TASKS = (
    translation.SPEC,
    relations.SPEC,
    roles.SPEC,
    annotation.SPEC,
    tagging.SPEC,
    qa.SPEC,
)


@cache
def list_tasks() -> tuple[TaskSpec, ...]:
    """Return every task. The first call scans the installed distributions."""
    from importlib.metadata import entry_points  # takes as long as the rest of a command's start

    installed_tasks = [entry_point.load() for entry_point in entry_points(group=ENTRY_POINT_GROUP)]
    return (*BUILTIN_TASKS, *installed_tasks)


def get_task(name: str) -> TaskSpec:
    """Return the task whose `name` or `command_name` is `name`."""
    for spec in BUILTIN_TASKS:
        if name in (spec.name, spec.command_name):
            return spec
    for spec in list_tasks():
        if name in (spec.name, spec.command_name):
            return spec
    known_names = ", ".join(spec.name for spec in list_tasks())
    raise InputError(
        f"the task {name!r} is unknown; expected one of: {known_names}; "
        "install the package that provides it, or upgrade gcn-nmt"
    )
