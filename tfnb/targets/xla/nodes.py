"""Finds what XLA would refuse of each node that a compilation needs."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from tfnb import spelling
from tfnb.analysis.inference import infer
from tfnb.core import names, op_table, ports, traits
from tfnb.core.dtypes import DType
from tfnb.core.node import Node
from tfnb.core.op_signature import OpSignature
from tfnb.errors import one_of
from tfnb.model.variables import variables
from tfnb.ops import registry
from tfnb.rewrite.passes.fold_limits import DEFAULT_MAX_BYTES
from tfnb.targets.cures import FREEZE, Cure, removing_control_edges, removing_node
from tfnb.targets.report import Blocker
from tfnb.targets.survey import Site, Survey
from tfnb.targets.xla import control_flow, kernel_limits
from tfnb.targets.xla.compilation import Compilation, is_placeholder
from tfnb.targets.xla.constants import NodeKey, RunTimeValues, folded_in_functions
from tfnb.targets.xla.freezing import frozen
from tfnb.targets.xla.table import XlaOp, table
from tfnb.targets.xla.variables import shared_name

# Folding a dequantized weight makes the file larger, which the pass does only when it is told to.
_FOLD = f"fold_constants(max_constant_size_in_bytes={100 * DEFAULT_MAX_BYTES})"
_TEXT_OUTSIDE = "handle the text in the calling program, and feed or fetch numbers in its place"
_LARGEST = "use the largest size that it can have, and mask what is left over"
_OUTSIDE = "compute it in the calling program and feed its result, or build it from other ops"


class NodeChecker:
    """Judges the nodes of one compilation, and picks a cure for each that is refused."""

    def __init__(self, survey: Survey, compilation: Compilation) -> None:
        self._survey, self._compilation = survey, compilation
        self._inference = infer(survey.graph, compilation.shapes)
        self._declared = {variable.shared_name for variable in compilation.variables}
        self._values = RunTimeValues(survey, self._inference, self._declared)
        self._folded = folded_in_functions(survey)

    def blockers(self, site: Site) -> Iterator[Blocker]:
        """Yields each reason why a node would be refused."""
        node = site.node
        if node.op in traits.VARIABLE_OPS:
            yield from self._of_variable(node)
            return
        for kind, reason, cure in self._faults(site):
            yield Blocker(node.name, node.op, kind, reason, *(self._removal(site) or Cure(cure)))
        op = table().ops.get(node.op)
        yield from self._of_inputs(site, op) if op and op.constant_inputs else ()
        if site.caller is None:
            yield from self._of_waiting(site)

    def _faults(self, site: Site) -> Iterator[tuple[str, str, str]]:
        """Yields the kind, the reason and the usual cure of what is wrong with a node itself."""
        node, graph = site.node, site.inferred.graph
        op, signature = table().ops.get(node.op), graph.op_signature(node.op)
        if clash := site.inferred.clashes.get(node.name):
            yield (
                "shape",
                f"it {clash.removeprefix(f'({node.op}) ')}",
                "mend it, or the feeds' shapes",
            )
            return
        for reason, cure in control_flow.changing_shapes(site, self._inference):
            yield "shape", reason, cure
        # tfcompile turns TF1's loops and branches into functions before it looks for kernels.
        if node.op in traits.CONTROL_FLOW_OPS:
            if node.attrs.get("T") == "string":
                yield "string", "XLA's loops and branches take no strings", _TEXT_OUTSIDE
        elif node.op in graph.functions or self._is_folded_by_tensorflow(site):
            return
        elif op is None or signature is None:
            yield _without_kernel(site, signature)
        elif all(refused := [_refused_dtype(site, signature, k) for k in op.kernels]):
            yield _without_dtype(site, op, *next(filter(None, refused)))
        else:
            for limit in kernel_limits.exceeded(site):
                yield "limit", limit.reason, limit.cure

    def _removal(self, site: Site) -> Cure | None:
        """Returns the cure by a pass that removes the node, if there is such a pass."""
        fold = spelling.term("fold_constants")
        if site.is_dead:
            return Cure(f"it never runs, so {fold} removes it", self._folding)
        if self._survey.is_only_waited_for(site):
            return removing_control_edges()
        if site.node.op == "Print":
            return removing_node(site.node)
        if self._is_foldable(site):
            return Cure(f"{fold} computes it beforehand", self._folding)
        return None

    @cached_property
    def _folding(self) -> tuple[str, ...]:
        """The passes that fold constants, with the weights among them."""
        return (FREEZE, _FOLD) if self._weights and not self._declared else (_FOLD,)

    def _is_foldable(self, site: Site) -> bool:
        """Returns whether tfnb's folding would replace a node by a constant that XLA takes."""
        definition = registry.find(site.node.op)
        return bool(definition and definition.kernel) and self._gives_constants(site)

    def _is_folded_by_tensorflow(self, site: Site) -> bool:
        """Returns whether tfcompile replaces a node by a constant before it looks for a kernel."""
        return (
            (site.inferred, site.node.name) in self._folded
            and op_table.find_signature(site.node.op) is not None
            and self._gives_constants(site)
        )

    def _gives_constants(self, site: Site) -> bool:
        """Returns whether a node's results are constants that XLA takes."""
        return (
            site.is_constant
            and not any(self._values.cause(site, at) for at in range(len(site.node.inputs)))
            and (site.inferred, site.node.name) not in self._unfoldable
        )

    @cached_property
    def _unfoldable(self) -> set[NodeKey]:
        """The nodes that give text, or the like, to a fetch or to a node that is not constant."""
        takes = table().ops["Const"].kernels[0]["dtype"] - {"string"}
        top = self._inference.top
        read = [(top, tensor) for tensor in self._survey.outputs]
        read += [
            (s.inferred, t) for s in self._survey.sites if not s.is_constant for t in s.node.inputs
        ]
        return {
            (inferred, names.node_of(tensor))
            for inferred, tensor in read
            if (dtype := inferred[tensor].dtype) and dtype.base not in takes
        }

    def _of_inputs(self, site: Site, op: XlaOp) -> Iterator[Blocker]:
        """Yields a blocker for each input that has to be constant at compile time, and is not."""
        node = site.node
        if node.name in site.inferred.malformed:
            return
        for at, port in enumerate(ports.input_ports(site.inferred.graph, node) or ()):
            name = port.arg.name
            if name not in op.constant_inputs or kernel_limits.may_vary(site, name):
                continue
            cause = self._values.cause(site, at)
            if cause and (name in op.exact_inputs or not cause.is_bounded):
                reason = f"its input {name!r} must be constant, but depends on {cause.text}"
                if cause.is_bounded:
                    cure = self._removal(site) or Cure(_LARGEST)
                elif cause.is_foldable:
                    fold = spelling.term("fold_constants")
                    cure = Cure(f"{fold} makes it a Const", self._folding)
                else:
                    cure = self._removal(site) or Cure("make that input a constant")
                yield Blocker(node.name, node.op, "constant", reason, *cure)

    def _of_waiting(self, site: Site) -> Iterator[Blocker]:
        """Yields a blocker for a control edge that makes tfcompile keep a fed Placeholder."""
        node, graph = site.node, self._survey.graph
        for name in node.control_inputs:
            if is_placeholder(graph[name]) and (name, 0) in self._compilation.shapes:
                reason = f"it has a control edge from the feed {name!r}"
                yield Blocker(node.name, node.op, "ends", reason, f"{bundling()} drops that edge")

    def _is_declared(self, node: Node) -> bool:
        return node.op == "VarHandleOp" and shared_name(node) in self._declared

    @cached_property
    def _weights(self) -> set[str]:
        """The variables that the config leaves out, and that freezing turns into constants."""
        saved = variables(self._survey.graph).values
        sites = [site for site in self._survey.sites if site.node.op in traits.VARIABLE_OPS]
        left = [s for s in sites if s.node.name in saved and not self._is_declared(s.node)]
        # One that changes is frozen all the same if no fetch ever sees the change.
        kept = () if all(s.is_constant for s in left) else frozen(self._compilation)[0].graph
        return {s.node.name for s in left} - {n.name for n in kept if n.op in traits.VARIABLE_OPS}

    def _of_variable(self, node: Node) -> Iterator[Blocker]:
        """Yields a blocker for a variable that is neither frozen nor declared."""
        passes: tuple[str, ...] = ()
        if self._is_declared(node):
            return
        if node.name in self._weights:
            reason, cure = "it is neither frozen nor declared", f"{bundling()} freezes it"
            if not self._declared:  # The command would freeze those too.
                cure, passes = f"freeze it, as {bundling()} does", (FREEZE,)
        elif node.op == "VarHandleOp":
            reason = "a config declares a variable by its shared_name, and this one has none"
            cure = f"{bundling()} gives it one"
        elif node.name in variables(self._survey.graph).values:
            reason = "the model changes it, and a config can declare only resource variables"
            cure = "build the model with resource variables"
        else:
            reason = "a reference variable has to be frozen, and this one has no saved value"
            cure = f"give {spelling.parameter('checkpoint', of='load')}, and freeze it"
        yield Blocker(node.name, node.op, "variable", reason, cure, passes)


