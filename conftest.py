"""Keeps the examples in docstrings from leaving files, ops or passes behind."""

import pytest

from tfnb.ops import registry as ops
from tfnb.rewrite.pipeline import registry as passes


@pytest.fixture(autouse=True)
def _isolate_doctests(request: pytest.FixtureRequest) -> None:
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch = request.getfixturevalue("monkeypatch")
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
        for registry in (ops, passes):
            monkeypatch.setattr(registry, "registered", {})
