"""Installs the peers on first use, each group in an environment of its own."""

import compileall
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.report import note

ROOT = Path(__file__).parents[1]
RELEASE = "6800f2f"
# These are the versions that the targets, and the selectors in `viewers.py`, refer to.
VERSIONS = {
    "TensorFlow 2": "2.22.0",
    "TensorFlow 1": "1.15.5",
    "Netron": "9.3.8",
    "TensorBoard": "2.22.0",
    "Model Explorer": "0.1.34",
}
_TENSORFLOW_2 = [f"tensorflow-cpu=={VERSIONS['TensorFlow 2']}"]
_TENSORFLOW_1 = [f"tensorflow=={VERSIONS['TensorFlow 1']}", "protobuf<3.21", "h5py<3"]
_VIEWERS = [
    f"netron=={VERSIONS['Netron']}",
    f"tensorboard=={VERSIONS['TensorBoard']}",
    f"ai-edge-model-explorer=={VERSIONS['Model Explorer']}",
    "setuptools<81",
]


class Unavailable(Exception):
    """A peer cannot be had on this machine. The message says what it needs."""


class Environments:
    """The Pythons that hold the peers, and the source of an earlier release, under one folder."""

    def __init__(self, folder: Path, python37: str | None = None) -> None:
        self._folder, self._python37 = folder, python37

    def tensorflow2(self) -> Path:
        return self._python("tensorflow2", _TENSORFLOW_2)

    def tensorflow1(self) -> Path:
        return self._python(
            "tensorflow1", _TENSORFLOW_1, lambda: self._python37 or _find_python37()
        )

    def viewers(self) -> Path:
        """Returns a Python with no TensorFlow, which TensorBoard would spend time importing."""
        return self._python("viewers", _VIEWERS)

    def release(self) -> Path:
        """Returns the folder that holds the earlier release's package, from git's history."""
        folder, archive = self._folder / RELEASE, self._folder / f"{RELEASE}.zip"
        if not folder.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            export = ["git", "archive", "--output", archive, RELEASE, "tfnb"]
            if subprocess.run(export, cwd=ROOT).returncode:
                raise Unavailable(f"it needs a clone whose history has {RELEASE}")
            shutil.unpack_archive(archive, folder)
            compileall.compile_dir(folder, quiet=1)
        return folder

    def _python(
        self, name: str, requirements: list[str], base: Callable[[], str] = lambda: sys.executable
    ) -> Path:
        """Returns an environment's Python. If it is not installed yet, `base` gives its maker."""
        folder = self._folder / name
        python, record = folder / "bin" / "python", folder / "installed.txt"
        if not record.exists() or record.read_text().split() != requirements:
            subprocess.run([base(), "-m", "venv", folder], check=True)
            note(f"Installing {' '.join(requirements)} in {folder}")
            pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
            # Python 3.7 may come with a pip too old for the wheels of today.
            for wanted in (["--upgrade", "pip"], requirements):
                subprocess.run([*pip, *wanted], check=True, stdout=sys.stderr)
            record.write_text("\n".join(requirements))
        return python


def _find_python37() -> str:
    """Returns a Python 3.7 from pyenv or PATH. pyenv's shim on PATH may lead to none."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for python in [*pyenv.glob("versions/3.7.*/bin/python"), shutil.which("python3.7")]:
        if python and not subprocess.run([python, "--version"], capture_output=True).returncode:
            return str(python)
    raise Unavailable("TensorFlow 1.15 needs a Python 3.7, which `--python37` names")
