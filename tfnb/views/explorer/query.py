"""Reads what is typed in the explorer's search box or table filter, and matches it against text."""

import re
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_DIMS = re.compile(r"([\d?]+(?:[x×][\d?]+)*)[x×]?,?")
# What may stand between a label and one of its numbers, as in `filter 3×3×16` or `axis = [1, 2]`.
_VALUE = r"[ =][-\d?×.,\[\] =]*?"


class Text(NamedTuple):
    """What can be matched of one thing, in lower case: its names, and what is shown about it."""

    names: str
    shown: str = ""


class _Term(NamedTuple):
    """A part of a query, which matches by having all `in_names`, or else `in_shown`.

    Either way the text has `literal`, which is much quicker to look for.
    """

    literal: str
    in_names: tuple[re.Pattern[str], ...]
    in_shown: re.Pattern[str]


class Query:
    """Words that must all be found, in any case.

    A word may be part of a longer one. Dimensions such as `1x7` match only whole, and so does a
    number in what is shown. After one of `labels`, they must be in that label's own value.

    >>> text = Text("conv2d", "filter 1×7×128×192 stride 3")
    >>> [Query(q, {"stride"}).matches(text) for q in ("CONV 1x7", "7x12", "stride 3", "stride 7")]
    [True, False, True, False]
    """

    def __init__(self, typed: str, labels: Container[str] = ()) -> None:
        self._terms: list[_Term] = []
        before = ""
        for word in normalized(typed).replace("…", " ").split():
            literal = word
            in_names = in_shown = re.escape(word)
            earlier: tuple[re.Pattern[str], ...] = ()
            if dims := _DIMS.fullmatch(word):
                sizes = re.split("[x×]", dims[1])
                literal = max(sizes, key=len)
                in_shown = rf"(?<![\d.]){'[x×]'.join(map(re.escape, sizes))}(?!\.?\d)"
                in_names = in_shown if sizes[1:] else in_names
                if before in labels:
                    earlier = self._terms.pop().in_names
                    in_shown = rf"\b{re.escape(before)}{_VALUE}{in_shown}"
            patterns = (*earlier, re.compile(in_names)), re.compile(in_shown)
            self._terms.append(_Term(literal, *patterns))
            before = word

    def __bool__(self) -> bool:
        return bool(self._terms)

    def matches(self, text: Text) -> bool:
        """Returns whether a text has every word."""
        return all(
            term.in_shown.search(text.shown) or all(p.search(text.names) for p in term.in_names)
            for term in self._terms
        )

    def matching(self, entries: Iterable[tuple[T, Text]]) -> list[tuple[T, Text]]:
        """Returns the things whose text has every word, each with that text."""
        listed = list(entries)
        names, shown = [text.names for _, text in listed], [text.shown for _, text in listed]
        return [listed[at] for at in self.places_in(names, shown)]

    def places_in(self, names: Sequence[str], shown: Sequence[str]) -> list[int]:
        """Returns the index of each text that has every word, given the texts' two parts."""
        places: Iterable[int] = range(len(names))
        for literal, _, _ in self._terms:
            places = [at for at in places if literal in names[at] or literal in shown[at]]
        return [at for at in places if self.matches(Text(names[at], shown[at]))]


def normalized(text: str) -> str:
    """Returns text as it is matched: in lower case, with no spaces around `=`."""
    return text.lower().replace(" = ", "=")


def labels_in(text: str) -> list[str]:
    """Returns the words that a number follows, such as `stride` in `window 3×3, stride 2`."""
    return re.findall(r"\b([a-z_]\w*)[ =]\[?-?[\d?]", text)
