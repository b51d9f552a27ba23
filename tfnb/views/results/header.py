"""Shows a `Header`."""

from typing import TYPE_CHECKING

from tfnb.errors import counted, listing
from tfnb.targets.registration.header import Header, Need
from tfnb.views import formatting
from tfnb.views.dataframe import dataframe
from tfnb.views.view import View

if TYPE_CHECKING:
    import pandas as pd

_ONLY_FILTERS = (
    "A header only filters the kernels that a build compiles. It cannot add one that the build "
    "omits, as mobile builds omit many."
)


def view(header: Header) -> View:
    """Returns the warnings, a row for each op and kernel, and the header's text."""
    ops, kernels = {op for op, _ in header.needs}, {kernel for _, kernel in header.needs if kernel}
    counts = f"{counted(len(ops), 'op')}, {counted(len(kernels), 'kernel')}"
    remark = f"TensorFlow {header.tf_version}; {counts}"
    return View(
        "ops_to_register.h",
        remark,
        [("Warning", [line]) for line in formatting.first_lines(header.warnings, 100)],
        header=("op", "kernel", "needed by"),
        rows=[(op, kernel or "none", _needed_by(n)) for (op, kernel), n in header.needs.items()],
        note=_ONLY_FILTERS,
        folded=("The header", header.text),
        text=[f"ops_to_register.h: {remark}", *(f"warning: {line}" for line in header.warnings)],
    )


def _needed_by(need: Need) -> str:
    return formatting.clip(listing(need.nodes, limit=2) if need.nodes else need.reason, 100)


def table(header: Header) -> "pd.DataFrame":
    """Returns a row for each op and kernel, with the nodes and graphs that need it."""
    columns = {
        "op": "string",
        "kernel": "string",
        "reason": "category",
        "nodes": "object",
        "graphs": "object",
    }
    rows = [
        (op, kernel, need.reason, tuple(need.nodes), tuple(need.graphs))
        for (op, kernel), need in header.needs.items()
    ]
    return dataframe(columns, rows)
