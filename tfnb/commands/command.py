"""Defines what a command is, and turns a line of arguments into a call."""

import argparse
import glob
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

from tfnb.errors import TfnbError, TfnbWarning, suggestion

if TYPE_CHECKING:
    from tfnb.core.graph import Graph

_HELP_WORDS = ("-h", "--help", "help")


class UsageError(TfnbError):
    """An error in the command line itself."""


def help_topic(words: Sequence[str]) -> str | None:
    """Returns the command that a line such as `help draw` asks about, `""` for all, or None."""
    if words and words[0] not in _HELP_WORDS:
        return None
    return next((word for word in words if word not in _HELP_WORDS), "")


class HelpRequested(Exception):
    """Carries the help text to whoever shows it."""


@dataclass(frozen=True)
class Context:
    """The place where a command runs. `variables` are a notebook's; a shell has none."""

    prog: str
    in_notebook: bool = False
    variables: Mapping[str, Any] = field(default_factory=dict)

    def model(self, name: str) -> Any:
        """Returns the variable of that name, or else the name, which `load` is then to find."""
        if self.in_notebook and name not in self.variables and name.isidentifier():
            from tfnb.examples import NAMES

            if name not in NAMES and not glob.glob(f"{name}*"):
                known = [other for other in self.variables if not other.startswith("_")]
                hint = suggestion(name, [*known, *os.listdir(), *NAMES])
                raise TfnbError(f"no variable, file or folder called {name!r}{hint}")
        return self.variables.get(name, name)

    def graph(self, args: argparse.Namespace) -> "Graph":
        """Loads the model that the `MODEL` arguments name. A signature makes it flat."""
        return self.signed(self.stored(args), args)

    def signed(self, model: Any, args: argparse.Namespace) -> "Graph":
        """Loads a model, and takes from it the signature that `--signature` names, if any."""
        from tfnb.model.load import load

        return load(model, signature=args.signature)

    def stored(self, args: argparse.Namespace) -> "Graph":
        """Loads the stored graph that they name, for a function that takes `signature` itself."""
        from tfnb.model.load import load

        values = args.checkpoint and [self.value(name) for name in args.checkpoint]
        return load(self.model(args.model), tags=args.tags, index=args.index, checkpoint=values)

    def value(self, name: str | None) -> Any:
        """Returns the variable of that name, or else the name itself, which is then a path."""
        return name and self.variables.get(name, name)

    def require_output(self, path: str | None, flag: str) -> None:
        """Raises if a shell command has no path to write its result to.

        A notebook keeps a result that is not written. A shell would lose it.
        """
        if path is None and not self.in_notebook:
            raise UsageError(f"say where to write the result with {flag}")

    def save_result(
        self, graph: "Graph", path: str | None, text: bool | None = None
    ) -> "Graph | None":
        """Saves a graph if there is a path, and returns it in a notebook but not in a shell."""
        from tfnb.export.save import save

        if path is not None:
            save(graph, path, text=text)
        return graph if self.in_notebook else None


class Argument:
    """The parameters of one `add_argument` call.

    Its `placeholder`, such as MODEL or NODE, also tells the magic what to complete.
    """

    def __init__(self, *flags: str, **settings: Any) -> None:
        self.flags = flags
        self.settings = settings

    @property
    def default(self) -> Any:
        """The value that it has when it is not given."""
        return self.settings.get("default", False if self.is_switch else None)

    @property
    def is_switch(self) -> bool:
        """Whether it is a flag that takes no value."""
        return self.settings.get("action") == "store_true"

    @property
    def placeholder(self) -> str:
        """The word that stands for its value in the help."""
        return str(self.settings.get("metavar", self.flags[-1].lstrip("-").upper()))


WRITTEN = "a .pb or .pbtxt file, or DIR/ for a SavedModel"
SIGNATURE = Argument(
    "--signature", help="work on what a SavedModel's signature or function computes"
)
MODEL = (
    Argument(
        "model", metavar="MODEL", help="a file, a folder, an example, or a notebook's variable"
    ),
    Argument("--tags", help="which of a SavedModel's graphs, as in serve,gpu"),
    Argument(
        "--index", type=int, default=0, help="which of an event file's graphs; -1 is the last"
    ),
    Argument("--checkpoint", action="append", help="values for its variables"),
    SIGNATURE,
)
INPUT_SHAPE = Argument(
    "--input_shape", action="append", metavar="NAME=1,224,224,3", help="may be repeated"
)


@dataclass(frozen=True)
class Command:
    """A subcommand: its name, its line of help, its arguments and the function that runs it.

    `more_help` returns what its help ends with.
    """

    name: str
    purpose: str
    arguments: tuple[Argument, ...]
    run: Callable[[argparse.Namespace, Context], object]
    more_help: Callable[[], str] = str

    @property
    def flags(self) -> list[str]:
        """Returns every spelling of the command's options, such as `-o` and `--output`."""
        return [flag for a in self.arguments for flag in a.flags if flag.startswith("-")]

    def __call__(self, words: Sequence[str], context: Context) -> object:
        """Parses the words after the command's name, runs it, and returns its result."""
        parser = _Parser(
            f"{context.prog} {self.name}".strip(), allow_abbrev=False, description=self.purpose
        )
        for argument in self.arguments:
            parser.add_argument(*argument.flags, **argument.settings)
        # A misspelt flag is reported first: it is usually why a required one seems missing.
        for word in words:
            flag = word.partition("=")[0]
            if (
                flag.startswith("--")
                and " " not in flag
                and flag not in (*self.flags, "--help", "--")
            ):
                parser.error(f"no option {flag}{suggestion(flag, self.flags)}")
        try:
            args = parser.parse_args(_with_negative_values(words))
        except HelpRequested as request:
            raise HelpRequested(f"{request}{self.more_help()}") from None
        return self.run(args, context)


def _with_negative_values(words: Sequence[str]) -> list[str]:
    """Joins each value that starts as a negative number to its flag, or it would pass for a flag.

    >>> _with_negative_values(["--pixel_range", "-1,1", "-o", "out.npz"])
    ['--pixel_range=-1,1', '-o', 'out.npz']
    """
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-\.?\d.*,", word):
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return joined


class _Parser(argparse.ArgumentParser):
    """A parser that raises where argparse would print and exit, which would not do in a kernel."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")

    def print_help(self, file: object = None) -> NoReturn:
        raise HelpRequested(self.format_help())


def overview(commands: Mapping[str, Command], prog: str) -> str:
    """Returns the usage text that lists the commands."""
    lines = [f"  {command.name:<17} {command.purpose}" for command in commands.values()]
    footer = f"`{prog} COMMAND --help` lists a command's options."
    return "\n".join([f"usage: {prog} COMMAND ...", "", *lines, "", footer, ""])


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Shows our warnings as one line each, without a file name and a line of our source."""
    with warnings.catch_warnings():
        usual = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *rest: Any) -> None:
            if issubclass(category, TfnbWarning):
                print(f"warning: {message}", file=sys.stderr)
            else:
                usual(message, category, *rest)

        warnings.simplefilter("always", TfnbWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        yield
