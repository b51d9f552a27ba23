"""Lays out diagrams with Graphviz, as the script of the child that `layout_process` starts.

Its arguments are the parent's `sys.path`. Once Graphviz works, it writes the line `READY`. Then
each request on stdin is a JSON line of DOT, a format and a resolution, and each answer is a line
that gives a size, and then that many bytes. A failure ends the process, with the reason on stderr.
"""

import json
import os
import sys

READY = b"Graphviz is ready\n"


def _draw(dot: str, form: str, dpi: int) -> bytes:
    import pygraphviz

    graph = pygraphviz.AGraph(string=dot)
    if dpi:
        graph.graph_attr.update(bgcolor="white", dpi=str(dpi))
    try:
        return bytes(graph.draw(format=form, prog="dot"))
    finally:
        graph.close()


def _send(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _serve() -> None:
    # The first text that is measured loads the fonts, which had better not wait for a request.
    _draw("digraph { a [fontname=Helvetica] }", "svg", 0)
    _send(READY)
    for line in sys.stdin.buffer:
        data = _draw(*json.loads(line))
        _send(b"%d\n%s" % (len(data), data))


if __name__ == "__main__":
    # The standard library stays first: the parent imported it before a user could shadow it.
    sys.path[:] = [os.path.dirname(os.__file__), *sys.argv[1:]]
    try:
        _serve()
    except Exception as error:
        sys.stderr.buffer.write(f"{type(error).__name__}: {error}".encode(errors="replace"))
        sys.exit(1)
