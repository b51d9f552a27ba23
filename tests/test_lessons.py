"""The lessons form a course, and each hidden answer is right and uses only what was taught."""

import itertools
import re

import nbformat
import pytest

from tests.helpers.support import ROOT

LESSONS = sorted(ROOT.glob("notebooks/*.ipynb"))


def vocabulary(code):
    """Returns the attributes, keywords and ops that some code uses."""
    code = re.sub(r'"[^"]*"', "", code)
    return set(re.findall(r"\.[a-z_]+|\w+=|\b[A-Z]\w+\(", code))


def test_the_lessons_form_a_course():
    *course, tour = LESSONS
    cells = {path: nbformat.read(path, 4).cells for path in LESSONS}
    for earlier, later in itertools.pairwise([tour, *course]):
        assert f"({later.name})" in cells[earlier][-1].source
        assert f"({earlier.name})" in cells[later][0].source
    for text in (cells[tour][-1].source, (ROOT / "README.md").read_text(encoding="utf-8")):
        assert re.findall(r"\d\d_\w+\.ipynb", text) == [path.name for path in course]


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
