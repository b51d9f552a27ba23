"""The process that runs Graphviz imports as its kernel does, and says why it fails."""

import importlib.util
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.helpers import kernel as ipykernel
from tfnb import TfnbError
from tfnb.views.diagram import render

PACKAGES = Path(importlib.util.find_spec("pygraphviz").origin).parents[1]


@pytest.fixture(scope="module")
def lacking(tmp_path_factory):
    """A kernel in an environment that has all our packages but pygraphviz."""
    folder = tmp_path_factory.mktemp("lacking")
    venv.create(folder / "env", symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "env"}))
    for package in PACKAGES.iterdir():
        if not package.name.startswith("pygraphviz"):
            (site / package.name).symlink_to(package)
    (site / "chatty.pth").write_text("import sys; sys.stdout.write('A start-up hook says hello')\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "executable", str(folder / "env/bin/python"))
        with ipykernel.started(folder) as kernel:
            patch.undo()
            yield kernel


def drawn_with(kernel, *folders):
    """Returns the outputs of a drawing, as text, made with more folders on `sys.path`."""
    outputs = kernel.run(f"""if True:
        import sys
        from tfnb.views.diagram import render
        render.worker.stop()
        render.worker.start()  # As loading the extension does, before the path is there.
        before = sys.path[:]
        sys.path[:0] = {list(map(str, folders))}
        try:
            print(tfnb.diagram("tfadd").svg)
        except tfnb.TfnbError as error:
            print(error)
        sys.path[:] = before
    """)
    return "".join(output["text"] for output in outputs)


def test_pygraphviz_on_a_path_that_is_added_later(lacking, tmp_path):
    missing = drawn_with(lacking)
    assert "No module named 'pygraphviz'" in missing and "max_nodes" not in missing
    (tmp_path / "tempfile.py").write_text("raise ImportError('the kernel never imported this')")
    assert "x_y_sum</text>" in drawn_with(lacking, tmp_path, PACKAGES)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("raise ImportError('libgvc.so.6: not found')", "ImportError: libgvc.so.6: not found"),
        ("import os; os.write(2, b'bad font cache'); os.kill(os.getpid(), 9)", "9. bad font cache"),
    ],
)
def test_a_broken_pygraphviz(lacking, tmp_path, code, reason):
    (tmp_path / "pygraphviz.py").write_text(code)
    said = drawn_with(lacking, tmp_path)
    assert said.startswith("Graphviz could not start") and reason in said


def test_graphviz_gives_its_own_reason():
    with pytest.raises(TfnbError, match="syntax error in line 1 near"):
        render.svg("digraph { a -> -> }")
    assert "<svg" in render.svg("digraph { a }").text
