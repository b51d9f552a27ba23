"""Every example in the manual runs, and gives the output that its page shows."""

import os
import sys
from pathlib import Path
from unittest import mock

import pytest

from tests.helpers import manual
from tfnb.ops import registry as ops
from tfnb.rewrite.pipeline import registry as passes


@pytest.fixture
def reader(shell, monkeypatch):
    """A shell with `tfnb` on PATH, which forgets the ops, passes and limits that a page sets."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("TQDM_DISABLE", "1")
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")  # Keeps warnings in their place in the output.
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    for registry in (ops, passes):
        monkeypatch.setattr(registry, "registered", {})
    with mock.patch.dict(os.environ):
        yield shell


@pytest.mark.parametrize(
    "page", [page for page, text in manual.PAGES.items() if "```" in text], ids=lambda p: p.name
)
def test_page(page, reader, request, monkeypatch):
    examples = manual.examples_in(manual.PAGES[page])
    tensorflow = None
    if any(example.marker == "in TensorFlow" for example in examples):
        tensorflow = request.getfixturevalue("tf2").python
    if any("TENSORFLOW_PYTHON" in example.code for example in examples):
        monkeypatch.setenv("TENSORFLOW_PYTHON", str(request.getfixturevalue("tf1").python))
    if faults := [f"{page.name}, {fault}" for fault in manual.faults(examples, reader, tensorflow)]:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (
            "```python\nprint(1)\n2\n```\n```text\n1\n```",
            "line 1: its real output is:\n1\n2\n",
        ),
        ("\n```python\n1 / 0\n```", "line 2: it failed:\nZeroDivisionError: division by zero\n"),
        ("<!-- fails -->\n```sh\necho fine\n```", "line 2: it did not fail:\nfine\n"),
        ("```sh\nfalse | cat\necho later\n```", "line 1: it failed:\n"),
        ("<!-- setup\nx = 3\n-->\n```python\nx\n```\n```text\n...4\n```", "line 4: its real"),
        ("```python\ntype('A', (), {'__repr__': None})()\n```", "line 1: it failed:\nTypeError"),
    ],
)
def test_a_wrong_example_is_reported(text, fault, reader):
    (found,) = manual.faults(manual.examples_in(text), reader)
    assert found.startswith(fault)


@pytest.mark.parametrize(
    "text", ["```\nx\n```", "```cpp\nx\n```", "```text\nx\n```", "<!-- fail -->\n```sh\nx\n```"]
)
def test_a_block_that_nothing_checks_is_refused(text):
    with pytest.raises(ValueError, match="line"):
        manual.examples_in(text)
