"""Warns where what is drawn of a repeat's first copy is untrue of the others."""

from tfnb.core.lite.ops import TENSOR_NAMES
from tfnb.core.shape import Shape
from tfnb.views.diagram import lite_lines
from tfnb.views.diagram.folding import Folding
from tfnb.views.diagram.operands import Operands
from tfnb.views.diagram.steps import lead_op
from tfnb.views.diagram.units import Leaf, Unit


def caveat(copies: list[Unit], folding: Folding, operands: Operands) -> str:
    """Returns the warning for a repeat's frame, or "" if its copies' boxes would read alike."""

    def sizes(copy: Unit) -> list[Shape]:
        """Returns the shapes of the learnt weights of a copy's main ops."""
        found = (f.weight for x in copy.leaves() if x.main for f in folding.learnt_inputs(x.node))
        return [weight.shape for weight in found if weight]

    def values(copy: Unit) -> list[list[str]]:
        """Returns what the boxes of a copy's ops and layers say of their folded inputs."""
        found = []
        for atom in copy.atoms():
            node = lead_op(atom).node
            is_op = isinstance(atom, Leaf)
            shown = folding.inputs(node) if is_op else folding.learnt_inputs(node)[:1]
            found.append(operands.lines(node, shown))
            if is_op and TENSOR_NAMES in node.attrs:
                found.append(lite_lines.options(node) + lite_lines.scale(node))
        return found

    for what, describe in (("sizes", sizes), ("values", values)):
        first = describe(copies[0])
        if any(describe(copy) != first for copy in copies[1:]):
            return f"first shown; {what} differ"
    return ""
