from contextlib import nullcontext

import pytest
import torch


@pytest.fixture
def allow_autocast_on_meta(monkeypatch):
    """torch has no autocast for the meta device, and raises even if asked to disable it."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)
