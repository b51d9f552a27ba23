"""Writes the op table of whichever TensorFlow some Python has."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tfnb import spelling
from tfnb.core import op_table
from tfnb.errors import TfnbError
from tfnb.io import atomic


def export_op_table(
    path: str | os.PathLike[str], python: str | os.PathLike[str] = sys.executable
) -> Path:
    """Writes the ops and CPU kernels of a TensorFlow, for `header(op_table=...)`.

    Args:
        path: The file to write, usually named `*.json.gz`.
        python: A Python, 3.7 or newer, that has that TensorFlow. It need not have tfnb.

    Returns:
        The path that was written.

    Raises:
        TfnbError: That Python cannot be run or has no TensorFlow, or the file cannot be written.

    Example:
        >>> import tfnb
        >>> try:
        ...     tfnb.export_op_table("table.json.gz", python="tf-2.15/bin/python")
        ... except tfnb.TfnbError as error:  # Unless there is such a Python.
        ...     print(error)
        cannot run tf-2.15/bin/python: No such file or directory
    """
    probe = Path(__file__).with_name("probe.py")
    with tempfile.TemporaryDirectory() as folder:
        found = Path(folder, "ops.json")
        try:
            command = [os.path.expanduser(python), str(probe), str(found)]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        except OSError as error:
            raise TfnbError(f"cannot run {python}: {error.strerror}") from None
        if done.returncode or not found.exists():
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            if "No module named 'tensorflow'" in said:
                raise TfnbError(
                    f"{python} has no TensorFlow; name a Python that has, with "
                    + spelling.parameter("python")
                )
            raise TfnbError(
                f"{python} could not list TensorFlow's ops: {said or 'it said nothing'}"
            )
        table = json.loads(found.read_bytes())
    return atomic.write(path, [op_table.serialize(table["tensorflow"], table["ops"])])
