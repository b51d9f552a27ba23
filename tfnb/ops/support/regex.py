"""Regular expressions, which run in RE2 as TensorFlow's do. Patterns and texts are UTF-8 bytes."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tfnb.ops.dims import OpError
from tfnb.ops.support.arrays import check_strings

# An escape in a rewrite string: a backslash, and the byte after it unless the string ends there.
_ESCAPE = re.compile(rb"\\(.?)", re.DOTALL)


def compile_pattern(pattern: bytes) -> Any:
    """Returns RE2's compiled form of a pattern, or raises `OpError` with RE2's reason."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        text, reason = (
            part.decode(errors="replace") if isinstance(part, bytes) else part
            for part in (pattern, error.args[0])
        )
        raise OpError(f"cannot read the pattern {text!r}: {reason!r}") from None


def _parse_rewrite(rewrite: bytes) -> tuple[list[bytes | int], int, bool]:
    """Returns a rewrite string's parts, the highest group that it names, and whether it is valid.

    A part is literal text or a group's number. The parts stop at the first invalid escape.
    """
    first, *rest = _ESCAPE.split(rewrite)
    escapes = rest[::2]
    highest = max((int(escape) for escape in escapes if escape.isdigit()), default=0)
    parts: list[bytes | int] = [first]
    for escape, literal in zip(escapes, rest[1::2], strict=True):
        if not (escape.isdigit() or escape == b"\\"):
            return parts, highest, False
        parts += [int(escape) if escape.isdigit() else escape, literal]
    return [part for part in parts if part != b""], highest, True


def _character_size(text: bytes, start: int) -> int:
    """Returns the number of bytes in the character at `start`, or 1 if it is not valid UTF-8.

    RE2 takes an encoded surrogate for a character.
    """
    for size in range(1, 5):
        with suppress(UnicodeDecodeError):
            text[start : start + size].decode(errors="surrogatepass")
            return size
    return 1


def replacer(pattern: bytes, rewrite: bytes, replace_global: bool) -> Callable[[bytes], bytes]:
    r"""Returns a function that replaces the first match in a text, or every match.

    TensorFlow calls RE2's C++ `Replace` and `GlobalReplace`, which the Python package does not
    expose. Its `sub` differs from them in escapes and in empty matches. TensorFlow also ignores
    their failures: a rewrite string that names a missing group changes nothing, and one with an
    invalid escape either changes nothing or, when replacing every match, is cut short there.

    >>> replacer(rb"b*", rb"<\0>", replace_global=True)(b"abba")
    b'<>a<bb>a<>'
    """
    compiled = compile_pattern(pattern)
    parts, highest_group, is_valid = _parse_rewrite(rewrite)
    if highest_group > compiled.groups or not (is_valid or replace_global):
        return lambda text: text

    def replace(text: bytes) -> bytes:
        """Returns the text with its matches rewritten."""
        pieces, copied, position, last_end = [], 0, 0, -1
        while position <= len(text) and (match := compiled.search(text, position)):
            start, end = match.span()
            if end != last_end:  # An empty match right after another match does not count.
                pieces.append(text[copied:start])
                pieces += [
                    part if isinstance(part, bytes) else match[part] or b"" for part in parts
                ]
                copied = last_end = end
            if not replace_global:
                break
            position = end if start < end else end + _character_size(text, end)
        check_strings(sum(map(len, pieces)))
        return b"".join(pieces) + text[copied:]

    return replace
