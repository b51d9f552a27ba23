"""Fixtures for what lies outside the repository: real models, TensorFlow and Jupyter."""

import contextlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from tests.helpers import saved_models, support
from tfnb import cli, examples


@pytest.fixture(scope="session")
def corpus():
    return support.outside("TFNB_CORPUS")


@pytest.fixture(scope="session")
def reference():
    return support.outside("TFNB_REFERENCE")


@dataclass
class TensorFlow:
    """The Python of one real TensorFlow."""

    python: Path
    environment: dict = field(default_factory=dict)

    def run(self, *arguments):
        done = subprocess.run(
            [self.python, *map(str, arguments)],
            capture_output=True,
            env=os.environ | self.environment,
        )
        assert done.returncode == 0, done.stderr.decode(errors="replace")[-4000:]
        return done.stdout

    def script(self, name, *arguments):
        """Runs one of the scripts in tests/helpers/in_tensorflow."""
        return self.run(Path(__file__).parent / "helpers/in_tensorflow" / f"{name}.py", *arguments)

    def ask(self, *arguments):
        return self.run(self.python.with_name("reference.py"), *arguments)


@pytest.fixture(scope="session")
def tf1():
    return TensorFlow(support.outside("TFNB_ORACLE") / "tf1")


@pytest.fixture(scope="session")
def tf2():
    return TensorFlow(support.outside("TFNB_ORACLE") / "tf2")


@pytest.fixture(scope="session", params=["tf1", "tf2"])
def tf(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def large(tf1, tmp_path_factory):
    """Makes full-size graphs by name, or finds them in the folder that `TFNB_LARGE` names."""
    folder = Path(os.environ.get("TFNB_LARGE") or tmp_path_factory.mktemp("large"))

    def path(name):
        if not (folder / f"{name}.pb").exists():
            scratch = tmp_path_factory.mktemp(name)
            tf1.run(tf1.python.with_name("make_large.py"), scratch, name)
            folder.mkdir(parents=True, exist_ok=True)
            # Another worker may be making the same one, so it appears whole or not at all.
            Path(shutil.move(scratch / f"{name}.pb", folder / f"{os.getpid()}")).replace(
                folder / f"{name}.pb"
            )
        return folder / f"{name}.pb"

    return path


def _written_once(tmp_path_factory, name, write):
    """Returns a folder that `write` fills. A run's workers share it, since TensorFlow is slow."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / name
    if not folder.exists():
        scratch = tmp_path_factory.mktemp("writing")
        write(scratch)
        with contextlib.suppress(OSError):  # Another worker was quicker.
            scratch.rename(folder)
    return folder


@pytest.fixture(scope="session")
def exports(tf2, tmp_path_factory):
    """A folder of small SavedModels by name: the oracle's cases, and those of `exports.py`."""

    def write(folder):
        tf2.run(tf2.python.with_name("make_cases.py"), folder, *saved_models.CASES)
        tf2.script("exports", folder)

    return _written_once(tmp_path_factory, "exports", write)


@pytest.fixture(scope="session")
def conversions(tf2, tmp_path_factory):
    """A folder of the `.tflite` files that `lite_models.py` converts, and of their sources."""

    def write(folder):
        tf2.script("lite_models", folder, examples.FOLDER)

    return _written_once(tmp_path_factory, "conversions", write)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    """Makes an empty folder the working folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tfnb_cli(capsys):
    """Runs the command, and returns its exit status, stdout and stderr."""

    def run(*arguments):
        status = cli.main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """A real IPython shell in an empty folder. `shell.cell(text)` returns or re-raises."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / ".ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config)
    shell.display_formatter.active_types = ["text/plain"]
    shell.run_line_magic("load_ext", "tfnb")

    def cell(text):
        result = shell.run_cell(text)
        result.raise_error()
        return result.result

    shell.cell = cell
    yield shell
    InteractiveShell.clear_instance()


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    from tests.helpers import kernel as ipykernel

    with ipykernel.started(tmp_path_factory.mktemp("kernel")) as running:
        yield running


@pytest.fixture(scope="session")
def chromium():
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    return found or support.lacking("there is no chromium on PATH")


@pytest.fixture(scope="module")
def lab(tmp_path_factory, chromium):
    from tests.helpers import lab as jupyter

    with jupyter.started(tmp_path_factory.mktemp("lab"), chromium) as running:
        yield running


@pytest.fixture(scope="module")
def shared(lab):
    with lab.notebook("", height=1600) as notebook:
        yield notebook


@pytest.fixture
def cell(shared):
    """Runs a line that gives a widget, which the kernel then knows as `it`."""

    def run(line):
        source = "jupyterapp.shell.currentWidget.content.model.cells.get(1).sharedModel"
        shared.page.evaluate(f"text => {source}.setSource(text)", f"it = {line}\nit")
        return shared.run(1)

    yield run
    assert not shared.errors
