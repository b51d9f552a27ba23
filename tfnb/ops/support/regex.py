"""RE2's regular expressions, which TensorFlow uses, in terms of Python's."""

import re
import sys
import unicodedata
from functools import cache, lru_cache
from itertools import groupby

from tfnb.ops.dims import OpError, require

_POSIX = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r"\t ",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t-\r ",
    "upper": "A-Z",
    "word": r"\w",
    "xdigit": "0-9A-Fa-f",
}
_CATEGORY = r"\\([pP])(\w|\{\w+\})"
_OUTSIDE = re.compile(rf"\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|{_CATEGORY}|\\.|\$", re.DOTALL)
_INSIDE = re.compile(rf"{_CATEGORY}|\[:(\w+):\]|\\.|[\[&~|]", re.DOTALL)
_MULTILINE = re.compile(r"\(\?[is]*m")


@cache
def _category(name: str, is_member: bool) -> str:
    """Returns the ranges of the characters in a Unicode category, or of those outside it."""
    ranges, start = [], 0
    codes = range(sys.maxunicode + 1)
    for found, run in groupby(unicodedata.category(chr(c)).startswith(name) for c in codes):
        end = start + len(list(run))
        if found == is_member:
            ranges.append(rf"\U{start:08x}-\U{end - 1:08x}")
        start = end
    require(len(ranges) > (not is_member), f"{name!r} is not a Unicode category")
    return "".join(ranges)


def _member(match: re.Match[str]) -> str:
    if match[1]:
        return _category(match[2].strip("{}"), match[1] == "p")
    if match[3]:
        require(match[3] in _POSIX, f"there is no class {match[0]}")
        return _POSIX[match[3]]
    # Python reserves these for operations on sets.
    return "\\" + match[0] if len(match[0]) == 1 else match[0]


@lru_cache(64)
def compiled(pattern: str) -> re.Pattern[str]:
    def translate(match: re.Match[str]) -> str:
        if match[1]:
            return f"[{_INSIDE.sub(_member, match[0])}]"
        if match[0].startswith("["):
            return f"[{_INSIDE.sub(_member, match[0][1:])}"
        # Python's $ also matches before a last newline.
        is_end = match[0] == r"\z" or (match[0] == "$" and not _MULTILINE.search(pattern))
        return r"\Z" if is_end else match[0]

    try:
        return re.compile(_OUTSIDE.sub(translate, pattern), re.ASCII)
    except re.error as error:
        raise OpError(f"cannot read the pattern {pattern!r}: {error.msg}") from None


def replaced(text: str, pattern: re.Pattern[str], rewrite: str, everywhere: bool) -> str:
    last_end = -1

    def expand(match: re.Match[str]) -> str:
        nonlocal last_end
        if match.end() == last_end:  # RE2 takes no empty match right after another.
            return ""
        last_end = match.end()
        return re.sub(
            r"\\([0-9\\])", lambda m: m[1] if m[1] == "\\" else match[int(m[1])] or "", rewrite
        )

    return pattern.sub(expand, text, 0 if everywhere else 1)
