"""The variants of a study: the default ones, and the recipe and settings of each."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

from fairseq_plugins.study.flags import NO_PRUNING, TrainingFlags, has_flag, parse_recipe_inputs
from fairseq_plugins.study.recipes import (
    adapt_stored_recipe,
    build_recipe_flags,
    find_base_architecture,
    get_current_recipe,
)
from fairseq_plugins.study.settings import (
    VariantSettings,
    read_all_settings,
    read_settings,
    write_settings,
)
from gcn_nmt.data.directory import MANIFEST_FILE_NAME, DatasetDirectory
from gcn_nmt.errors import InputError
from gcn_nmt.models.config import GRAPH_OPTIONS, NO_GRAPH_FLAGS
from gcn_nmt.models.encoder import require_graphs
from gcn_nmt.tasks.registry import get_task
from gcn_nmt.tasks.spec import Preset, TaskSpec

logger = logging.getLogger(__name__)

_VARIANT_NAME = re.compile(r"\w[\w+.-]*")


def get_default_variants(
    data: Path, flags: Sequence[str], work_directory: Path | None = None
) -> dict[str, list[str]]:
    """Return the flags that each default variant adds to `flags`.

    Args:
        data: The data directory.
        flags: The flags of `fairseq-train` that all variants share.
        work_directory: The directory of the study, whose recipe applies if it has begun.
    """
    dataset = DatasetDirectory.open(data)
    parsed_flags = _parse_flags(flags, dataset)
    recipe = _find_recipe(parsed_flags, dataset, work_directory)
    # Pruning would reveal the true tree to a baseline.
    prunes = parsed_flags.resolve_graph_options(recipe)["prune"] != NO_PRUNING
    no_pruning_flags = ["--prune", str(NO_PRUNING)] if prunes else []
    variants = {
        "no-graph": [*NO_GRAPH_FLAGS, *no_pruning_flags],
        "graph": [],
        "random": ["--graph-control", "random", *no_pruning_flags],
        "chain": ["--graph-control", "chain", *no_pruning_flags],
    }
    if parsed_flags.base_model_name and any(
        recipe.get(name, "none") != "none" for name in GRAPH_OPTIONS
    ):
        reason = "--finetune-from-model reads annotations, and fine-tuning removes no module"
    elif has_flag(flags, "freeze_backbone") and recipe.get("decoder") == "pretrained":
        reason = "--freeze-backbone would leave it nothing to train"
    else:
        return variants
    logger.warning(f"the study omits the variant no-graph, since {reason}")
    return {name: variants[name] for name in ("random", "graph", "chain")}


def get_study_task(dataset: DatasetDirectory) -> TaskSpec:
    """Return the task of `dataset`, which must have an evaluator."""
    task = get_task(dataset.schema.task)
    if not task.evaluator:
        raise InputError(
            f"{dataset.path} was prepared for --task {task.name}, which has no evaluator; "
            "specify the data directory of a task that gcn-nmt compare accepts"
        )
    return task


@dataclass(frozen=True)
class Variant:
    """One configuration, which is trained with each seed.

    Attributes:
        directory: The directory of its runs, whose name is the variant's.
        training_flags: The flags of `fairseq-train`, including those that restore the recipe.
        is_baseline: Whether the model reads no graph, or only a control graph.
        swap_overrides: The `--model-overrides` that replace the graphs by random ones at test
            time, or None if the encoder does not read the true graphs.
    """

    directory: Path
    training_flags: Sequence[str]
    is_baseline: bool
    swap_overrides: dict[str, str | int] | None

    @classmethod
    def register(
        cls, name: str, flags: Sequence[str], dataset: DatasetDirectory, work_directory: Path
    ) -> Self:
        """Store the settings of a new variant, or check them against those of its earlier runs.

        Args:
            name: The name of the variant.
            flags: Its flags for `fairseq-train`.
            dataset: The data directory.
            work_directory: The directory of the study.
        """
        if not _VARIANT_NAME.fullmatch(name):
            raise InputError(
                f"{name!r} is not a valid directory name; specify --variant NAME=FLAGS"
            )
        directory = work_directory / name
        parsed_flags = _parse_flags(flags, dataset)
        stored_settings = read_settings(directory)
        if stored_settings is None:
            shared_recipe = _find_recipe(parsed_flags, dataset, work_directory)
        else:
            stored_recipe = _get_stored_recipe(stored_settings, parsed_flags)
            shared_recipe = stored_recipe or get_current_recipe(parsed_flags, dataset.path, {})
        recipe, current_recipe = _adapt_recipe(shared_recipe, parsed_flags, dataset)
        if stored_settings is not None:
            _require_same_settings(stored_settings, parsed_flags, recipe, dataset, directory)
        graph_config = parsed_flags.build_graph_config(recipe)
        require_graphs(graph_config, dataset.schema)
        if stored_settings is None:
            settings = VariantSettings(_hash_manifest(dataset), list(flags), shared_recipe)
            write_settings(directory, settings)

        config_class = get_study_task(dataset).load_config_class()
        recipe_flags = build_recipe_flags(recipe, current_recipe, flags, config_class)
        options = parsed_flags.resolve_graph_options(recipe)
        prunes = options["prune"] != NO_PRUNING
        is_baseline = options["graph_control"] != "none" or not (graph_config.graphs or prunes)
        swap_overrides: dict[str, str | int] | None = None
        if graph_config.graphs and not is_baseline:
            swap_overrides = {"graph_control": "random"}
            if prunes:
                swap_overrides["prune"] = NO_PRUNING
        training_flags = ["--arch", parsed_flags.architecture, *recipe_flags, *flags]
        return cls(directory, training_flags, is_baseline, swap_overrides)


def _parse_flags(flags: Sequence[str], dataset: DatasetDirectory) -> TrainingFlags:
    architecture = find_base_architecture(parse_recipe_inputs(flags).get("finetune_from_model"))
    return TrainingFlags.parse(flags, architecture or get_study_task(dataset).default_architecture)


def _hash_manifest(dataset: DatasetDirectory) -> str:
    return sha256((dataset.path / MANIFEST_FILE_NAME).read_bytes()).hexdigest()


def _adapt_recipe(
    shared_recipe: Preset, flags: TrainingFlags, dataset: DatasetDirectory
) -> tuple[Preset, Preset]:
    """Return `shared_recipe` and this release's recipe, each adapted to `flags`."""
    current_recipe = get_current_recipe(flags, dataset.path, {})
    adapted_recipe = get_current_recipe(flags, dataset.path, flags.explicit_options)
    return adapt_stored_recipe(shared_recipe, current_recipe, adapted_recipe), adapted_recipe


