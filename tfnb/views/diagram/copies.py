"""Matches the ops of each copy in a repeat with those of the first copy, which is the one drawn."""

from collections.abc import Iterator
from typing import NamedTuple

from tfnb.views.diagram.units import Leaf, Unit


class Copy(NamedTuple):
    """One of a repeat's copies. `is_open` says whether the repeat is drawn as a frame."""

    repeat: Unit
    number: int
    is_open: bool


class Place(NamedTuple):
    """Where an op is among repeats.

    Attributes:
        drawn: The op that is drawn for it: itself, or its counterpart in an open repeat.
        copies: Which copy it is in, of every repeat around it, from the innermost outwards.
    """

    drawn: Leaf
    copies: tuple[Copy, ...] = ()


class Places(dict[Leaf, Place]):
    """The place of each op. An op that is in no repeat is drawn for itself."""

    def __missing__(self, leaf: Leaf) -> Place:
        return Place(leaf)

    def add_closed(self, repeat: Unit) -> None:
        """Records the ops of a repeat that is drawn as one box."""
        for number, child in enumerate(repeat.children):
            copies = (Copy(repeat, number, is_open=False),)
            self.update((leaf, Place(leaf, copies)) for leaf in child.leaves())

    def add_open(self, repeat: Unit) -> None:
        """Records the ops of a repeat whose first copy is drawn, after the repeats inside it."""
        first = {leaf: self[leaf] for leaf in repeat.children[0].leaves()}
        for number, child in enumerate(repeat.children):
            copy = Copy(repeat, number, is_open=True)
            for leaf, counterpart in _counterparts(child, repeat.children[0]):
                drawn, copies = first[counterpart]
                self[leaf] = Place(drawn, (*copies, copy))

    def are_in_different_copies(self, one: Leaf, other: Leaf) -> bool:
        """Returns whether two ops are in different copies of one open repeat."""
        numbers = {copy.repeat: copy.number for copy in self[other].copies if copy.is_open}
        return any(numbers.get(repeat, number) != number for repeat, number, _ in self[one].copies)


def _counterparts(copy: Unit, first: Unit) -> Iterator[tuple[Leaf, Leaf]]:
    """Yields each op of a copy, with the op in the first copy that corresponds to it.

    Copies of a layer have the same notable ops, but may differ in their reshaping. An op that the
    first lacks goes with the one before it.
    """
    for atom, model in zip(copy.atoms(), first.atoms(), strict=True):
        theirs, done = list(model.leaves()), 0
        for leaf in atom.leaves():
            if leaf.notable:
                done = next(at for at in range(done, len(theirs)) if theirs[at].notable) + 1
            elif done < len(theirs) and theirs[done].node.op == leaf.node.op:
                done += 1
            yield leaf, theirs[max(done - 1, 0)]
