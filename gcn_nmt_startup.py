"""Make fairseq importable on Python 3.15 and torch 2.16, and load the plugin in time for hydra.

fairseq's commands import fairseq before they read `--user-dir`, so the plugin loads too late for
this. `gcn_nmt_startup.pth` calls `install_import_hook` when the interpreter starts, so this module
imports nothing at that time and does nothing until fairseq is imported. A `.start` file (PEP 829)
would make every interpreter import `pkgutil` and `re`; it is required from Python 3.18 on.
The changes to fairseq's behavior are in `fairseq_plugins.compat`.
"""

import sys

TYPE_CHECKING = False  # importing `typing` would take several milliseconds
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    type ModuleExecutor = Callable[[ModuleType], None]

CONFIG_HOOKS: "list[Callable[[Any], None]]" = []
"""Functions that a user module adds to modify a training configuration before it is completed."""


def install_import_hook() -> None:
    """Put `FairseqFinder` before the other import finders."""
    sys.meta_path.insert(0, FairseqFinder())


class FairseqFinder:
    """Finds the modules in `_EXECUTORS` as usual, and wraps the execution of each."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        """Return the spec of module `name`, or None to leave it to the other finders."""
        executor = _EXECUTORS.get(name)
        if executor is None:
            return None

        from functools import partial
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and spec.loader is not None:
            loader = spec.loader  # each module has its own instance
            loader.exec_module = partial(executor, loader.exec_module)  # type: ignore[method-assign]
        return spec


def _execute_with_attribute(
    execute: "ModuleExecutor", module: "ModuleType", owner: object, name: str, value: object
) -> None:
    """Execute `module` while `owner.name` exists, with `value` if it is otherwise missing."""
    if hasattr(owner, name):
        execute(module)
        return
    setattr(owner, name, value)
    try:
        execute(module)
    finally:
        delattr(owner, name)


def _execute_with_missing_type(execute: "ModuleExecutor", module: "ModuleType") -> None:
    """Python 3.15 removed `dataclasses._MISSING_TYPE`, which `module` imports."""
    import dataclasses

    missing_type = type(dataclasses.MISSING)
    _execute_with_attribute(execute, module, dataclasses, "_MISSING_TYPE", missing_type)


def _execute_dataclass_utils(execute: "ModuleExecutor", module: "ModuleType") -> None:
    """fairseq recognizes `Optional[T]` by its `repr`, which is `T | None` since Python 3.14."""
    from typing import get_args

    _execute_with_missing_type(execute, module)
    interpret_type = module.interpret_dc_type

    def interpret_optional_type(field_type: object) -> object:
        member_types = get_args(field_type)
        if type(None) in member_types:
            return member_types[0]
        return interpret_type(field_type)

    module.interpret_dc_type = interpret_optional_type  # type: ignore[attr-defined]


def _execute_with_config_hooks(execute: "ModuleExecutor", module: "ModuleType") -> None:
    """`fairseq-hydra-train` completes its configuration before it imports `common.user_dir`."""
    execute(module)
    add_defaults = module.add_defaults

    def add_defaults_after_hooks(cfg: "Any") -> None:
        from fairseq.utils import import_user_module

        import_user_module(cfg.get("common"))
        for hook in CONFIG_HOOKS:
            hook(cfg)
        add_defaults(cfg)

    module.add_defaults = add_defaults_after_hooks  # type: ignore[attr-defined]


def _execute_without_torchscript(execute: "ModuleExecutor", module: "ModuleType") -> None:
    """torch 2.16 removed `torch.jit.script`. The functions of `module` also run uncompiled."""
    import torch

    _execute_with_attribute(execute, module, torch.jit, "script", lambda function: function)


_EXECUTORS = {
    "fairseq.dataclass.configs": _execute_with_missing_type,
    "fairseq.dataclass.initialize": _execute_with_config_hooks,
    "fairseq.dataclass.utils": _execute_dataclass_utils,
    "fairseq.models.model_utils": _execute_without_torchscript,
}
