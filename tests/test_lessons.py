"""Each lesson's exercise hides its answer, which is right and uses only what has been taught."""

import re

import nbformat
import pytest

from tests.helpers.support import ROOT

LESSONS = sorted(ROOT.glob("notebooks/*.ipynb"))


def vocabulary(code):
    """Returns the attributes, keywords and ops that some code uses."""
    code = re.sub(r'"[^"]*"', "", code)
    return set(re.findall(r"\.[a-z_]+|\w+=|\b[A-Z]\w+\(", code))


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
def test_the_exercise(path, shell):
    cells = nbformat.read(path, 4).cells
    (at,) = (at for at, cell in enumerate(cells) if cell.source.startswith("## Exercise"))
    taught = [cell.source for cell in cells[:at] if cell.cell_type == "code"]
    blank, answer = cells[at + 1 : at + 3]
    assert blank.source.startswith("#") and not blank.outputs
    assert answer.source.startswith("<details>") and answer.source.endswith("</details>")
    steps = re.findall(r"(?s)```python\n(.*?)\n```", answer.source)
    (printed,) = re.findall(r"(?s)```text\n(.*?)\n```", answer.source)
    python_itself = {".item", ".join"}
    assert vocabulary("\n".join(steps)) - python_itself <= vocabulary("\n".join(taught))
    results = [shell.cell(code) for code in (*taught, *steps)]
    assert repr(results[-1]) == printed
