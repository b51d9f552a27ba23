"""Runs the `tfnb` command in a shell."""

import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, TextIO

from tfnb import __version__, spelling
from tfnb.commands import COMMANDS
from tfnb.commands.command import (
    Context,
    HelpRequested,
    UsageError,
    help_topic,
    overview,
    plain_warnings,
)
from tfnb.commands.flags import FlagSpelling
from tfnb.display import Displayable
from tfnb.errors import TfnbError, explaining_system_errors, suggestion


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command. Returns 0, 1 for a mistake or a failed check, or 2 for wrong usage."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with redirect_stdout(_Output(sys.stdout)), redirect_stderr(_Output(sys.stderr)):
        try:
            with explaining_system_errors(), plain_warnings(), spelling.using(FlagSpelling("tfnb")):
                result = _run(sys.argv[1:] if argv is None else list(argv))
                if isinstance(result, str):
                    sys.stdout.write(result)
                elif isinstance(result, Displayable):
                    print(result)
        except TfnbError as error:
            print(f"tfnb: {error}", file=sys.stderr)
            return 2 if isinstance(error, UsageError) else 1
        except KeyboardInterrupt:
            return 130
    return 0 if getattr(result, "ok", True) else 1


class _Output:
    """A stream whose reader, such as `head`, may go away without stopping the command."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self.flush()
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # The second is Windows's.
                raise
            # What is left in the buffer goes there too, when Python flushes it on the way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)

    def flush(self) -> None:
        self._stream.flush()


def script() -> int:
    """Runs `main` with few garbage collections, since most objects live until the process ends."""
    gc.set_threshold(2_000_000, 20, 100)
    status = main()
    gc.freeze()  # Or Python would take a large graph apart, object by object, on its way out.
    return status


def _run(words: list[str]) -> object:
    """Runs the command that the first word names, and returns its result or the help text."""
    if not words:
        raise UsageError(f"no command given\n\n{overview(COMMANDS, 'tfnb')}")
    name, *rest = words
    if (topic := help_topic(words)) is not None:
        return _run([topic, "--help"]) if topic else overview(COMMANDS, "tfnb")
    if name == "--version":
        return f"tfnb {__version__}\n"
    if name in ("explore", "form"):
        raise UsageError(f"{name} needs a notebook: `%load_ext tfnb`, and then `%tfgraph {name}`")
    if name not in COMMANDS:
        is_model = os.path.exists(name)
        hint = f"; try `tfnb summary {name}`" if is_model else suggestion(name, COMMANDS)
        raise UsageError(f"no command {name!r}{hint} (see `tfnb --help`)")
    try:
        return COMMANDS[name](rest, Context("tfnb"))
    except HelpRequested as request:
        return str(request)
