"""Keeps the fuzzer's targets in step with the parsers, without running the fuzzer."""

import importlib
from contextlib import suppress
from random import Random

import pytest

from scripts.fuzz import TARGETS
from tfnb import TfnbError


@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
@pytest.mark.parametrize("name", TARGETS)
def test_a_target_reads_its_seeds(name, tmp_path):
    target = importlib.import_module(f"scripts.fuzz.targets.{name}")
    first, *others = target.seeds(tmp_path)
    target.read(first, tmp_path)
    for seed in others:
        with suppress(TfnbError):
            target.read(seed, tmp_path)
    if hasattr(target, "mutate"):
        assert any(target.mutate(first, Random(seed)) != first for seed in range(5))
