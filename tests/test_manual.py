"""The manual is complete."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

from gcn_nmt.models.config import format_flag
from gcn_nmt.tasks.registry import BUILTIN_TASKS

PAGES = sorted((Path(__file__).parents[1] / "docs").glob("*.md"))


@pytest.mark.parametrize("spec", BUILTIN_TASKS, ids=lambda spec: spec.name)
def test_every_model_flag_is_in_manual(spec):
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    documented = set(re.findall(r"--[\w-]+", text.replace("--no-", "--")))
    options = [option for option in fields(spec.load_config_class()) if option.metadata["help"]]
    assert {format_flag(option.name) for option in options} - documented == set()
