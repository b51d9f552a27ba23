"""Running out of memory and a closed pipe reach a user as a message."""

import os
import subprocess
import sys

import pytest

import tfnb
from tfnb import TfnbError, cli
from tfnb.views.diagram import render
from tfnb.widgets.fields import Message

FAILURES = pytest.mark.parametrize(
    ("error", "text"), [(MemoryError, "not enough memory"), (BrokenPipeError, "stopped reading")]
)


def raising(error):
    def fail(*arguments, **keywords):
        raise error

    return fail


@FAILURES
def test_in_a_shell_and_a_magic(error, text, monkeypatch, capsys, shell):
    monkeypatch.setattr("tfnb.commands.command.Context.stored", raising(error))
    assert cli.main(["summary", "digits"]) == 1
    assert text in capsys.readouterr().err
    with pytest.raises(TfnbError, match=text):
        shell.cell("%tfgraph summary digits")


@FAILURES
def test_in_widgets(error, text):
    message, viewer = Message(), tfnb.explore("digits")._viewer
    with message.working("Working"):
        raise error
    viewer.act(raising(error))
    assert text in message.text and text in viewer.status["error"]


@pytest.mark.parametrize(
    ("line", "status"),
    [("table digits", 0), ("summary nothing", 1), ("hexagon digits --report", 1)],
)
def test_closed_pipes_leave_the_status_as_it_is(line, status):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "tfnb", *line.split()]
    assert subprocess.run(command, stdout=writing, stderr=writing).returncode == status
    os.close(writing)


def test_graphviz_stopping_before_it_has_read_is_explained(monkeypatch):
    child = render.worker.start()
    child.process.kill()
    child.process.wait()
    with monkeypatch.context() as patch:
        patch.setattr(render.worker, "start", lambda: child)
        with pytest.raises(TfnbError, match=r"Graphviz could not .*it stopped"):
            render.svg("digraph { a }")
    assert "<svg" in render.svg("digraph { a }").text
