"""Diffs, plans and reports, as labelled lines, rows and coloured diagrams."""

from collections import Counter
from collections.abc import Iterator
from functools import singledispatch
from typing import TYPE_CHECKING, Any, NamedTuple

from tfnb.compare import structure
from tfnb.compare.diff import Diff
from tfnb.compare.numeric import Comparison, Deviation
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import counted, listing
from tfnb.rewrite.fusion.api import FusionPlan
from tfnb.rewrite.pipeline.runner import Step, TransformReport
from tfnb.targets.hexagon.prepare import Preparation
from tfnb.targets.hexagon.readiness import Readiness
from tfnb.views import words
from tfnb.views.marks import Marks

if TYPE_CHECKING:
    from tfnb.views.diagram.api import Diagram

_CHANGE_COLOURS = {
    structure.REMOVED: "#ffb3b3",
    structure.ADDED: "#aee5b4",
    structure.CHANGED: "#ffdf8a",
    structure.REWIRED: "#b3d1f7",
}
READINESS_COLOURS = {
    "unsupported op": "#ffb3b3",
    "unsupported dtype": "#ffd27f",
    "unsupported rank": "#e3c4f5",
    "accepted": "#c9ebcd",
}
PLAN_COLOURS = {"input": "#aee5b4", "output": "#b3d1f7", "fused": "#ffd27f"}
_TOTALS = {
    "nodes": ("Nodes", "{:,}".format),
    "bytes": ("File size", words.size),
    "parameters": ("Parameters", "{:,}".format),
    "multiply_adds": ("Multiply-adds", words.amount),
}


class Sheet(NamedTuple):
    """What is said of a result, in text and in HTML alike."""

    title: str
    remark: str
    facts: list[tuple[str, list[str]]]
    header: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()


@singledispatch
def sheet(result: object) -> Sheet:
    raise NotImplementedError(type(result))


@singledispatch
def coloured(result: object) -> tuple[Graph, Marks] | None:
    """Returns what to draw for a result, if anything."""
    return None


def diagram(result: object) -> "Diagram":
    from tfnb.views.diagram import api

    found = coloured(result)
    assert found
    # Shapes mean little in a graph that is two graphs laid over one another.
    return api.diagram(found[0], colors=found[1], shapes=not isinstance(result, Diff))


def said(what: str, value: Any) -> str:
    """Words one side of a change."""
    if what in ("inputs", "control_inputs"):
        return ", ".join(value)
    return value if what in ("op", "device") else words.value(value)


def error_text(deviation: Deviation) -> str:
    if not deviation.error:
        return "equal"
    if deviation.error == float("inf"):
        return "differs in shape, dtype or kind of value"
    return f"differs by up to {deviation.error:.3g}, which is {deviation.relative:.2g} of its peak"


def comparison_facts(comparison: Comparison | None) -> Iterator[tuple[str, list[str]]]:
    if comparison:
        yield "Outputs", [f"{d.tensor}: {error_text(d)}" for d in comparison.outputs]
        if first := comparison.first:
            yield "Diverges at", [f"{first.tensor}: {error_text(first)}"]


@sheet.register
def _diff(result: Diff) -> Sheet:
    touched = {(change.kind, change.function, change.node) for change in result.changes}
    counts = Counter(kind for kind, _, _ in touched)
    remark = ", ".join(f"{counts[kind]:,} {kind}" for kind in structure.KINDS if counts[kind])
    facts = []
    for key, (label, word) in _TOTALS.items():
        old, new = ("unknown" if n is None else word(n) for n in result.totals[key])
        facts.append((label, [old if len(set(result.totals[key])) == 1 else f"{old} → {new}"]))
    rows = tuple(
        (
            change.kind,
            "/".join(filter(None, [change.function, change.node])),
            change.op,
            _change_text(change),
        )
        for change in result.changes
    )
    title = f"{result.before.origin.label} → {result.after.origin.label}"
    facts += comparison_facts(result.comparison)
    return Sheet(title, remark or "no differences", facts, ("change", "node", "op", "detail"), rows)


def _change_text(change: structure.Change) -> str:
    if change.deviation:
        return f"{change.what} {error_text(change.deviation)}"
    old, new = (said(change.what, value) or "none" for value in (change.before, change.after))
    return change.what and f"{change.what}: {old} → {new}"


