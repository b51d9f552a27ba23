"""A summary as labelled lines, for both text and HTML."""

from collections.abc import Mapping, Sequence

from tfnb.analysis.summary import Summary
from tfnb.core.origin import TensorSpec
from tfnb.errors import counted
from tfnb.views import words

_MAX_LISTED = 8


def headline(summary: Summary) -> str:
    kind = f"{summary.kind} in text format" if summary.is_text else summary.kind
    return kind if summary.file_bytes is None else f"{kind}, {words.size(summary.file_bytes)}"


def facts(summary: Summary) -> list[tuple[str, list[str]]]:
    counts = f"{counted(summary.nodes, 'node')}, {counted(summary.edges, 'edge')}"
    if summary.functions:
        inner = counted(summary.function_nodes, "node")
        counts += f"; {counted(summary.functions, 'function')} with {inner}"
    roles = ", ".join(f"{count:,} {role}" for role, count in summary.roles.items())
    ops = [f"{op} {count:,}" for op, count in summary.ops.items()]
    versions = [
        summary.tensorflow_version and f"TensorFlow {summary.tensorflow_version}",
        summary.producer and f"producer {summary.producer}",
        summary.min_consumer and f"min consumer {summary.min_consumer}",
    ]
    rows = [
        ("Graph", [counts]),
        ("Roles", [roles] if len(summary.roles) > 1 else []),
        ("Ops", [", ".join(_first(ops, 6))] if ops else []),
        ("Weights", [_weights(summary)]),
        ("Variables", [_variables(summary)] if summary.variables else []),
        ("Version", [", ".join(str(part) for part in versions if part) or "not stated"]),
        ("Tags", [", ".join(summary.tags)] if summary.tags else []),
    ]
    for name, signature in list(summary.signatures.items())[:_MAX_LISTED]:
        inputs, outputs = _keyed("in ", signature.inputs), _keyed("out", signature.outputs)
        rows.append(("Signature", [name, *inputs, *outputs]))
    if more := list(summary.signatures)[_MAX_LISTED:]:
        rows.append(("Signatures", [", ".join(_first(more, 40))]))
    if not summary.signatures:
        rows.append(("Inputs", _first([str(spec) for spec in summary.inputs]) or ["none"]))
        rows.append(("Outputs", _first([str(spec) for spec in summary.outputs]) or ["none"]))
    rows.append(("Note", list(summary.notes)))
    return [(label, [words.clip(line, 400) for line in lines]) for label, lines in rows if lines]


def _weights(summary: Summary) -> str:
    stored = words.size(summary.weight_bytes)
    return f"{counted(summary.parameters, 'parameter')}; {stored} of constants and variables"


def _variables(summary: Summary) -> str:
    if summary.checkpoint is None:
        return f"{summary.variables:,}, without values; --checkpoint names a checkpoint for them"
    share = "all" if summary.restored == summary.variables else f"{summary.restored:,}"
    return f"{summary.variables:,}, {share} with values in {summary.checkpoint}"


def _keyed(direction: str, specs: Mapping[str, TensorSpec]) -> list[str]:
    return [f"  {direction} {line}" for line in _first([f"{k} = {s}" for k, s in specs.items()])]


def _first(lines: Sequence[str], most: int = _MAX_LISTED) -> list[str]:
    return (
        list(lines)
        if len(lines) <= most + 1
        else [*lines[:most], f"and {len(lines) - most:,} more"]
    )
