"""The mapping from the types of an entity finder to those of a relation model."""

from collections.abc import Collection, Mapping

from gcn_nmt.errors import InputError

# The spellings of OntoNotes (spaCy), CoNLL-2003, CoNLL04, WNUT-17 and TACRED, in lower case.
_SYNONYM_GROUPS = (
    ("person", "per", "peop", "people"),
    ("organization", "organisation", "org", "corporation", "company"),
    ("location", "loc", "gpe", "fac", "place"),
    ("nationality", "norp"),
    ("number", "cardinal"),
)
_CATCH_ALL_TYPES = ("misc", "miscellaneous", "other")


def map_entity_types(
    source_types: Collection[str], model_types: Collection[str], overrides: Mapping[str, str]
) -> dict[str, str]:
    """Return the model's type for each of `source_types` that has one.

    In order of precedence, that is its override, the same name in any case, a synonym, or the
    model's type for miscellaneous entities. A model without types accepts every type unchanged.

    Args:
        source_types: The types that the entity finder predicts.
        model_types: The types in the relation model's training data.
        overrides: The value of `--entity-types`. An empty model type discards the entities.
    """
    for source_type, model_type in overrides.items():
        _require_type(source_type, source_types, "the entity finder")
        if model_type and model_types:
            _require_type(model_type, model_types, "the relation model")
    mapping = {name: _find_model_type(name, model_types) for name in sorted(source_types)}
    mapping.update(overrides)
    return {source_type: model_type for source_type, model_type in mapping.items() if model_type}


def parse_type_overrides(text: str) -> dict[str, str]:
    """Parse the value of `--entity-types`, such as `GPE=Loc,DATE=`."""
    overrides = {}
    for entry in filter(str.strip, text.split(",")):
        source_type, separator, model_type = entry.partition("=")
        if not separator:
            raise InputError(f"--entity-types has the entry {entry!r}; expected one like GPE=Loc")
        overrides[source_type.strip()] = model_type.strip()
    return overrides


def format_type_mapping(mapping: Mapping[str, str]) -> str:
    """Return `mapping` in the syntax of `--entity-types`."""
    return ",".join(f"{source_type}={model_type}" for source_type, model_type in mapping.items())


def _find_model_type(source_type: str, model_types: Collection[str]) -> str:
    if not model_types or source_type in model_types:
        return source_type
    name = source_type.casefold()
    synonyms = next((group for group in _SYNONYM_GROUPS if name in group), ())
    types_by_name = {model_type.casefold(): model_type for model_type in sorted(model_types)}
    for candidate in (name, *synonyms, *_CATCH_ALL_TYPES):
        if candidate in types_by_name:
            return types_by_name[candidate]
    return ""


def _require_type(name: str, types: Collection[str], owner: str) -> None:
    if name not in types:
        raise InputError(
            f"--entity-types names {name!r}, which {owner} lacks; "
            f"expected one of: {', '.join(sorted(types))}"
        )
