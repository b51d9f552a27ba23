"""Scopes that are alike are organised once, which must give what organising each would."""

import pytest

from tests.helpers.support import Net
from tests.views.test_repeats import conv
from tfnb.core import walk
from tfnb.views.diagram import scopes
from tfnb.views.diagram.compose import Hierarchy
from tfnb.views.diagram.options import Options


def towers(odd):
    """Four towers of three residual blocks. One block differs from the rest in the way named."""
    net = Net()
    image, ends = net.image(), []
    for tower in range(4):
        x = image
        for block in range(3):
            scope, how = f"tower_{tower}/block_{block}", odd if tower == 2 and block == 1 else ""
            first = conv(net, x, f"{scope}/a", stride=2 if how == "stride" else 1)
            second = conv(net, first, f"{scope}/{'a/b' if how == 'scope' else 'b'}")
            scaled = net.add("Tanh", second, name=f"{scope}/squash/Tanh")
            x = net.add("AddV2", first if how == "wiring" else x, scaled, name=f"{scope}/add")
        ends.append(x)
    net.add("ConcatV2", ends, 3, name="all")
    return net.graph()


def tree(graph):
    units = walk.postorder(Hierarchy(graph, Options()).top, lambda unit: unit.children)
    return [
        (
            *(unit.kind, unit.name, unit.order, unit.pattern, unit.main, len(unit.children)),
            [(leaf.name, leaf.layer_name) for leaf in unit.leaves()],
        )
        for unit in units
    ]


@pytest.mark.parametrize("odd", ["", "stride", "scope", "wiring"])
def test_a_copied_structure_is_the_one_that_would_be_found(odd, monkeypatch):
    graph, copies, copy = towers(odd), [], scopes._Organiser._copy
    monkeypatch.setattr(scopes._Organiser, "_copy", lambda *a: copies.append(a[2]) or copy(*a))
    copied = tree(graph)
    assert "tower_3" in copies and ("tower_2" in copies) == (not odd)
    monkeypatch.setattr(scopes._Organiser, "_key", lambda *_: (object(),))
    assert copied == tree(graph)
