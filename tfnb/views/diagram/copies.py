"""Matches the ops of each copy in a repeat with those of the first copy, which is the one drawn."""

from collections.abc import Iterator
from typing import NamedTuple

from tfnb.views.diagram.units import Leaf, Unit


class Copy(NamedTuple):
    """One of a repeat's copies."""

    repeat: Unit
    number: int


Copies = tuple[Copy, ...]


class Places:
    """Where each op is among repeats. An op that is in none is left out.

    Attributes:
        drawn: The op that is drawn for each: itself, or its counterpart in an open repeat.
        copies: Which copy each is in, of every repeat around it, from the innermost outwards.
        open_copies: Those of them whose repeats are drawn as frames.
    """

    def __init__(self) -> None:
        self.drawn: dict[Leaf, Leaf] = {}
        self.copies: dict[Leaf, Copies] = {}
        self.open_copies: dict[Leaf, Copies] = {}

    def add_closed(self, repeat: Unit) -> None:
        """Records the ops of a repeat that is drawn as one box."""
        self.drawn.update(zip(repeat.leaves(), repeat.leaves(), strict=True))
        for number, child in enumerate(repeat.children):
            self.copies.update(dict.fromkeys(child.leaves(), (Copy(repeat, number),)))

    def add_open(self, repeat: Unit) -> None:
        """Records the ops of a repeat whose first copy is drawn, after the repeats inside it."""
        first = repeat.children[0]
        places = {
            leaf: (
                self.drawn.get(leaf, leaf),
                self.copies.get(leaf, ()),
                self.open_copies.get(leaf, ()),
            )
            for leaf in first.leaves()
        }
        ops = _ops(first)
        for number, child in enumerate(repeat.children):
            copy = (Copy(repeat, number),)
            models = first.leaves() if _ops(child) == ops else _counterparts(child, first)
            for leaf, model in zip(child.leaves(), models, strict=True):
                self.drawn[leaf], copies, open_copies = places[model]
                self.copies[leaf], self.open_copies[leaf] = copies + copy, open_copies + copy

    def are_in_different_copies(self, one: Leaf, other: Leaf) -> bool:
        """Returns whether two ops are in different copies of one open repeat."""
        mine, theirs = self.open_copies.get(one, ()), self.open_copies.get(other, ())
        if mine != theirs:
            for (repeat, number), (same, other_number) in zip(
                mine[::-1], theirs[::-1], strict=False
            ):
                if repeat is same and number != other_number:
                    return True
        return False


def _ops(unit: Unit) -> list[str]:
    return [leaf.node.op for leaf in unit.leaves()]


def _counterparts(copy: Unit, first: Unit) -> Iterator[Leaf]:
    """Yields, for each op of a copy, the op in the first copy that corresponds to it.

    Copies of a layer have the same notable ops, but may differ in their reshaping. An op that the
    first lacks goes with the one before it.
    """
    for atom, model in zip(copy.atoms(), first.atoms(), strict=True):
        theirs, done = model.leaves(), 0
        for leaf in atom.leaves():
            if leaf.notable:
                done = next(at for at in range(done, len(theirs)) if theirs[at].notable) + 1
            elif done < len(theirs) and theirs[done].node.op == leaf.node.op:
                done += 1
            yield theirs[max(done - 1, 0)]
