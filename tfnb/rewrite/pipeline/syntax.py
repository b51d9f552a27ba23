"""Reads the `transforms` string."""

import re
from typing import NamedTuple, NoReturn

from tfnb.errors import TfnbError
from tfnb.io.text import point_at

# A backslash before a space is what is left of a shell's line continuation.
_GAP = re.compile(r"(?:[\s,;\ufeff]|\\+(?=\s|$)|\\n|#[^\r\n]*)*+")
_BLANK = re.compile(r"(?:\s|\\+(?=\s))*+")
# Web pages curl their quotes.
_STRAIGHT = str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''")
_WORD = re.compile(r"\w+")
_VALUE = re.compile(
    r"""\\"(?P<escaped>[^"]*?)\\" | "(?P<double>[^"]*)" | '(?P<single>[^']*)'
    | (?P<bare>[^\s,()"'\\=]++(?:,\s*-?\d+(?=[\s,)]))*+)""",
    re.VERBOSE,
)


class Call(NamedTuple):
    """One transform as written: its name, and the values given for each parameter."""

    name: str
    parameters: dict[str, list[str]]

    def __str__(self) -> str:
        pairs = (f"{key}={_quote(v)}" for key, values in self.parameters.items() for v in values)
        return f"{self.name}({', '.join(pairs)})" if self.parameters else self.name


def _quote(value: str) -> str:
    """Returns a parameter's value, in quotes if it needs them."""
    if re.fullmatch(r"[\w./:-]+", value):
        return value
    return f"'{value}'" if '"' in value else f'"{value}"'


def parse(text: str) -> list[Call]:
    """Returns the transforms in a string as people paste it, even with a shell's quotes around it.

    >>> print(*parse("'remove_nodes(op=Identity op=CheckNumerics), strip_unused_nodes(shape=1,8)'"))
    remove_nodes(op=Identity, op=CheckNumerics) strip_unused_nodes(shape="1,8")
    """
    text = text.translate(_STRAIGHT).strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    reader, calls = _Reader(text), []
    while not reader.is_done():
        call = Call(reader.take(_WORD, "the name of a transform")[0], {})
        if reader.accept("("):
            while not reader.accept(")", _GAP):
                key = reader.take(_WORD, "a parameter or `)`")[0]
                if not reader.accept("="):
                    reader.fail(f"`=` and a value for {key!r}")
                value = reader.take(_VALUE, f"a value for {key!r}, with its quotes closed")
                call.parameters.setdefault(key, []).append(value[value.lastgroup or 0])
        calls.append(call)
    return calls


class _Reader:
    """A cursor in the `transforms` string."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def skip(self, pattern: re.Pattern[str]) -> None:
        """Moves past what a pattern matches here."""
        self._at = self._match(pattern, "").end()

    def is_done(self) -> bool:
        """Moves past any separators, and returns whether the text has ended."""
        self.skip(_GAP)
        return self._at == len(self._text)

    def accept(self, mark: str, after: re.Pattern[str] = _BLANK) -> bool:
        """Moves past a one-character mark if it comes next, and returns whether it did."""
        self.skip(after)
        found = self._text.startswith(mark, self._at)
        self._at += found
        return found

    def take(self, pattern: re.Pattern[str], wanted: str) -> re.Match[str]:
        """Moves past a pattern and returns its match, or raises an error that expects `wanted`."""
        self.skip(_BLANK)
        found = self._match(pattern, wanted)
        self._at = found.end()
        return found

    def _match(self, pattern: re.Pattern[str], wanted: str) -> re.Match[str]:
        return pattern.match(self._text, self._at) or self.fail(wanted)

    def fail(self, wanted: str) -> NoReturn:
        """Raises an error that points here and says what was expected."""
        before = self._text[: self._at].split("\n")
        lines, column = self._text.split("\n"), len(before[-1]) + 1
        raise TfnbError(
            point_at("the transforms", lines, len(before), column, f"expected {wanted}")
        )
