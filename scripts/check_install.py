"""Builds the package, installs it in several environments, and uses it there.

`docs/development.md` lists the environments. The wheel is built from the sdist.
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTEBOOK_TOOLS = ("ipykernel", "nbclient")
# These need neither TensorFlow nor a corpus, and between them use every dependency.
QUICK_TESTS = ("ops", "passes", "fuse", "diff", "shapes", "tables", "checkpoints", "widgets")
# What Google Colab has, with the Notebook that can show its ipywidgets.
COLAB = (
    *("ipython==7.34.0", "ipywidgets==7.7.1", "ipykernel==6.17.1", "traitlets==5.7.1"),
    *("jupyter_client==7.4.9", "notebook==6.5.7", "widgetsnbextension==3.6.10"),
)
PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")


def run(*command: str | Path, **options: object) -> str:
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(
            f"{' '.join(map(str, command))} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
        )
    return done.stdout


def newest_python() -> Path:
    """Looks on PATH and in pyenv. Pyenv's shims are there even for versions that are not active."""
    folders = [*os.get_exec_path(), *Path.home().glob(".pyenv/versions/*/bin")]
    found = {
        int(named[1]): path
        for folder in map(Path, folders)
        for path in folder.glob("python3.*")
        if (named := re.fullmatch(r"python3\.(\d+)", path.name)) and folder.name != "shims"
    }
    return found[max(found)]


def environment(folder: Path, python: str | Path) -> Path:
    run(python, "-m", "venv", folder)
    return folder / "bin" / "python"


def install(python: Path, *wanted: str | Path) -> None:
    run(python, "-m", "pip", "install", "--quiet", *wanted, *NOTEBOOK_TOOLS)


def use(python: Path, *options: str) -> str:
    """With only the environment on PATH, there is no system Graphviz."""
    with tempfile.TemporaryDirectory() as work:
        variables = {"PATH": str(python.parent), "HOME": work}
        script, notebook = ROOT / "tests/helpers/installed.py", ROOT / "notebooks" / "tour.ipynb"
        return run(python, "-P", script, notebook, *options, cwd=work, env=variables)


def newest(scratch: Path, wheel: Path) -> str:
    install(python := environment(scratch / "newest", newest_python()), wheel)
    return use(python)


def lowest(scratch: Path, wheel: Path) -> str:
    """Colab's versions are asked for too, so pip fails if one of our floors is above them."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    python = environment(scratch / "lowest", sys.executable)
    floors = [requirement.replace(">=", "==") for requirement in declared]
    install(python, f"git+{ROOT.as_uri()}", *floors, *COLAB, "pytest", "playwright")
    alone = {k: v for k, v in os.environ.items() if k != "CI" and not k.startswith("TFNB_")}
    files = [next(ROOT.glob(f"tests/*/test_{name}.py")) for name in QUICK_TESTS]
    run(python, *PYTEST, *files, cwd=ROOT, env=alone)
    run(python, *PYTEST, "tests/platforms/test_front_ends.py", "-k", "test_notebook", cwd=ROOT)
    return use(python)


def with_tensorflow(scratch: Path, wheel: Path) -> str:
    """The environment sees TensorFlow's packages, so pip has to agree with their versions."""
    theirs = Path(os.environ["TFNB_ORACLE"], "tf2")
    python = environment(scratch / "tensorflow", theirs)
    where = ("-c", "import site; print(site.getsitepackages()[0])")
    Path(run(python, *where).strip(), "tensorflow.pth").write_text(run(theirs, *where))
    install(python, wheel)
    run(python, "-m", "pip", "check")
    return use(python, "--tensorflow")


def on_windows(scratch: Path, wheel: Path) -> str:
    """Wine 8 lacks a system library that newer builds of cramjam need."""
    python = Path(os.environ["TFNB_ORACLE"], "windows")
    run(python, "install", wheel, "cramjam==2.8.1", "ipykernel", "pytest")
    said = run(python, *PYTEST, "tests/platforms/test_windows.py", cwd=ROOT)
    (passed,) = re.findall(r"\d+ passed", said)
    return f"tfnb works in Windows Python under Wine: {passed}\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        scratch = Path(folder)
        run(sys.executable, "-m", "build", "--outdir", scratch, ROOT)
        (wheel,) = scratch.glob("*.whl")
        checks = (lowest, on_windows, newest, with_tensorflow)
        for said in pool.map(lambda check: check(scratch, wheel), checks):
            print(said, end="")
