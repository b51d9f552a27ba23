"""Reads the fenced blocks of the manual's pages, and runs them as a reader would.

A page's blocks run in order, in one folder and one IPython namespace. A `python` block is a
notebook cell, and an `sh` block is a bash script. A `text` block is the output of the block before
it, in which `...` stands for anything and all runs of white space are equal.

A comment on the line before a block changes how it is treated:

    <!-- fails -->             It must raise, or exit with a status other than 0.
    <!-- in TensorFlow -->     It runs in TensorFlow 2's Python.
    <!-- not run: REASON -->   It cannot run in a test.
    <!-- not output -->        This `text` block is a diagram or a grammar.

Python between a line `<!-- setup` and a line `-->` runs too, though the reader does not see it.
"""

import contextlib
import io
import re
import subprocess
import textwrap
import warnings
from dataclasses import dataclass
from unittest import mock

import tfnb
from tests.helpers.support import ROOT
from tfnb import progress

PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}

_BLOCK = re.compile(
    r"^<!-- setup\n(?P<setup>.*?)^-->$"
    r"|(?:^ *<!-- (?P<marker>[^\n]*) -->\n)?"
    r"^ *(?P<fence>```+)(?P<language>[^\n]*)\n(?P<body>.*?)^ *(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)
_RUNNABLE = {
    ("python", ""),
    ("python", "fails"),
    ("python", "in TensorFlow"),
    ("sh", ""),
    ("sh", "fails"),
}


@dataclass
class Example:
    """A block of code, and the output that the page shows for it."""

    line: int
    language: str
    marker: str
    code: str
    output: str | None = None


def examples_in(text):
    """Returns a page's examples. Raises ValueError at a block that nothing would check."""
    examples, latest = [], None
    for block in _BLOCK.finditer(text):
        line = text.count("\n", 0, block.start("fence") if block["fence"] else block.start()) + 1
        if block["setup"] is not None:
            examples.append(Example(line, "python", "", block["setup"]))
            latest = None
            continue
        language, marker = block["language"], block["marker"] or ""
        body = textwrap.dedent(block["body"])
        if (language, marker) in _RUNNABLE:
            latest = Example(line, language, marker, body)
            examples.append(latest)
        elif (language, marker) == ("text", ""):
            if latest is None:
                raise ValueError(f"line {line}: this text is the output of no block that runs")
            latest.output, latest = body, None
        elif marker.startswith("not run: ") or (language, marker) == ("text", "not output"):
            latest = None
        else:
            raise ValueError(f"line {line}: cannot run a {language!r} block marked {marker!r}")
    return examples


def matches(shown, real):
    """Whether the output that a page shows is the real one."""
    pieces = (re.escape(" ".join(piece.split())) for piece in shown.split("..."))
    return re.fullmatch(".*".join(pieces), " ".join(real.split())) is not None


def faults(examples, shell, tensorflow=None):
    """Runs examples, and yields a description of each that is not as the page says."""
    shell.cell("import numpy as np\nimport tfnb")
    for example in examples:
        if example.marker == "in TensorFlow":
            failed, output = _run_program([tensorflow, "-c", example.code], logs_to_stderr=True)
        elif example.language == "sh":
            failed, output = _run_program(["bash", "-e", "-o", "pipefail", "-c", example.code])
        else:
            failed, output = _run_cell(shell, example.code)
        if failed != (example.marker == "fails"):
            yield f"line {example.line}: it {'failed' if failed else 'did not fail'}:\n{output}"
            return  # The later examples may need what this one makes.
        if example.output is not None and not matches(example.output, output):
            yield f"line {example.line}: its real output is:\n{output}"


def _run_program(command, logs_to_stderr=False):
    """Returns whether a program failed, and what it printed."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE if logs_to_stderr else subprocess.STDOUT,
        encoding="utf-8",
    )
    failed = done.returncode != 0
    return failed, done.stdout + (done.stderr if failed and logs_to_stderr else "")


def _run_cell(shell, code):
    """Returns whether a cell failed, and the text that a notebook would show under it."""
    shown, errors = io.StringIO(), []

    def show_warning(message, category, *where):
        print(f"{category.__name__}: {message}")

    def show_error(etype, error, traceback):
        # This also sees an error in showing a result, which `run_cell` does not report.
        errors.append(error)

    with (
        contextlib.redirect_stdout(shown),
        contextlib.redirect_stderr(shown),
        progress.reported_to(lambda line: None),
        warnings.catch_warnings(action="always", category=tfnb.TfnbWarning),
        mock.patch.object(warnings, "showwarning", show_warning),
        mock.patch.object(shell, "_showtraceback", show_error),
        mock.patch.object(shell.displayhook, "write_output_prompt"),
    ):
        result = shell.run_cell(code)
    error = result.error_before_exec or result.error_in_exec or next(iter(errors), None)
    if error is None:
        return False, shown.getvalue()
    kind = "TfnbError" if isinstance(error, tfnb.TfnbError) else type(error).__name__
    return True, f"{shown.getvalue()}{kind}: {error}\n"
