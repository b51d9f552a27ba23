"""Completes the word at the cursor of a `%%tfgraph` cell, which need not parse yet."""

import re
from collections.abc import Mapping
from typing import Any

from tfnb import proto
from tfnb.core import op_table
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.op_signature import AttrSpec, OpSignature
from tfnb.io.notation.scope import is_usable
from tfnb.io.proto_text import starts_with_field
from tfnb.magics.completion.matches import Matches, own_variables, starting

_TEXT_OR_COMMENT = re.compile(r"""#.*|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?""")
_DTYPES = {
    value.name: DType.from_number(value.number)
    for value in proto.DataType.values
    if value.number and not value.name.endswith("_REF")
}


def complete_cell(before: str, after: str, variables: Mapping[str, Any]) -> Matches:
    """Returns the matches in a cell, given its text from `%%tfgraph` to the cursor and after."""
    variables = own_variables(variables)
    _, is_in_body, body = before.partition("\n")
    word = _last(r"\w*", before)
    if not is_in_body:
        graphs = (name for name, value in variables.items() if isinstance(value, Graph))
        return Matches(len(word), starting(word, variable=graphs))
    if starts_with_field(body + after):
        return _in_text_format(body, after)
    return Matches(len(word), _in_notation(body.removesuffix(word), word, after, variables))


def _last(pattern: str, text: str) -> str:
    """Returns the end of a text's last line that matches a pattern, which must admit nothing."""
    found: str = re.findall(f"{pattern}$", text.rpartition("\n")[2])[0]
    return found


def _in_text_format(before: str, after: str) -> Matches:
    """Offers ops after `op:`, the cell's nodes after `input:`, and dtypes."""
    word = _last(r"[\w./>-]*", before)
    field = _last(r"(?:\w+\s*:\s*[\"']?\^?)?", before.removesuffix(word)).partition(":")[0].strip()
    if field == "op":
        return Matches(len(word), starting(word, op=op_table.known_ops()))
    if field == "input":
        nodes = re.findall(r"""\bname\s*:\s*["']([^"'\n]+)["']""", before + after)
        return Matches(len(word), starting(word, node=nodes))
    return Matches(len(word), starting(word, dtype=_DTYPES if field in ("type", "dtype") else ()))


def _in_notation(
    before: str, word: str, after: str, variables: Mapping[str, Any]
) -> dict[str, str]:
    """Offers what an attribute may be, or else a call's attributes, names and ops."""
    line = before.rpartition("\n")[2]
    is_quoted = _TEXT_OR_COMMENT.sub("", line + "\0")[-1:] != "\0"
    code = _TEXT_OR_COMMENT.sub("", before)
    text = f"{code}\n{_TEXT_OR_COMMENT.sub('', after)}"
    functions = re.findall(r"\bdef\s+(\w+)", text)
    signature, argument = _enclosing_call(code)
    key = argument.partition("=")[0].strip() if "=" in argument else ""
    spec = signature.attrs.get(key.removesuffix("_")) if signature else None
    if spec and (words := _words_for(spec, functions)):
        return starting(word, value=words)
    if is_quoted or code.endswith("."):
        return {}
    if re.search(r"\bdef\s+\w+\s*\([^()]*:\s*\Z", code):
        return starting(word, dtype=_DTYPES.values())
    attributes = []
    if signature and not argument.strip():
        attributes = [f"{name}=" for name in (*signature.attrs, "name", "device", "control_inputs")]
    targets = re.findall(r"^[ \t]*([\w, ]+?) *=|\bdef\s+\w+\s*\((.*)\)", text, re.MULTILINE)
    return starting(
        word,
        name=(name for pair in targets for name in re.findall(r"(?:^|,)\s*(\w+)", "".join(pair))),
        function=functions,
        attribute=attributes,
        variable=(name for name, value in variables.items() if is_usable(value)),
        op=(op.replace(">", "__") for op in op_table.known_ops() if word),
    )


def _enclosing_call(code: str) -> tuple[OpSignature | None, str]:
    """Returns the op whose call is open at the end of some code, and its last argument so far."""
    opened: list[tuple[str, int]] = []
    for token in re.finditer(r"\w*\(|[\[\]),]", code):
        if token[0] in ")]":
            del opened[-1:]
        elif token[0] != ",":
            opened.append((token[0], token.end()))
        elif opened:
            opened[-1] = opened[-1][0], token.end()
    calls = [(bracket[:-1], start) for bracket, start in opened if bracket != "["]
    op, start = calls[-1] if calls else ("", len(code))
    return op_table.find_signature(op.replace("__", ">")), code[start:]


def _words_for(spec: AttrSpec, functions: list[str]) -> list[str]:
    """Returns the words that an attribute takes, if it takes words."""
    if "func" in spec.kind:
        return functions
    if "type" in spec.kind:
        return list(spec.allowed or _DTYPES.values())
    return ["True", "False"] if spec.kind == "bool" else list(map(str, spec.allowed))