def bundling() -> str:
    """Names the making of a bundle, as a cure does."""
    return f"{spelling.function('tfcompile_config')} with {spelling.parameter('bundle')}"


def _without_kernel(site: Site, signature: OpSignature | None) -> tuple[str, str, str]:
    """Returns the kind, the reason and the cure for an op that XLA lacks."""
    op = site.node.op
    dtypes = [info.dtype for info in (*site.inputs, *site.outputs) if info.dtype]
    reason = f"XLA has no CPU kernel for {op}"
    if signature is None:
        return "op", f"{op} is not an op of TensorFlow", _OUTSIDE
    if op in traits.INPUT_OPS:
        return "op", reason, "feed its outputs"
    if op in traits.TABLE_OPS | traits.TABLE_READ_OPS | traits.TABLE_FILLING_OPS:
        return "op", reason, "do the lookup in the calling program, and feed what it finds"
    if "string" in dtypes:
        return "string", f"XLA has no strings, and so no kernel for {op}", _TEXT_OUTSIDE
    if any(dtype.is_quantized for dtype in dtypes) or op in ("Requantize", "RequantizationRange"):
        return "op", reason, "compile the model as it was before it was quantized"
    return "op", reason, _OUTSIDE


def _refused_dtype(
    site: Site, signature: OpSignature, kernel: Mapping[str, frozenset[str]]
) -> tuple[str, DType] | None:
    """Returns an attribute whose dtype a kernel does not allow, with that dtype."""
    for attr, allowed in kernel.items():
        value = ports.attr_or_default(site.node, signature, attr)
        for dtype in value if isinstance(value, tuple) else (value,):
            if isinstance(dtype, DType) and dtype.base not in allowed:
                return attr, dtype.base
    return None


def _without_dtype(site: Site, op: XlaOp, attr: str, dtype: DType) -> tuple[str, str, str]:
    """Returns the kind, the reason and the cure for a dtype that an op's kernels lack."""
    if dtype == "string":
        return "string", f"XLA's {site.node.op} takes no strings", _TEXT_OUTSIDE
    usual = [name for name in ("float32", "int32", "int64") if name in op.kernels[0][attr]]
    instead = one_of(usual or sorted(op.kernels[0][attr])[:3])
    return "dtype", f"XLA's {site.node.op} does not take {dtype} as {attr}", f"use {instead}"
