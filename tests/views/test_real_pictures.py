"""What holds of the overview of every real model."""

import itertools
import re

import pytest

import tfnb
from tests.helpers.support import manifest
from tests.views.test_diagram_colours import unexplained
from tests.views.test_frame_titles import assert_titles_are_clear
from tfnb.core import walk
from tfnb.views.diagram.compose import Hierarchy
from tfnb.views.diagram.options import Options
from tfnb.views.diagram.units import Kind

_EDGE_SHAPE = re.compile(r"(?P<copy>: )?(?P<dims>[\d?×]+)( elements?)?(?P<more>, …)?$")


def assert_boxes_count_every_op(picture):
    nodes = {box: set(box.nodes) for box in picture.boxes}
    assert all(leaf.node in nodes[box] for leaf, box in picture.box_of.items())


def assert_edge_shapes_are_true(picture, drawn_graph):
    """A shape that names no copy holds of all that its edge carries, and of the copy drawn."""

    def shapes(tensors):
        infos = itertools.starmap(drawn_graph.info, tensors)
        found = (i.dims for i in infos if i.dims and i.dtype not in ("resource", "variant"))
        return {"×".join("?" if dim is None else str(dim) for dim in dims) for dims in found}

    for arrow in picture.arrows:
        if (said := _EDGE_SHAPE.search(arrow.label)) and not re.fullmatch(r":\d+", arrow.label):
            carried = shapes((link.source.name, link.port) for link in arrow.links)
            assert said["dims"] in carried
            if not said["copy"]:
                assert said["more"] or carried == {said["dims"]}
                ports = {link.port for link in arrow.links}
                drawn = (leaf.name for leaf in arrow.source.unit.leaves())
                assert said["dims"] in shapes(itertools.product(drawn, ports))


def assert_repeats_hold_no_heads(top):
    """In a series, each layer leads on to the next copy, unless the copies share its weights."""
    for unit in walk.reachable(top, lambda unit: unit.children):
        if unit.kind is Kind.REPEAT:
            first, second = (set(copy.leaves()) for copy in unit.children[:2])
            before = {x: first.intersection(x.predecessors) for x in first | second}
            trunk = walk.reachable(second, before.__getitem__)
            shared = {leaf.weights for leaf in second}
            heads = [x for x in first - trunk if x.weights and x.weights not in shared]
            assert not (heads and first & trunk), [leaf.name for leaf in heads]


def assert_softmax_is_named(picture):
    for leaf, box in picture.box_of.items():
        if leaf.node.op == "Softmax":
            assert "Softmax" in (" ".join(box.steps) if box.is_group else box.title)


def check(path):
    graph = tfnb.load(path)
    hierarchy = Hierarchy(graph, Options())
    picture = hierarchy.picture()
    assert_boxes_count_every_op(picture)
    assert_edge_shapes_are_true(picture, hierarchy.drawn_graph)
    assert_repeats_hold_no_heads(hierarchy.top)
    assert_softmax_is_named(picture)
    details = (line for box in picture.boxes for line in box.details)
    bare = (line for line in details if re.fullmatch(r"\S+ \d+", line))
    assert {line.split()[0] for line in bare} <= {"stride", "dilation"}
    drawn = tfnb.diagram(graph)
    assert not unexplained(drawn)
    assert_titles_are_clear(drawn)


@manifest()
def test_the_corpus(corpus, entry):
    check(corpus / entry["path"])


@pytest.mark.parametrize("path", ["od_ssd_hands.meta", "tfjs_faceboxes", "tfjs_selfie"])
def test_detectors_and_segmenters(corpus, path):
    check(corpus / "more" / path)
