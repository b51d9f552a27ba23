"""What each kind of result looks like as text, and as a notebook's output."""

from tfnb.analysis.check import Report
from tfnb.analysis.inference import infer, infer_model
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.analysis.shapes import Shapes
from tfnb.analysis.summary import Summary, summary
from tfnb.core.checkpoint import Checkpoint
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.display import Displayable, MimeBundle, Sheeted
from tfnb.errors import counted, listing
from tfnb.model import roles
from tfnb.targets.registration.header import Header, Need
from tfnb.views import facts, markup, words
from tfnb.views.figure import MAX_ROWS, MAX_TEXT, with_diagram


def plain(result: Displayable) -> str:
    match result:
        case Summary():
            lines = [f"{result.name}: {facts.headline(result)}"]
            for label, values in facts.facts(result):
                lines += [f"  {'' if at else label:<11}{line}" for at, line in enumerate(values)]
        case Report(name, problems):
            lines = [*map(str, problems), f"{name}: {_verdict(result)}"]
        case Shapes():
            rows = _shape_rows(result)
            width = min(max((len(row[0]) for row in rows), default=0), 72)
            lines = [f"{name:<{width}}  {dtype:<9} {shape}" for name, dtype, shape in rows]
        case Sheeted():
            from tfnb.views import rewrites, sheets

            lines = sheets.lines(rewrites.sheet(result))
        case _:
            lines = [repr(result)]
    return "\n".join(map(words.printable, lines))


def bundle(result: Displayable) -> MimeBundle:
    match result:
        case Graph():
            return _graph(result)
        case Summary():
            return {"text/plain": plain(result), "text/html": markup.page(_summary(result))}
        case Report():
            return _report(result)
        case Header():
            return _header(result)
        case Checkpoint():
            return _checkpoint(result)
        case Shapes():
            return _shapes(result)
        case Sheeted():
            from tfnb.views import sheets

            return sheets.bundle(result)
    return with_diagram(lambda: result, "", "", "")


def table(result: Displayable) -> object:
    from tfnb.views import results

    return results.table(result)


def diagram(result: Displayable) -> object:
    from tfnb.views import rewrites

    return rewrites.diagram(result)


def _header(result: Header) -> MimeBundle:
    kernels = {kernel for _, kernel in result.needs if kernel}
    counts = (
        f"{counted(len({op for op, _ in result.needs}), 'op')}, {counted(len(kernels), 'kernel')}"
    )
    remark = f"TensorFlow {result.tf_version}; {counts}"
    rows = [
        (op, words.clip(kernel or "none", 300), words.clip(_needed_by(need), 100))
        for (op, kernel), need in result.needs.items()
    ]
    html = markup.page(
        markup.title("ops_to_register.h", remark),
        markup.facts(("Warning", [words.clip(line, 600)]) for line in result.warnings[:MAX_ROWS]),
        markup.table(("op", "kernel", "needed by"), rows[: 10 * MAX_ROWS]),
        markup.folded("The header", words.clip(result.text, 10 * MAX_TEXT)),
    )
    lines = [f"ops_to_register.h: {remark}", *(f"warning: {line}" for line in result.warnings)]
    return {"text/plain": words.clip("\n".join(lines), MAX_TEXT), "text/html": html}


def _needed_by(need: Need) -> str:
    return listing(need.nodes, most=2) if need.nodes else need.reason


def _checkpoint(result: Checkpoint) -> MimeBundle:
    remark = counted(len(result), "tensor") + (f", V{result.version}" if result.version else "")
    shown = list(result.tensors.items())[: 10 * MAX_ROWS]
    rows = [(words.clip(name, 200), t.dtype, str(Shape(t.shape))) for name, t in shown]
    html = markup.title(result.name, remark) + markup.table(("name", "dtype", "shape"), rows)
    return {"text/plain": repr(result), "text/html": markup.page(html)}


def _summary(result: Summary) -> str:
    return markup.title(result.name, facts.headline(result)) + markup.facts(facts.facts(result))


def _verdict(report: Report) -> str:
    return counted(len(report.problems), "problem") if report.problems else "no problems found"


def _report(report: Report) -> MimeBundle:
    html = markup.title(report.name, _verdict(report))
    if shown := report.problems[:MAX_ROWS]:
        rows = ((p.kind, p.node, p.message, p.function or "") for p in shown)
        clipped = ([words.clip(cell, 300) for cell in row] for row in rows)
        html += markup.table(("problem", "node", "what is wrong", "function"), clipped)
    if len(report.problems) > len(shown):
        html += markup.note(f"The first {len(shown)} are shown; .problems has them all.")
    return {"text/plain": words.clip(plain(report), MAX_TEXT), "text/html": markup.page(html)}


def _graph(graph: Graph) -> MimeBundle:
    from tfnb.views.diagram import api as drawing

    listed = list(graph.nodes)
    if len(listed) > MAX_ROWS:
        listed = roles.model_nodes(graph)[:MAX_ROWS]
    wanted = ["name", "op", "dtype", "shape", "role", "inputs", "control_inputs", "device"]
    inferred = (infer if len(listed) == len(graph) else infer_model)(graph).top
    rows = [[words.clip(cell, 70) for cell in _node_cells(graph, n, inferred)] for n in listed]
    used = [at for at in range(len(wanted)) if any(row[at] not in ("", "model") for row in rows)]
    below = markup.table([wanted[at] for at in used], ([row[at] for at in used] for row in rows))
    if len(graph) > len(rows):
        below += markup.note(
            f"The model's first {len(rows)} nodes. tfnb.nodes(graph) lists all {len(graph):,}."
        )
    about = summary(graph)
    return with_diagram(
        lambda: drawing.diagram(graph), _summary(about), below, plain(about) + "\n\n"
    )


def _node_cells(graph: Graph, node: Node, inferred: InferredGraph) -> list[str]:
    info = inferred[node.name]
    shape = "" if info.dims is None else str(Shape(info.dims))
    wires = map(", ".join, (node.inputs, node.control_inputs))
    return [
        node.name,
        node.op,
        info.dtype or "",
        shape,
        roles.roles(graph)[node],
        *wires,
        node.device,
    ]


def _shape_rows(result: Shapes) -> list[tuple[str, str, str]]:
    return [(name, spec.dtype or "unknown", str(spec.shape)) for name, spec in result.items()]


def _shapes(result: Shapes) -> MimeBundle:
    rows = [(words.clip(name, 200), *rest) for name, *rest in _shape_rows(result)]
    whole = sum(spec.shape.size is not None for spec in result.values())
    html = markup.title("Shapes", f"{counted(len(rows), 'tensor')}, {whole:,} fully known")
    html += markup.table(("tensor", "dtype", "shape"), rows[: 10 * MAX_ROWS])
    if rows[10 * MAX_ROWS :]:
        html += markup.note(f"The first {10 * MAX_ROWS:,} are shown; .table has them all.")
    return {"text/plain": words.clip(plain(result), MAX_TEXT), "text/html": markup.page(html)}
