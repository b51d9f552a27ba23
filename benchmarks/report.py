"""Prints the results as Markdown tables, and judges each against its target."""

import sys
from typing import NamedTuple


class Target(NamedTuple):
    """The most that a figure may be, and how the tables word that."""

    limit: float
    text: str

    def cells(self, figure: float) -> tuple[str, str]:
        return self.text, "yes" if figure <= self.limit else "**no**"


def faster(times: float) -> Target:
    return Target(1 / times, f"{times:g}× faster")


def at_most(times: float) -> Target:
    return Target(times, f"at most {times:g}× its time")


def within(seconds: float) -> Target:
    return Target(seconds, f"{seconds:g} s" if seconds >= 1 else f"{seconds * 1000:g} ms")


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if round(seconds, 3) >= 1 else f"{seconds * 1000:.3g} ms"


def note(text: str) -> None:
    """Says what is being done, apart from the tables."""
    print(text, file=sys.stderr, flush=True)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def comparison_heading(first: str) -> None:
    heading(first, "tfnb", "Peer", "Ratio", "Target", "Met")


def comparison(label: str, ours: object, theirs: str, ratio: float, target: Target | None) -> None:
    """Prints a row beside a peer. `ratio` is our time over the peer's."""
    worded = f"{1 / ratio:.2f}× faster" if ratio < 1 else f"{ratio:.2f}× its time"
    row(label, ours, theirs, worded, *(target.cells(ratio) if target else ("", "")))


def not_measured(label: str, reason: object, target: Target | None) -> None:
    row(label, "", f"Not measured: {reason}", "", target.text if target else "", "")
