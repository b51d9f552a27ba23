import re
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest

import tfnb
from tests.views.test_diagram import tangle

STEPS = np.linspace(0, 1, 200)[:, None]


def groups(svg, prefix):
    found = ElementTree.fromstring(svg).iterfind(".//{*}g[@class]")
    return [group for group in found if group.get("class").startswith(prefix)]


def points(group):
    path = group.find(".//{*}path").get("d")
    return np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path), float)


def along(edge):
    """Returns points all along an edge's Bézier curves."""
    c, t = points(edge), STEPS
    weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]
    curves = (c[at : at + 4] for at in range(0, len(c) - 3, 3))
    return np.concatenate([sum(map(np.multiply, weights, curve)) for curve in curves])


def corners(text):
    x, y, size = (float(text.get(key)) for key in ("x", "y", "font-size"))
    width = len(text.text) * size * (0.55 if text.get("font-weight") else 0.48)
    return np.array([x, y - 0.8 * size]), np.array([x + width, y + 0.2 * size])


def assert_titles_are_clear(drawn):
    frames = {g.get("class").split()[-1]: points(g) for g in groups(drawn.svg, "cluster")}
    titles = {g.get("class").split()[-1]: g for g in groups(drawn.svg, "edge title")}
    assert titles.keys() == frames.keys()
    edges = np.concatenate([np.zeros((0, 2)), *map(along, groups(drawn.svg, "edge n"))])
    for key, title in titles.items():
        for text in title.iterfind(".//{*}text"):
            low, high = corners(text)
            assert (frames[key].min(0) < low).all() and (high < frames[key].max(0)).all()
            assert not ((low < edges) & (edges < high)).all(1).any(), text.text


@pytest.mark.parametrize("direction", ["TB", "BT", "LR", "RL"])
def test_edges_keep_clear_of_titles_in_every_direction(corpus, direction):
    for model in ("keras_digits", corpus / "more" / "deeplab_mnv2.pb"):
        assert_titles_are_clear(tfnb.diagram(model, direction=direction))


@pytest.mark.parametrize("seed", [17, 18, 21])
def test_no_title_is_lost_where_graphviz_cannot_route_an_edge(seed):
    drawn = tfnb.diagram(tangle(seed, 5 + seed * 3), depth=4)
    titles = [g for g in groups(drawn.svg, "edge title") if g.find(".//{*}text") is not None]
    assert len(titles) == len(drawn._picture.frames())
