"""Opens and closes the groups of one view, and keeps its picture up to date."""

from collections.abc import Collection, Mapping

from tfnb.core import walk
from tfnb.views.diagram import expansion
from tfnb.views.diagram.compose import Hierarchy
from tfnb.views.diagram.picture import Box, Frame, Picture
from tfnb.views.diagram.units import Kind, Leaf, Unit
from tfnb.views.explorer.counterparts import Counterparts

# Beyond this, the groups that were opened longest ago close again, to keep layout quick.
_MAX_BOXES = 300


class OpenGroups:
    """The groups of a hierarchy that are open, and the `picture` that they give."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self._initially_opened = set(hierarchy.opened)
        self._recent: list[Unit] = []
        self._unrolled: dict[Unit, list[Unit]] = {}
        # What was open, and what was unrolled, before a search began to open things.
        self._before_search: tuple[set[Unit], set[Unit]] | None = None
        self.picture: Picture = hierarchy.picture()

    def repaint(self) -> None:
        """Makes the picture again, for other open groups or another moment of a run."""
        self.picture = self._hierarchy.picture()

    def open(self, unit: Unit) -> None:
        """Opens a group.

        A repeat opens to its first copy, and if it is open already, to all its copies.
        """
        self.keep_open()
        self._open(unit, unroll=unit in self._hierarchy.opened or expansion.is_simple(unit))
        self._redraw(unit.leaves()[0])

    def close(self, unit: Unit) -> None:
        """Closes a group and every group inside it."""
        self.keep_open()
        self._close(unit)
        self.repaint()

    def open_as_in(self, other: "OpenGroups", renames: Mapping[str, str]) -> None:
        """Opens and closes groups to match a view of the same graph, or of it before an edit.

        An edit may group the ops anew. A new group opens if its ops were in several boxes.
        """
        opened = other._hierarchy.opened
        kinds = ((unit, Kind.REPEAT if unit in other._unrolled else unit.kind) for unit in opened)
        earlier = Counterparts(kinds, other.picture, renames)
        self._hierarchy.opened, pending = set(), list(self._hierarchy.top)
        while pending:
            unit = pending.pop()
            is_split = earlier.was_split(unit)
            match = earlier.of(unit)
            if match and not is_split and match.size > unit.size and unit.size > 1:
                continue  # It is a closed part of that group.
            if match or (is_split and unit.kind is not Kind.LAYER):
                self._open(unit, match in other._unrolled if match else expansion.is_simple(unit))
                if match not in other._hierarchy.framed:
                    self._hierarchy.framed.discard(unit)
                    self._recent.remove(unit)
                pending += expansion.visible_children(unit)
        self.repaint()

    def group_like(
        self, unit: Unit, other: "OpenGroups", renames: Mapping[str, str]
    ) -> Unit | None:
        """Returns the group in the picture that has the ops of another view's group, if any."""
        earlier = Counterparts([(unit, unit.kind)], other.picture, renames)
        alike = filter(earlier.of, self._drawn_units())
        return min(alike, key=lambda found: abs(found.size - unit.size), default=None)

    def _drawn_units(self) -> list[Unit]:
        """Returns the unit of each frame and each box in the picture."""
        drawn: list[Box | Frame] = [*self.picture.frames(), *self.picture.boxes]
        return [item.unit for item in drawn if item.unit]

    def keep_open(self) -> None:
        """Keeps the groups that a search has opened from closing at its next hit."""
        self._before_search = None

    def reset(self) -> None:
        """Goes back to the groups that were open at first."""
        self.keep_open()
        for unit in list(self._unrolled):
            self._close(unit)
        self._hierarchy.opened, self._hierarchy.framed = set(self._initially_opened), set()
        self._recent.clear()
        self.repaint()

    def reveal(self, leaf: Leaf | None, is_hit: bool) -> None:
        """Opens what hides an op. A search's hit closes what the hit before it opened."""
        before = set(self._hierarchy.opened), set(self._unrolled)
        if not is_hit:
            self.keep_open()
        elif self._before_search:
            opened, unrolled = self._before_search
            for unit in self._unrolled.keys() - unrolled:
                self._roll_up(unit)
            self._hierarchy.opened &= opened
        else:
            self._before_search = before
        self._open_to(leaf)
        if (self._hierarchy.opened, set(self._unrolled)) != before:
            self._redraw(leaf)

    def unroll_around(self, names: Collection[str]) -> None:
        """Shows all the copies of each repeat in the picture that hides some of these nodes.

        A repeat draws its first copy only, so it cannot colour the others differently.
        """
        while hiding := [
            unit
            for unit in self._drawn_units()
            if unit.kind is Kind.REPEAT
            if any(leaf.name in names for copy in unit.children[1:] for leaf in copy.leaves())
            if len(self.picture.boxes) + len(unit.children) <= _MAX_BOXES
        ]:
            unit, first = hiding[0], hiding[0].children[0]
            if unit in self._hierarchy.opened and not expansion.is_simple(first):
                self._open(first, unroll=False)  # Its contents were in sight, and stay so.
            self._open(unit, unroll=True)
            self.repaint()

    def _open_to(self, leaf: Leaf | None) -> None:
        """Opens the groups around a leaf, stopping at the layer that holds it."""
        units = self._hierarchy.top
        while leaf and leaf not in units:
            unit = next(u for u in units if leaf in u.leaves())
            if unit.kind is Kind.LAYER:
                break
            is_first = leaf in unit.children[0].leaves()
            unroll = unit.kind is Kind.REPEAT and (not is_first or expansion.is_simple(unit))
            if unroll or unit not in self._hierarchy.opened:
                self._open(unit, unroll)
            units = expansion.visible_children(unit)

    def _open(self, unit: Unit, unroll: bool) -> None:
        if unit.kind is Kind.REPEAT and unroll:
            self._unrolled[unit], unit.kind = unit.children, Kind.SLICE
        holder = unit.children[0] if unit.kind is Kind.REPEAT else unit
        if holder.kind not in (Kind.REPEAT, Kind.LAYER):
            holder.children = expansion.slice_level(holder.children, expansion.MAX_LEVEL_WIDTH)
        self._hierarchy.opened.add(unit)
        self._hierarchy.framed.add(unit)
        self._recent.append(unit)

    def _close(self, unit: Unit) -> None:
        for inner in walk.reachable([unit], lambda u: u.children):
            self._hierarchy.opened.discard(inner)
            if inner in self._unrolled:
                self._roll_up(inner)

    def _roll_up(self, unit: Unit) -> None:
        """Turns an unrolled repeat back into one that shows only its first copy."""
        unit.children, unit.kind = self._unrolled.pop(unit), Kind.REPEAT

    def _redraw(self, target: Leaf | None) -> None:
        """Rebuilds the picture, and closes the oldest groups while it has too many boxes.

        The groups around `target` stay open.
        """
        self.repaint()
        self._recent = [unit for unit in self._recent if unit in self._hierarchy.opened]
        for unit in list(self._recent):
            if len(self.picture.boxes) <= _MAX_BOXES:
                break
            if target not in unit.leaves():
                self._recent.remove(unit)
                self._close(unit)
                self.repaint()
