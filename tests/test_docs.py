"""The manual's commands run, and its links and its list of the API are whole."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tfnb
from tests.helpers.support import ROOT
from tfnb.commands import COMMANDS

PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
API = PAGES[ROOT / "docs" / "commands.md"]
# The files that the pages' commands name, and the fixture that has each.
OUTSIDE = {"transformer": "exports", "mtcnn.pb": "corpus", "digits_int8.tflite": "conversions"}


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```sh\ntfnb" in PAGES[p]], ids=lambda p: p.name
)
def test_shell_commands(page, tmp_path, request):
    script = "".join(block for block in blocks(PAGES[page], "sh") if block.startswith("tfnb"))
    variables = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    if "TENSORFLOW_PYTHON" in script:
        variables["TENSORFLOW_PYTHON"] = str(request.getfixturevalue("tf1").python)
    for name, fixture in OUTSIDE.items():
        if f" {name}" in script:
            (tmp_path / name).symlink_to(request.getfixturevalue(fixture) / name)
    images, labels = tfnb.example_digits()
    np.savez(tmp_path / "images.npz", image=images[:4])
    np.savez(tmp_path / "labelled.npz", image=images[:4], label=labels[:4])
    (tmp_path / "scans").mkdir()
    Image.fromarray(np.uint8(images[0, ..., 0] * 255)).save(tmp_path / "scans" / "digit.png")
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=os.environ | variables, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


def test_the_readme_in_a_notebook(shell):
    lines = [
        line for block in blocks(PAGES[ROOT / "README.md"], "python") for line in block.splitlines()
    ]
    results = [shell.cell(line) for line in lines]
    assert isinstance(results[-1], tfnb.Diff)


def test_links():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"(?:\]\(|src=\")([\w./-]*)#?([\w-]*)[)\"]", text):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), (page.name, target)
            titles = re.findall(r"(?m)^#+ (.*)", PAGES.get(path, ""))
            assert not anchor or anchor in (t.lower().replace(" ", "-") for t in titles), (
                page.name,
                anchor,
            )


def test_every_command_function_and_argument_is_listed():
    assert [name for name in COMMANDS if f"| `{name} " not in API] == []
    for name in tfnb.__all__:
        rows = "".join(row for row in API.splitlines() if re.search(rf"`{name}[`(]", row))
        value = getattr(tfnb, name)
        arguments = inspect.signature(value).parameters if inspect.isfunction(value) else ()
        assert rows and all(argument in rows for argument in arguments), name


def test_the_page_on_values():
    made = {}
    exec("".join(blocks(PAGES[ROOT / "docs" / "values.md"], "python")), made)
    assert made["traced"]["conv_2/Relu"].shape == (8, 4, 4, 32)


def test_the_page_on_editing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = {}
    with pytest.warns(tfnb.TfnbWarning, match="no longer has the input 'image'"):
        exec("".join(blocks(PAGES[ROOT / "docs" / "editing.md"], "python")), made)
    pixels = np.zeros([2, 8, 8, 1], "uint8")
    assert tfnb.run(made["edit"].result(), {"pixels": pixels}, "probabilities")[
        "probabilities"
    ].shape == (2, 3)
    assert tfnb.run(made["both"], {"image": pixels})["length"].shape == (2,)