@coloured.register
def _both(result: Diff) -> tuple[Graph, Marks]:
    """A rewired node keeps a dashed edge from each removed node that it used to read."""
    before, after = result.before, result.after
    nodes = [node for node in before if node.name not in after]
    for node in after:
        old = before[node.name].sources if node.name in before else []
        lost = [name for name in dict.fromkeys(old) if name in before and name not in after]
        nodes.append(node.replace(control_inputs=[*node.control_inputs, *lost]) if lost else node)
    labels = {c.node: c.kind for c in reversed(result.changes) if c.function is None}
    functions = {**before.functions, **after.functions}.values()
    return Graph(nodes, functions, after.rest), Marks(labels, _CHANGE_COLOURS, "unchanged")


@sheet.register
def _plan(plan: FusionPlan) -> Sheet:
    graph = plan.subgraph
    ops = Counter(graph[name].op for name in plan.removed).most_common()
    facts = [
        ("Inputs", [str(spec) for spec in plan.inputs]),
        ("Outputs", [str(spec) for spec in plan.outputs]),
        ("Waits for", [listing(plan.node.control_inputs)] if plan.node.control_inputs else []),
        ("Removes", [", ".join(f"{op} {count:,}" for op, count in ops) or "nothing"]),
        ("Note", list(plan.notes)),
    ]
    rows = tuple((name, graph[name].op) for name in plan.removed)
    remark = f"{plan.node.op} in place of {counted(len(rows), 'node')}"
    return Sheet(plan.node.name, remark, facts, ("removed", "op"), rows)


def plan_marks(plan: FusionPlan) -> Marks:
    ends = plan._region.ends
    labels = dict.fromkeys(plan.removed, "fused")
    labels |= dict.fromkeys(map(names.node_of, ends.inputs), "input")
    labels |= dict.fromkeys(map(names.node_of, ends.outputs), "output")
    return Marks(labels, PLAN_COLOURS, "kept")


@coloured.register
def _region(plan: FusionPlan) -> tuple[Graph, Marks]:
    return plan._region.graph, plan_marks(plan)


@sheet.register
def _readiness(result: Readiness) -> Sheet:
    rows = tuple((b.node, b.op, b.reason, b.cure) for b in result.blockers)
    return Sheet(
        result.graph.origin.label, result.verdict, [], ("node", "op", "reason", "cure"), rows
    )


def readiness_marks(result: Readiness) -> Marks:
    labels = dict.fromkeys(result.graph.by_name, "accepted")
    labels |= {blocker.node: f"unsupported {blocker.kind}" for blocker in reversed(result.blockers)}
    return Marks(labels, READINESS_COLOURS, "not stored")


@coloured.register
def _blockers(result: Readiness) -> tuple[Graph, Marks]:
    return result.graph, readiness_marks(result)


@sheet.register
def _report(report: TransformReport) -> Sheet:
    steps = report.steps
    is_verified = any(step.comparison for step in steps)
    header = ("transform", "nodes", "size", *["error"] * is_verified)
    facts = [("Declined", [line for step in steps for line in _declined(step)])]
    facts.append(("Failed", [f"{s.transform}: {s.failure}" for s in steps if s.failure]))
    if is_verified:
        culprits = [step.transform for step in steps if step.changed_results]
        facts.append(("Results", [f"changed by {name}" for name in culprits] or ["unchanged"]))
    count = counted(len(steps), "transform")
    return Sheet(report.graph.origin.label, count, facts, header, tuple(map(_step_row, steps)))


@sheet.register
def _preparation(prepared: Preparation) -> Sheet:
    steps = _report(TransformReport(prepared.graph, prepared.steps))
    errors = [line for _, lines in comparison_facts(prepared.comparison) for line in lines]
    costs = Diff(prepared.steps[2].after, prepared.graph, ()).totals["multiply_adds"]
    facts = [
        ("Against float", errors or [f"not measured: {prepared.unchecked}"]),
        ("Multiply-adds", [" → ".join(dict.fromkeys(words.amount(n) for n in costs if n))]),
        ("Still blocks", list(prepared.readiness.grouped())),
    ]
    return steps._replace(remark=prepared.readiness.verdict, facts=[f for f in facts if any(f[1])])


@coloured.register
def _prepared(prepared: Preparation) -> tuple[Graph, Marks]:
    return _blockers(prepared.readiness)


def _step_row(step: Step) -> tuple[str, ...]:
    return (
        words.clip(step.transform, 60),
        f"{len(step.before):,} → {len(step.after):,}",
        " → ".join(map(words.size, step.sizes)),
        *([f"{step.comparison.relative:.2g}"] if step.comparison else []),
    )


def _declined(step: Step) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for node, reason in step.declined:
        by_reason.setdefault(reason, []).append(node)
    for reason, nodes in by_reason.items():
        yield f"{step.transform.partition('(')[0]} left {listing(nodes, most=2)}: {reason}"
