"""The benchmark, which is too slow for CI, still fits the product and judges rightly."""

import ast
import re

import numpy as np
import pytest

import tfnb
from benchmarks import graphs, report, runs, scaling
from benchmarks.__main__ import PARTS
from benchmarks.environments import ROOT, Environments, Unavailable
from tfnb import cli


def test_every_command_of_the_growth_table_runs(tmp_path):
    graph = graphs.Graphs(tmp_path, Environments(tmp_path)).path("residual_20")
    assert len(tfnb.load(graph)) == 22
    for name in scaling.COMMANDS:
        assert cli.main(scaling.arguments(name, graph, tmp_path)) == 0, name


def test_a_row_is_judged_by_its_ratio_and_not_by_the_rounded_one(capsys):
    report.comparison("a", "1 s", "4.999 s", 1 / 4.999, report.faster(5))
    report.comparison("b", "3 s", "2 s", 1.5, report.at_most(1.5))
    assert capsys.readouterr().out.splitlines() == [
        "| a | 1 s | 4.999 s | 5.00× faster | 5× faster | **no** |",
        "| b | 3 s | 2 s | 1.50× its time | at most 1.5× its time | yes |",
    ]


def test_outputs_that_differ_or_prove_nothing_are_named():
    theirs = dict.fromkeys(("close", "far", "nan", "shape"), np.ones(2)) | {"empty": np.ones(0)}
    ours = theirs | {
        "close": np.array([1, 1.00001]),
        "far": np.array([1, 1.001]),
        "nan": np.array([1, np.nan]),
        "shape": np.ones(1),
    }
    assert runs.differing(ours, theirs) == ["far", "nan", "shape", "empty"]


def test_without_python_37_tensorflow_1_is_unavailable(tmp_path, monkeypatch):
    for variable in ("PATH", "PYENV_ROOT"):
        monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(Unavailable, match="--python37"):
        Environments(tmp_path).tensorflow1()


@pytest.mark.parametrize("script", ["warm_run.py", "in_tensorflow/tools.py"])
def test_scripts_for_tensorflow_1_keep_to_the_syntax_of_python_37(script):
    assert ast.parse((ROOT / "benchmarks" / script).read_text(), feature_version=(3, 7)).body


def test_the_manual_lists_every_part():
    (row,) = re.findall(r"(?m)^\| `--parts` .*", (ROOT / "docs" / "speed.md").read_text())
    assert re.findall(r"`(\w+)`", row) == list(PARTS)
