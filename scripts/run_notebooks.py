"""Runs the notebooks, or those named, and stores their outputs with each widget as a picture."""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parent.parent / "notebooks"
# With no kernel behind it, JupyterLab would show an error in this one's place.
WIDGET = "application/vnd.jupyter.widget-view+json"
os.environ["TQDM_DISABLE"] = "1"  # A stored output should not depend on the machine's speed.

for path in list(map(Path, sys.argv[1:])) or sorted(FOLDER.glob("*.ipynb")):
    notebook = nbformat.read(path, 4)
    options = {"record_timing": False, "store_widget_state": False}
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}, **options).execute()
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            data.pop(WIDGET, None)
            if "text/html" in data:  # It holds the same picture.
                data.pop("image/svg+xml", None)
    nbformat.write(notebook, path)
