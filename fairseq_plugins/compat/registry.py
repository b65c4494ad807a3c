"""fairseq ignores a second task of the same name, and only `translation` needs no `--task`."""

from fairseq import tasks


def replace_task(name: str, config_class: type, task_class: type) -> None:
    """Register `task_class`, whose flags are `config_class`, instead of fairseq's task `name`."""
    del tasks.TASK_REGISTRY[name]
    tasks.register_task(name, dataclass=config_class)(task_class)
