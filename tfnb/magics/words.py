"""Splits the line of a magic into words, as a shell does."""

import os
import re
from dataclasses import dataclass, field

from tfnb.commands.command import UsageError


@dataclass
class Word:
    """One word of a line.

    Attributes:
        text: The word without its quotes and backslashes.
        offsets: Where in the line each character of `text` is spelt, and then where the word ends.
        quotes: The quote, or "", that each of those places is inside.
        is_comment: Whether it is a `#` that stands alone.
    """

    text: str = ""
    offsets: list[int] = field(default_factory=list)
    quotes: list[str] = field(default_factory=list)
    is_comment: bool = False

    @property
    def open_quote(self) -> str:
        """The quote that the word leaves open, or ""."""
        return self.quotes[-1]

    def spelt(self, start: int, text: str, closes: bool) -> str:
        """Returns how to type a text in place of the word from its character `start` on.

        `closes` says whether to close a quote that the word leaves open.
        """
        quote = self.quotes[start]
        if not quote and not _has_escapes() and re.search(r"[\s']", text):
            return f'"{text}"'
        if quote == "'":
            text = text.replace("'", "'\"'\"'")
        elif _has_escapes():
            text = re.sub(r'(["\\])' if quote else r"""([\s'"\\])""", r"\\\1", text)
        if quote == self.open_quote:
            return text + quote if closes else text
        return text + quote + ("" if closes else self.open_quote)


def split(line: str) -> list[str]:
    """Returns the words of a line, up to a `#` that stands alone.

    >>> split("draw 'my model.pb' --scope=a  # It's small.")
    ['draw', 'my model.pb', '--scope=a']
    """
    words: list[str] = []
    for word in scan(f"{line} "):
        if word.is_comment:
            return words
        if word.open_quote:
            raise UsageError("cannot split the line: no closing quotation")
        words.append(word.text)
    return words[:-1]


def scan(line: str) -> list[Word]:
    """Returns the words of a line that may be unfinished. After a space, the last one is empty."""
    words, quote, start, at = [Word()], "", 0, 0
    while at < len(line):
        char, following, word = line[at], line[at + 1 : at + 2], words[-1]
        is_escape = char == "\\" and _has_escapes() and following and quote != "'"
        if not quote and (char.isspace() or char + following == "\\\n"):
            if at > start:
                word.is_comment = line[start:at] == "#"
                _mark(word, at, quote)
                words.append(Word())
            start = at + 1
        elif char == quote or (char in "'\"" and not quote):
            quote = "" if quote else char
        else:
            _mark(word, at, quote)
            if is_escape and (not quote or following in '"\\'):
                at += 1
            word.text += line[at]
        at += 1
    _mark(words[-1], at, quote)
    return words


def _mark(word: Word, offset: int, quote: str) -> None:
    word.offsets.append(offset)
    word.quotes.append(quote)


def _has_escapes() -> bool:
    """Returns whether a backslash escapes a character. On Windows it is part of a path."""
    return os.sep != "\\"
