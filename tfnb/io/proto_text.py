"""Reads protobuf's text format."""

import re
from functools import cache
from typing import NoReturn

from google.protobuf import text_format
from google.protobuf.message import DecodeError, EncodeError

from tfnb import proto
from tfnb.core import limits, walk
from tfnb.errors import TfnbError, listing, suggestion, warn
from tfnb.io.text import point_at

# Strings and comments are matched so that nothing inside them is taken for structure.
_TOKEN = re.compile(
    r"""  "(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+' | \#[^\n]*
        | (?P<field>[A-Za-z_]\w*+)(?=\s*[:{<]) | \w++ | (?P<open>[{<]) | (?P<close>[}>])""",
    re.VERBOSE,
)
_ANY = re.compile(r"\[\s*(?P<url>[\w.\-]+/(?P<type>[\w.]+))\s*\]\s*:?\s*(?=[{<])")
_TOKEN_OR_ANY = re.compile(f"{_ANY.pattern} | {_TOKEN.pattern}", re.VERBOSE)
_KINDS = ("GraphDef", "MetaGraphDef", "SavedModel")


def starts_with_field(text: str) -> bool:
    """Returns whether it opens as text format does, with `word {` or `word:`."""
    return bool(re.match(r"(?:[\s\ufeff]|#.*)*+\w++\s*[:{<]", text))


def kind_of(text: str) -> str | None:
    """Returns which of the three messages a text holds, or None.

    The first top-level field that one of them has decides.
    """
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += bool(token["open"]) - bool(token["close"])
        if depth == 0 and token["field"]:
            for kind in _KINDS:
                if token["field"] in getattr(proto, kind).DESCRIPTOR.fields_by_name:
                    return kind
    return None


def parse(
    text: str, kind: str, label: str, first_line: int = 1, *, strict: bool = False
) -> proto.Message:
    """Parses a message. Unless `strict`, it skips unknown fields with a warning."""
    text = "\n" * (first_line - 1) + text.removeprefix("\ufeff")
    if "\ufffd" in text:
        _refuse_undecoded(text, label)
    if not strict and _ANY.search(text):
        text = _without_unknown_anys(text, label)
    try:
        return _parse(text, kind, label, skip_unknown=False)
    except _UnknownField as first:
        if strict:
            raise TfnbError(f"{label} has no field {first.name!r}{first.hint}") from None
        message = _parse(text, kind, label, skip_unknown=True)
        fields = {token["field"] for token in _TOKEN.finditer(text) if token["field"]}
        others = sorted(fields - _known_fields(kind) - {first.name})
        also = f", and also {listing(others)}" if others else ""
        warn(f"{label}, line {first.line}: skipped unknown field {first.name!r}{also}{first.hint}")
        return message


def _without_unknown_anys(text: str, label: str) -> str:
    """Empties each `[url] { ... }` whose type is not in our schemas, keeping the line numbers.

    Text names its fields, and only the schema could say how to store them.
    """
    parts, copied, depth, opening, types = [], 0, 0, None, []
    for token in _TOKEN_OR_ANY.finditer(text):
        if opening is None:
            opening = token if token["url"] and not _is_known(token["type"]) else None
            continue
        depth += bool(token["open"]) - bool(token["close"])
        if token["close"] and not depth:
            lines = "\n" * text.count("\n", opening.start(), token.end())
            parts += [text[copied : opening.start()], f'type_url: "{opening["url"]}"{lines}']
            types.append(opening["type"])
            copied, opening = token.end(), None
    if types:
        warn(f"{label}: skipped the content of unknown messages: {listing(sorted(set(types)))}")
    return "".join([*parts, text[copied:]])


def _is_known(message_name: str) -> bool:
    try:
        return bool(proto.POOL.FindMessageTypeByName(message_name))
    except KeyError:
        return False


class _UnknownField(Exception):
    """The text has a field that its message lacks."""

    def __init__(self, owner: str, name: str, line: int) -> None:
        self.name, self.line = name, line
        self.hint = suggestion(name, proto.POOL.FindMessageTypeByName(owner).fields_by_name)


def _parse(text: str, kind: str, label: str, *, skip_unknown: bool) -> proto.Message:
    message = getattr(proto, kind)()
    try:
        text_format.Parse(
            text, message, descriptor_pool=proto.POOL, allow_unknown_field=skip_unknown
        )
        # The text parser takes deeper nesting than can be copied or saved.
        return message.FromString(message.SerializeToString())
    except text_format.ParseError as error:
        unknown = re.search(r'type "([\w.]+)" has no field named "(\w+)"\.$', str(error))
        if unknown and not skip_unknown:
            raise _UnknownField(unknown[1], unknown[2], error.GetLine() or 1) from None
        _explain(error, text, label)
    except (RecursionError, DecodeError, EncodeError):
        raise limits.nesting_error(label) from None
    except ValueError as error:
        raise TfnbError(f"{label}: {error}") from None


def _explain(error: text_format.ParseError, text: str, label: str) -> NoReturn:
    """Raises a parser's error in plainer words, pointing at its line."""
    lines = text.split("\n")
    last = text.rstrip().count("\n") + 1
    number = min(error.GetLine() or last, last)
    # The library starts with the position and sometimes the whole line, which may be megabytes.
    reason = re.sub(r"^\d+(:\d+)? : ", "", str(error)).removeprefix(f"'{lines[number - 1]}': ")
    reason = reason[:200]
    if value := re.search(r'"tensorflow.DataType" has no value named (\w+)', reason):
        hint = suggestion(value[1], proto.DataType.values_by_name)
        reason = f"{value[1]} is not a dtype{hint}"
    if number == last and (opened := _unclosed_line(text)):
        reason = f"the text ends inside the block opened on line {opened}: it is cut off, or "
        reason += "a closing brace is missing"
    raise TfnbError(point_at(label, lines, number, error.GetColumn() or 1, reason)) from None


def _unclosed_line(text: str) -> int | None:
    """Returns the line of the first block that is never closed, or None."""
    opened = []
    for token in _TOKEN.finditer(text):
        if token["open"]:
            opened.append(token.start())
        elif token["close"] and opened:
            opened.pop()
    return text.count("\n", 0, opened[0]) + 1 if opened else None


def _refuse_undecoded(text: str, label: str) -> None:
    """Raises if a byte outside the comments could not be decoded."""
    for token in _TOKEN.finditer(text):
        if "\ufffd" in token[0] and not token[0].startswith("#"):
            line = text.count("\n", 0, token.start()) + 1
            raise TfnbError(f"{label}, line {line}: this is not UTF-8; save the file as UTF-8")


@cache
def _known_fields(kind: str) -> frozenset[str]:
    """Returns the names of all the fields that can occur in a message, at any depth."""
    messages = walk.reachable(
        [getattr(proto, kind).DESCRIPTOR],
        lambda message: (field.message_type for field in message.fields if field.message_type),
    )
    return frozenset(name for message in messages for name in message.fields_by_name)
