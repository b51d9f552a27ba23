"""What every target answers when it is asked whether a model would get through."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tfnb.core.graph import Graph
from tfnb.display import HasDiagram, HasTable
from tfnb.errors import counted
from tfnb.targets.cures import Request, command_lines


@dataclass(frozen=True)
class Blocker:
    """One reason why a target would refuse a node.

    Attributes:
        node: The node's name.
        op: Its op.
        kind: What is wrong with it, such as its `op`, `dtype` or `rank`. It is a key of the
            target's `kinds`.
        reason: The same, in words.
        cure: What to do about it.
        passes: The passes that the cure names, as `transform` takes them, or `cures.FREEZE`.
    """

    node: str
    op: str
    kind: str
    reason: str
    cure: str
    passes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Readiness(HasTable, HasDiagram, view="readiness"):
    """The nodes of a model that a target would refuse, as `readiness` returns them.

    `table` lists them in a DataFrame, and `diagram` draws them.

    Attributes:
        graph: The graph that was assessed.
        blockers: Each has a `node`, an `op`, a `kind`, a `reason` and a `cure`.
        judge: What takes or refuses the nodes, as a sentence names it: `the DSP`.
        kinds: The legend's label for each kind of blocker, with the gravest first.
        outcomes: For each node that was assessed, its label if nothing blocks it.
        setting: A phrase that ends the verdict, such as `with the standard ops`.
        details: Further findings, each as a label with its lines.
        notes: Sentences on what the answer rests on and what it leaves out.
        request: What was asked, which the commands repeat. Without it there are none.
    """

    graph: Graph
    blockers: tuple[Blocker, ...]
    judge: str
    kinds: Mapping[str, str]
    outcomes: Mapping[str, str]
    setting: str = ""
    details: Sequence[tuple[str, Sequence[str]]] = ()
    notes: tuple[str, ...] = ()
    request: Request | None = None

    @property
    def ok(self) -> bool:
        """Whether the target would take every node."""
        return not self.blockers

    @property
    def verdict(self) -> str:
        """A phrase that says how many nodes the target would refuse."""
        nodes = counted(len(self.outcomes), "node")
        count = len({blocker.node for blocker in self.blockers})
        found = f"would refuse {count:,} of {nodes}" if count else f"takes all {nodes}"
        return ", ".join(filter(None, [f"{self.judge} {found}", self.setting]))

    @property
    def passes(self) -> list[str]:
        """The passes that the cures name, each once."""
        return list(dict.fromkeys(name for blocker in self.blockers for name in blocker.passes))

    @property
    def commands(self) -> list[str]:
        """The `tfnb` commands that apply every cure which is a pass, in the order to run them."""
        return command_lines(self.request, self.passes) if self.request else []

    def grouped_lines(self) -> Iterator[str]:
        """Yields a line for each set of nodes that are refused alike."""
        groups: dict[tuple[str, str], list[str]] = {}
        for blocker in self.blockers:
            groups.setdefault((blocker.reason, blocker.cure), []).append(blocker.node)
        for (reason, cure), nodes in groups.items():
            more = f" and {len(nodes) - 1:,} more" if nodes[1:] else ""
            yield f"{nodes[0]!r}{more}: {reason}; {cure}"

    def __repr__(self) -> str:
        return f"<Readiness with {counted(len(self.blockers), 'blocker')}>"
