"""Tables of results other than a graph itself."""

from dataclasses import astuple
from functools import singledispatch

import pandas as pd

from tfnb.analysis.shapes import Shapes
from tfnb.compare.diff import Diff
from tfnb.rewrite.pipeline.runner import TransformReport
from tfnb.targets.hexagon.readiness import Readiness
from tfnb.targets.registration.header import Header
from tfnb.views.rewrites import said
from tfnb.views.tables import frame


@singledispatch
def table(result: object) -> pd.DataFrame:
    raise NotImplementedError(type(result))


@table.register
def _shapes(shapes: Shapes) -> pd.DataFrame:
    rows = [(name, s.dtype and str(s.dtype), s.shape.dims) for name, s in shapes.items()]
    return frame({"tensor": "string", "dtype": "category", "shape": "object"}, rows)


@table.register
def _diff(diff: Diff) -> pd.DataFrame:
    columns = {
        "change": "category",
        "node": "string",
        "op": "category",
        "what": "category",
        "before": "string",
        "after": "string",
        "error": "float64",
        "function": "category",
    }
    rows = [
        (
            *(c.kind, c.node, c.op, c.what or None),
            *(said(c.what, value) if c.what else None for value in (c.before, c.after)),
            c.deviation and c.deviation.error,
            c.function,
        )
        for c in diff.changes
    ]
    return frame(columns, rows)


@table.register
def _readiness(readiness: Readiness) -> pd.DataFrame:
    columns = {"node": "string"} | dict.fromkeys(("op", "kind", "reason", "cure"), "category")
    return frame(columns, [astuple(blocker) for blocker in readiness.blockers])


@table.register
def _steps(report: TransformReport) -> pd.DataFrame:
    counts = ("nodes_before", "nodes_after", "bytes_before", "bytes_after")
    columns = {"transform": "string"} | dict.fromkeys(counts, "int64")
    columns |= {"declined": "object", "failure": "string"}
    columns |= {"error": "float64", "changed_results": "boolean"}
    rows = [
        (
            *(step.transform, len(step.before), len(step.after), *step.sizes),
            *(step.declined, step.failure),
            *(step.comparison and step.comparison.relative, step.changed_results),
        )
        for step in report.steps
    ]
    return frame(columns, rows)


@table.register
def _header(header: Header) -> pd.DataFrame:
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
    return frame(columns, rows)
