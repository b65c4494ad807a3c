"""A variant's `settings.json`, which keeps the runs of a study comparable across restarts."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from gcn_nmt.errors import InputError
from gcn_nmt.io.atomic_write import write_atomically
from gcn_nmt.tasks.spec import Preset

_FILE_NAME = "settings.json"


@dataclass(frozen=True)
class VariantSettings:
    """The inputs of a variant's runs. The fields are stored by name.

    Attributes:
        data: The SHA-256 of the data directory's manifest.
        flags: The flags of `fairseq-train`.
        recipe: The defaults, before they are adapted to `flags`. Releases before 0.5.0 did not
            store them.
    """

    data: str
    flags: list[str]
    recipe: Preset | None = None


def read_settings(variant_directory: Path) -> VariantSettings | None:
    """Return the settings of a variant, or None if none of its runs has saved anything."""
    patterns = ("seed*/*.pt", "seed*/*.out")
    if not any(any(variant_directory.glob(pattern)) for pattern in patterns):
        return None
    path = variant_directory / _FILE_NAME
    try:
        settings = VariantSettings(**json.loads(path.read_bytes()))
        if not isinstance(settings.recipe, dict | None):
            raise TypeError("the recipe is not an object")
        if not all(isinstance(flag, str) for flag in settings.flags):
            raise TypeError("a flag is not a string")
    except (FileNotFoundError, TypeError, ValueError):
        raise InputError(
            f"{path} is damaged or missing; specify another variant name or --workdir"
        ) from None
    return settings


def read_all_settings(work_directory: Path) -> list[VariantSettings]:
    """Return the settings of every variant in `work_directory` that has saved something."""
    paths = sorted(work_directory.glob(f"*/{_FILE_NAME}"))
    all_settings = [read_settings(path.parent) for path in paths]
    return [settings for settings in all_settings if settings is not None]


def write_settings(variant_directory: Path, settings: VariantSettings) -> None:
    """Create `variant_directory`, and store `settings` in it."""
    variant_directory.mkdir(parents=True, exist_ok=True)
    with write_atomically(variant_directory / _FILE_NAME) as temporary_path:
        temporary_path.write_text(json.dumps(asdict(settings)), encoding="utf-8")
