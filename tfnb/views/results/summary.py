"""Shows a `Summary`."""

from collections.abc import Mapping, Sequence

from tfnb import spelling
from tfnb.analysis.summary import Summary
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import counted
from tfnb.views import formatting
from tfnb.views.view import Fields, View

_MAX_LISTED = 8


def view(summary: Summary) -> View:
    """Returns the model's kind and size, and a field for each part of the summary."""
    return View(summary.name, _headline(summary), _fields(summary), label_width=11)


def _headline(summary: Summary) -> str:
    kind = f"{summary.kind} in text format" if summary.is_text else summary.kind
    return kind if summary.file_bytes is None else f"{kind}, {formatting.size(summary.file_bytes)}"


def _fields(summary: Summary) -> Fields:
    counts = f"{counted(summary.nodes, 'node')}, {counted(summary.edges, 'edge')}"
    if summary.functions:
        inner = counted(summary.function_nodes, "node")
        counts += f"; {counted(summary.functions, 'function')} with {inner}"
    if summary.lite:
        counts = counted(sum(summary.ops.values()), "op")
        if summary.functions:
            counts += f", with those in {counted(summary.functions, 'inner subgraph')}"
    roles = ", ".join(f"{count:,} {role}" for role, count in summary.roles.items())
    ops = [f"{op} {count:,}" for op, count in summary.ops.items()]
    versions = [
        summary.tensorflow_version and f"TensorFlow {summary.tensorflow_version}",
        summary.producer and f"producer {summary.producer}",
        summary.min_consumer and f"min consumer {summary.min_consumer}",
    ]
    version = ", ".join(str(part) for part in versions if part) or "not stated"
    rows: list[tuple[str, Sequence[str]]] = [
        ("Graph", [counts]),
        ("Roles", [roles] if len(summary.roles) > 1 else []),
        ("Ops", [", ".join(formatting.first_lines(ops, 6))] if ops else []),
        ("Weights", [_weights(summary)]),
        ("Variables", [_variables(summary)] if summary.variables else []),
        *(summary.lite or {"Version": (version,)}).items(),
        ("Tags", [", ".join(summary.tags)] if summary.tags else []),
    ]
    for name, signature in list(summary.signatures.items())[:_MAX_LISTED]:
        inputs, outputs = (
            _signature_lines("in ", signature.inputs),
            _signature_lines("out", signature.outputs),
        )
        rows.append(("Signature", [name, *inputs, *outputs]))
    if more := list(summary.signatures)[_MAX_LISTED:]:
        rows.append(("Signatures", [", ".join(formatting.first_lines(more, 40))]))
    if not summary.signatures:
        rows.append(("Inputs", _tensor_lines(summary.inputs)))
        rows.append(("Outputs", _tensor_lines(summary.outputs)))
    rows.append(("Note", list(summary.notes)))
    return [
        (label, [formatting.abridge(line, 400) for line in lines]) for label, lines in rows if lines
    ]


def _weights(summary: Summary) -> str:
    stored = formatting.size(summary.weight_bytes)
    what = "constants" if summary.lite else "constants and variables"
    return f"{counted(summary.parameters, 'parameter')}; {stored} of {what}"


def _variables(summary: Summary) -> str:
    if summary.checkpoint is None:
        option = spelling.parameter("checkpoint", of="load")
        return f"{summary.variables:,}, without values; {option} names a checkpoint for them"
    share = "all" if summary.restored == summary.variables else f"{summary.restored:,}"
    return f"{summary.variables:,}, {share} with values in {summary.checkpoint}"


def _signature_lines(direction: str, specs: Mapping[str, TensorSpec]) -> list[str]:
    """Returns a line for each of a signature's first inputs or outputs, with its key."""
    lines = formatting.first_lines([f"{key} = {spec}" for key, spec in specs.items()], _MAX_LISTED)
    return [f"  {direction} {line}" for line in lines]


def _tensor_lines(specs: Sequence[TensorSpec]) -> list[str]:
    """Returns a line for each of the first tensors, or `none`."""
    return formatting.first_lines([str(spec) for spec in specs], _MAX_LISTED) or ["none"]
