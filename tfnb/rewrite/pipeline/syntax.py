"""Reads the `transforms` string."""

import re
from typing import NamedTuple, NoReturn

from tfnb.errors import TfnbError
from tfnb.io.text import pointing

# A backslash before a space is what is left of a shell's line continuation.
_GAP = re.compile(r"(?:[\s,;\ufeff]|\\+(?=\s|$)|\\n|#[^\n]*)*+")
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
    """One transform. A parameter may be given several times."""

    name: str
    parameters: dict[str, list[str]]

    def __str__(self) -> str:
        pairs = (f"{key}={_quoted(v)}" for key, values in self.parameters.items() for v in values)
        return f"{self.name}({', '.join(pairs)})" if self.parameters else self.name


def _quoted(value: str) -> str:
    if re.fullmatch(r"[\w./:-]+", value):
        return value
    return f"'{value}'" if '"' in value else f'"{value}"'


def parse(text: str) -> list[Call]:
    """Takes the string as people paste it, even with a shell's quotes still around it.

    >>> print(*parse("'remove_nodes(op=Identity op=CheckNumerics), strip_unused_nodes(shape=1,8)'"))
    remove_nodes(op=Identity, op=CheckNumerics) strip_unused_nodes(shape="1,8")
    """
    text = text.translate(_STRAIGHT).strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    reader, calls = _Reader(text), []
    while not reader.is_done():
        call = Call(reader.take(_WORD, "the name of a transform")[0], {})
        if reader.sees("("):
            while not reader.sees(")", _GAP):
                key = reader.take(_WORD, "a parameter or `)`")[0]
                if not reader.sees("="):
                    reader.fail(f"`=` and a value for {key!r}")
                value = reader.take(_VALUE, f"a value for {key!r}, with its quotes closed")
                call.parameters.setdefault(key, []).append(value[value.lastgroup or 0])
        calls.append(call)
    return calls


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def skip(self, pattern: re.Pattern[str]) -> None:
        self._at = self._match(pattern, "").end()

    def is_done(self) -> bool:
        self.skip(_GAP)
        return self._at == len(self._text)

    def sees(self, mark: str, after: re.Pattern[str] = _BLANK) -> bool:
        self.skip(after)
        found = self._text.startswith(mark, self._at)
        self._at += found
        return found

    def take(self, pattern: re.Pattern[str], wanted: str) -> re.Match[str]:
        self.skip(_BLANK)
        found = self._match(pattern, wanted)
        self._at = found.end()
        return found

    def _match(self, pattern: re.Pattern[str], wanted: str) -> re.Match[str]:
        return pattern.match(self._text, self._at) or self.fail(wanted)

    def fail(self, wanted: str) -> NoReturn:
        before = self._text[: self._at].split("\n")
        lines, column = self._text.split("\n"), len(before[-1]) + 1
        raise TfnbError(
            pointing("the transforms", lines, len(before), column, f"expected {wanted}")
        )
