"""The percentiles of freeze_requantization_ranges, against those of TensorFlow's own transform."""

import itertools

import numpy as np
import pytest

import tfnb
from tests.helpers import whole_graphs


def logged(counts, folder):
    """Returns a graph with a range for each count, and a log of ±1 to ±count for each."""
    text, lines = "x = Placeholder(dtype=qint32)\nend = Placeholder(dtype=float32)\n", []
    for count in counts:
        name = f"range_{count}"
        text += f"{name} = RequantizationRange(x, end, end)\n"
        text += f"y_{count} = Requantize(x, end, end, {name}[0], {name}[1], out_type=quint8)\n"
        for size in np.random.default_rng(count).permutation(count) + 1:
            lines.append(f";range_{count}__print__;__requant_min_max:[{-size}][{size}]\n")
    (folder / "log.txt").write_text("".join(lines))
    return tfnb.parse(text), [f"y_{count}" for count in counts]


def recipe(folder, below, above):
    percentiles = f"min_percentile={below}, max_percentile={above}"
    return f'freeze_requantization_ranges(min_max_log_file="{folder / "log.txt"}", {percentiles})'


def frozen(graph, count):
    ends = (graph[f"range_{count}/frozen_{end}"] for end in ("min", "max"))
    return tuple(node.attrs["value"].numpy().item() for node in ends)


@pytest.mark.parametrize(
    ("count", "percentile", "expected"),
    [(10, 5, (-9, 10)), (10, 0, (-10, 10)), (10, 25, (-7, 9)), (1, 5, (-1, 1)), (2, 99, (-1, 1))],
)
def test_the_index_is_rounded(count, percentile, expected, tmp_path):
    graph, outputs = logged([count], tmp_path)
    result = tfnb.transform(graph, None, outputs, recipe(tmp_path, percentile, percentile))
    assert frozen(result, count) == expected


def test_against_tensorflow(tf1, tmp_path):
    counts = [*range(1, 41), 50, 90, 100, 110, 150, 250, 360, 1000]
    graph, outputs = logged(counts, tmp_path)
    # With a minimum's percentile of 50 or more, TensorFlow may read past the end of its list.
    belows = [0, 0.1, 0.25, 1, 2.5, 5, 7, 10, 13, 15, 21, 25, 33.3, 35, 45, 49]
    aboves = [*belows[::-1], 50, 53, 65, 85, 95, 99.9]
    recipes = [recipe(tmp_path, *pair) for pair in zip(itertools.cycle(belows), aboves)]
    job = {"graph": tfnb.save(graph, tmp_path / "graph.pb"), "inputs": ["x"], "outputs": outputs}
    results = whole_graphs.originals(tf1, tmp_path, [job | {"transforms": r} for r in recipes])
    for transforms, theirs in zip(recipes, results, strict=True):
        ours = tfnb.transform(graph, None, outputs, transforms)
        assert [frozen(ours, n) for n in counts] == [frozen(theirs, n) for n in counts], transforms
