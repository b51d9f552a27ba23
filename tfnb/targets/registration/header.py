"""Works out which ops and kernels some graphs need."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tfnb import spelling
from tfnb.core import op_table as tables
from tfnb.core.graph import Graph
from tfnb.core.lite.model import require_tensorflow
from tfnb.core.node import Node
from tfnb.core.op_table import OpTable
from tfnb.display import HasTable
from tfnb.errors import TfnbError, choices, listing, type_of
from tfnb.io import atomic
from tfnb.model.load import Model, load
from tfnb.targets.registration import advice, cpp, kernels, pairs, runtime
from tfnb.targets.registration.pairs import Pair

DEFAULT_OPS = "NoOp:NoOp,_Recv:RecvOp,_Send:SendOp"
FORMATS = ("rawproto", "textproto", "ops_list")


@dataclass
class Need:
    """The nodes and graphs that need one op and kernel.

    `reason` is the first that applies of: graph, ops list, default, runtime.
    """

    reason: str
    nodes: list[str] = field(default_factory=list)
    graphs: dict[str, None] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Header(HasTable, view="header"):
    """A selective-registration header, as `header` returns it. `str()` gives its text.

    `table` is a DataFrame of each op and kernel, with what needs it.

    Attributes:
        text: The content of `ops_to_register.h`.
        tf_version: The TensorFlow that it is for.
        warnings: What could still leave the device without a kernel.
    """

    text: str
    tf_version: str
    warnings: tuple[str, ...]
    needs: dict[Pair, Need]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes the header's text to a file, and returns the path.

        Raises:
            TfnbError: The file cannot be written. Any file already there stays as it was.
        """
        return atomic.write(path, [self.text.encode()])

    def __repr__(self) -> str:
        return f"<Header for TensorFlow {self.tf_version}>"

    def __str__(self) -> str:
        return self.text


def header(
    graphs: Model | Sequence[Model],
    *,
    proto_fileformat: Literal["rawproto", "textproto", "ops_list"] | None = None,
    default_ops: str = DEFAULT_OPS,
    tf_version: str = tables.SHIPPED[0],
    op_table: str | os.PathLike[str] | None = None,
    runtime_ops: bool = False,
) -> Header:
    """Makes the header with which a TensorFlow build keeps only what some graphs need.

    Args:
        graphs: Anything that `load` takes, or a list of such things.
        proto_fileformat: `ops_list` if they are paths of JSON lists of ops and kernels. `rawproto`
            and `textproto` change nothing, since a graph's content tells its format.
        default_ops: `Op:Kernel` pairs to include in any case, or `all` to register everything.
        tf_version: `2.22` or `1.15`: the TensorFlow that will be built.
        op_table: A file from `export_op_table`, for any other TensorFlow.
        runtime_ops: Adds the ops that TensorFlow inserts when it runs these graphs.

    Returns:
        A `Header`, with the `text` of `ops_to_register.h` and any `warnings`.

    Raises:
        TfnbError: A graph, an ops list or the op table cannot be read, or tfnb has no table for
            that version.

    Example:
        >>> import tfnb
        >>> tfnb.header("tfadd").table["op"].tolist()
        ['Add', 'Const', 'NoOp', '_Recv', '_Send']
    """
    if proto_fileformat not in (None, *FORMATS):
        raise TfnbError(f"no format {proto_fileformat!r}{choices(str(proto_fileformat), FORMATS)}")
    given: list[Any] = list(graphs) if isinstance(graphs, list | tuple) else [graphs]
    if not given:
        raise TfnbError("a header needs at least one graph")
    table = (
        OpTable.read(Path(op_table).expanduser()) if op_table else _shipped_table(str(tf_version))
    )
    collector = _KernelCollector(table)
    for item in given:
        if proto_fileformat != "ops_list":
            collector.add_graph(require_tensorflow(load(item)))
        elif isinstance(item, str | os.PathLike):
            collector.add_pairs(pairs.from_file(item), "ops list", str(item))
        else:
            raise TfnbError(f"an ops list is the path of a file, not {type_of(item)}")
    everything = default_ops.strip() == "all"
    if not everything:
        collector.add_pairs(pairs.from_flag(default_ops), "default")
        collector.advise(runtime_ops)
    needs = dict(sorted(collector.needs.items(), key=lambda item: (item[0][0], item[0][1] or "")))
    ops, classes = {op for op, _ in needs}, {kernel for _, kernel in needs if kernel}
    text = cpp.header_text(table.version, ops, classes, everything=everything)
    return Header(text, table.version, () if everything else tuple(collector.warnings), needs)


def _shipped_table(wanted: str) -> OpTable:
    """Returns the shipped op table for a version as the user spells it, or raises."""
    for version in tables.SHIPPED:
        if wanted.startswith(version) and wanted in (
            version,
            tables.shipped_table(version).version,
        ):
            return tables.shipped_table(version)
    raise TfnbError(
        f"tfnb has the kernels of TensorFlow {' and '.join(tables.SHIPPED)}, not {wanted}. Write a "
        f"table for it with {spelling.function('export_op_table')}, and give that as "
        + spelling.parameter("op_table")
    )


class _KernelCollector:
    """A collector of the ops and kernels that are needed, and of warnings about them."""

    def __init__(self, table: OpTable) -> None:
        self.table = table
        self.needs: dict[Pair, Need] = {}
        self.warnings: dict[str, None] = {}
        self._graphs: list[Graph] = []
        self._examples: dict[tuple[Pair, str], Node] = {}

    def add_graph(self, graph: Graph) -> None:
        """Adds the op and kernel of every node in a graph and its functions."""
        self._graphs.append(graph)
        for function, node in kernels.all_nodes(graph):
            pair = node.op, kernels.kernel_class(self.table, node)
            need = self.needs.setdefault(pair, Need("graph"))
            need.nodes.append(f"{node.name}@{function}" if function else node.name)
            need.graphs[graph.origin.label] = None
            self._examples.setdefault((pair, str(node.attrs.get("T"))), node)
            if pair[1] is None and (warning := advice.without_kernel(self.table, node)):
                self.warnings[warning] = None

    def add_pairs(self, listed: list[Pair], reason: str, source: str | None = None) -> None:
        """Adds ops and kernels that are given by name, with a warning for any unknown op."""
        for pair in listed:
            need = self.needs.setdefault(pair, Need(reason))
            if source:
                need.graphs[source] = None
        if unknown := sorted({op for op, _ in listed if op not in self.table.ops}):
            where = source or spelling.parameter("default_ops")
            version = self.table.version
            self.warnings[
                f"{where} has ops that TensorFlow {version} lacks: {listing(unknown)}"
            ] = None

    def advise(self, add_runtime_ops: bool) -> None:
        """Adds the ops that TensorFlow inserts, or a warning of them, and the general warnings."""
        examples = list(self._examples.values())
        added = [
            *runtime.always_added(),
            *(new for node in examples for new in runtime.added_for(node)),
        ]
        found = {(node.op, kernels.kernel_class(self.table, node)) for node in added}
        lacking = [pair for pair in found if pair[1] and pair not in self.needs]
        if add_runtime_ops:
            self.add_pairs(lacking, "runtime")
        elif lacking and self._graphs:
            ops = listing(sorted({op for op, _ in lacking}), limit=20)
            option = spelling.arguments(runtime_ops=True)
            warning = f"TensorFlow may add {ops} when it runs the graph; {option} adds them"
            self.warnings[warning] = None
        self.warnings |= dict.fromkeys(advice.for_graphs(self.table, self._graphs, examples))
