"""The choice of components, as a table."""

import pytest

from gcn_nmt.annotate.config import AnnotatorConfig
from gcn_nmt.annotate.resolver import ComponentDescription, InputKind, resolve_plan

DIRECT = InputKind.DIRECT
CORPUS = InputKind.CORPUS
PARSED = InputKind.PARSED_CORPUS

BUILTIN = {"kind": "builtin", "sha256": "a"}
CHECKPOINT = {"kind": "checkpoint", "sha256": "b"}
STANZA_DIRECTORY = {"kind": "stanza", "sha256": "c", "language": "de"}
STANZA_DOWNLOAD = STANZA_DIRECTORY | {"name": ""}
SPACY_PACKAGE = {"kind": "spacy", "sha256": "d", "name": "en_core_web_sm"}
FILE = {"kind": "file"}
GERMAN_FILE = {"kind": "file", "language": "de"}
BUILTIN_LABELER = {"srl_kind": "builtin", "srl_sha256": "a"}
UNLOCATED = "(the user must specify it)"

DESCRIPTIONS = {
    "joint.pt": ComponentDescription(assigns_roles=True),
    "trees.pt": ComponentDescription(),
    "on_stanza.pt": ComponentDescription(assigns_roles=True, training_parser=STANZA_DOWNLOAD),
    "on_file.pt": ComponentDescription(assigns_roles=True, training_parser=GERMAN_FILE),
    "spacy:german": ComponentDescription(language="de"),
    "spacy:english": ComponentDescription(language="en"),
}


def resolve(options, fingerprint=None, input_kind=DIRECT):
    return resolve_plan(AnnotatorConfig(**options), fingerprint, input_kind, DESCRIPTIONS)


def get_name(spec):
    return spec and (spec.name or UNLOCATED)


@pytest.mark.parametrize(
    ("options", "fingerprint", "input_kind", "expected_parser", "expected_labeler"),
    [
        # Only the user's options
        ({}, None, DIRECT, "builtin", "builtin"),
        ({"srl": "none"}, None, DIRECT, "builtin", None),
        ({"srl": "allennlp"}, None, DIRECT, "builtin", "allennlp"),
        ({"parser": "none"}, None, DIRECT, None, "builtin"),
        ({"parser": "none", "language": "de"}, None, DIRECT, None, None),
        ({"parser": "stanza"}, None, DIRECT, "stanza", "builtin"),
        ({"parser": "stanza", "language": "de"}, None, DIRECT, "stanza", None),
        ({"parser": "spacy:english"}, None, DIRECT, "spacy:english", "builtin"),
        ({"parser": "spacy:german"}, None, DIRECT, "spacy:german", None),
        ({"parser": "spacy:german", "srl": "builtin"}, None, DIRECT, "spacy:german", "builtin"),
        ({"parser": "joint.pt"}, None, DIRECT, "joint.pt", "joint.pt"),
        ({"parser": "trees.pt"}, None, DIRECT, "trees.pt", None),
        # A trained labeler selects the parser of its training data
        ({"srl": "on_stanza.pt"}, None, DIRECT, "stanza", "on_stanza.pt"),
        ({"srl": "on_file.pt"}, None, DIRECT, "builtin", "on_file.pt"),
        ({"srl": "on_stanza.pt", "parser": "builtin"}, None, DIRECT, "builtin", "on_stanza.pt"),
        # A model's input
        ({}, BUILTIN, DIRECT, "builtin", "builtin"),
        ({}, BUILTIN | {"srl_kind": "none"}, DIRECT, "builtin", None),
        ({}, CHECKPOINT, DIRECT, UNLOCATED, UNLOCATED),
        ({}, STANZA_DOWNLOAD, DIRECT, "stanza", None),
        ({}, STANZA_DIRECTORY, DIRECT, UNLOCATED, None),
        ({}, SPACY_PACKAGE | BUILTIN_LABELER, DIRECT, "spacy:en_core_web_sm", "builtin"),
        ({}, BUILTIN | {"srl_kind": "allennlp", "srl_sha256": "e"}, DIRECT, "builtin", UNLOCATED),
        ({}, CHECKPOINT | {"name": "/bin/program"}, DIRECT, UNLOCATED, UNLOCATED),
        ({}, FILE, DIRECT, None, None),
        ({}, FILE | BUILTIN_LABELER, DIRECT, None, "builtin"),
        ({"parser": "builtin"}, FILE, DIRECT, "builtin", "builtin"),
        ({"parser": "stanza:models"}, STANZA_DIRECTORY, DIRECT, "stanza:models", None),
        ({"srl": "on_stanza.pt"}, BUILTIN, DIRECT, "builtin", "on_stanza.pt"),
        # Annotation files
        ({"parser": "{}.conllu"}, None, CORPUS, None, None),
        ({"parser": "{}.conllu", "srl": "builtin"}, None, CORPUS, None, "builtin"),
        ({"parser": "{}.conllu"}, FILE | BUILTIN_LABELER, CORPUS, None, None),
        ({"srl": "{}.json"}, None, CORPUS, "builtin", None),
        ({"parser": "a.conllu"}, None, DIRECT, "a.conllu", "a.conllu"),  # an error when loaded
        # Records that have their own parses
        ({}, None, PARSED, None, None),
        ({}, BUILTIN, PARSED, None, None),
        ({}, FILE | BUILTIN_LABELER, PARSED, None, "builtin"),
        ({"srl": "builtin"}, None, PARSED, None, "builtin"),
        ({"parser": "builtin"}, None, PARSED, "builtin", "builtin"),
    ],
)
def test_resolve_plan_selects_components(
    options, fingerprint, input_kind, expected_parser, expected_labeler
):
    plan = resolve(options, fingerprint, input_kind)
    assert get_name(plan.parser) == expected_parser
    assert get_name(plan.labeler) == expected_labeler
    assert ("syn" in plan.generated_graphs) == (expected_parser is not None)
    assert ("sem" in plan.generated_graphs) == (expected_labeler is not None)


def test_resolve_plan_requires_the_fingerprint_only_of_unspecified_components():
    fingerprint = BUILTIN | BUILTIN_LABELER
    assert resolve({}, fingerprint).parser.required_fingerprint["sha256"] == "a"
    plan = resolve({"parser": "builtin"}, fingerprint)
    assert plan.parser.required_fingerprint is None
    assert plan.labeler.required_fingerprint == BUILTIN


def test_resolve_plan_prefers_the_recorded_language():
    assert resolve({"parser": "stanza"}, GERMAN_FILE).parser.language == "de"
    assert resolve({"srl": "on_stanza.pt"}).parser.language == "de"
    assert resolve({"srl": "on_file.pt"}).parser.language == "de"


def test_resolve_plan_keeps_parses_for_a_labeler_trained_on_supplied_parses():
    assert resolve({"srl": "on_file.pt"}).keeps_parses
    assert not resolve({"srl": "on_file.pt", "parser": "builtin"}).keeps_parses
    assert not resolve({"srl": "on_stanza.pt"}).keeps_parses