def _get_stored_recipe(settings: VariantSettings, flags: TrainingFlags) -> Preset | None:
    """Return the recipe in `settings`, unless it was stored without the base model's options."""
    if flags.base_model_name and "arch" not in (settings.recipe or {}):
        return None
    return settings.recipe


def _find_recipe(
    flags: TrainingFlags, dataset: DatasetDirectory, work_directory: Path | None
) -> Preset:
    """Return the recipe for a new variant: that of earlier runs of the same architecture on the
    same data, so that it is comparable with them, and otherwise this release's. It is not adapted
    to `flags`, since variants with other flags inherit it.
    """
    for settings in read_all_settings(work_directory) if work_directory else []:
        other = _parse_flags(settings.flags, dataset)
        is_same_preset = (
            other.architecture == flags.architecture
            and other.is_pretrained == flags.is_pretrained
            and other.base_model_name == flags.base_model_name
        )
        recipe = _get_stored_recipe(settings, other)
        if recipe and is_same_preset and settings.data == _hash_manifest(dataset):
            return recipe
    return get_current_recipe(flags, dataset.path, {})


def _require_same_settings(
    stored: VariantSettings,
    flags: TrainingFlags,
    recipe: Preset,
    dataset: DatasetDirectory,
    directory: Path,
) -> None:
    differences = []
    if stored.data != _hash_manifest(dataset):
        differences.append("data")
    if not flags.is_equivalent(_parse_flags(stored.flags, dataset), recipe):
        differences.append("flags")
    if differences:
        raise InputError(
            f"{directory} has runs with other settings ({', '.join(differences)}); "
            "specify another variant name or --workdir"
        )
