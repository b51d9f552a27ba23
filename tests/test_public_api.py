"""The public API, as a user's type checker and `help` see it."""

import importlib.metadata
import inspect
import os
import pydoc
import re
import subprocess
import sys

import pytest

import tfnb
from tests.helpers.support import ROOT

FUNCTIONS = [name for name in tfnb.__all__ if inspect.isfunction(getattr(tfnb, name))]

# Each line with a comment must be refused with that code, and no other line.
PROGRAM = """\
from pathlib import Path
from typing import assert_type

import numpy as np
import pandas as pd

import tfnb

graph = tfnb.load(Path("model.pb"), tags="serve", checkpoint={"a": np.ones(2)})
tfnb.sumary(graph)  # attr-defined
tfnb.run(42)  # arg-type
tfnb.diagram(graph, direction="sideways")  # arg-type
tfnb.header(graph, proto_fileformat="json")  # arg-type
tfnb.shapes(graph, {"x": "big"})  # dict-item
tfnb.diagram(graph, colors=3)  # arg-type
graph.nodes = ()  # misc
graph["x"].op = "Add"  # misc
assert_type(tfnb.shapes("digits", {"image": [None, 8, 8, 1]}).table, pd.DataFrame)
assert_type(tfnb.diff(graph, b"").table, pd.DataFrame)
assert_type(tfnb.header([graph, "digits"]).table, pd.DataFrame)
assert_type(tfnb.transform_report(graph, transforms="fold_constants").table, pd.DataFrame)
assert_type(tfnb.hexagon_readiness(graph).table, pd.DataFrame)
assert_type(tfnb.prepare_for_hexagon(graph, samples=[{"x": 1}]).table, pd.DataFrame)
assert_type(tfnb.weights(tfnb.load_checkpoint("a.ckpt")), pd.DataFrame)
assert_type(tfnb.diff(graph, graph).diagram, tfnb.Diagram)
assert_type(tfnb.__version__, str)
tfnb.diagram(graph, direction="LR", colors=tfnb.nodes(graph).set_index("name")["op"])
tfnb.explore("digits", colors={"image": 1.0})
tfnb.fuse(graph, ["a"], "b", output_dtypes=[np.float32, "int32"])
tfnb.run(graph, {"x": [1]}, ["y"])["y"].mean()
"""


def test_a_users_file_under_strict_mypy(tmp_path):
    (tmp_path / "user.py").write_text(PROGRAM)
    # As for an installed package, mypy follows the imports and reports only on the user's file.
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "user.py"]
    variables = os.environ | {"MYPYPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    found = re.findall(r"(?m)^user.py:(\d+): error: .*\[([\w-]+)\]$", done.stdout)
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert found == [(str(at), line.split("# ")[1]) for at, line in lines if "#" in line], done


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_is_complete_and_readable(name):
    """The examples run as doctests."""
    function = getattr(tfnb, name)
    shown = pydoc.render_doc(function, renderer=pydoc.plaintext)
    assert all(part in shown for part in ("Returns:", "Raises:", "Example:", f"tfnb.{name}("))
    signature = str(inspect.signature(function))
    assert not re.search(r"collections\.abc|typing\.|tfnb\.\w+\.", signature), signature
    assert "arguments" in shown or all(
        f"{parameter}: " in function.__doc__ for parameter in inspect.signature(function).parameters
    )


def test_the_version(tfnb_cli):
    assert tfnb.__version__ == importlib.metadata.version("tfnb")
    assert tfnb_cli("--version")[1] == f"tfnb {tfnb.__version__}\n"


def test_each_name_imports_by_itself():
    """No name may depend on another's having been imported first."""
    code = """
import sys, tfnb
for name in tfnb.__all__:
    for module in [module for module in sys.modules if module.split(".")[0] == "tfnb"]:
        del sys.modules[module]
    assert getattr(__import__("tfnb"), name).__name__ == name
"""
    subprocess.run([sys.executable, "-c", code], check=True)
