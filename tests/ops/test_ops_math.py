"""What cases cannot say of arithmetic, matrix products and random ops."""

import math
import subprocess
import sys

import numpy as np
import pytest

import tfnb
from tests.helpers.op_cases import Case
from tfnb.core.builder import Builder
from tfnb.ops.bound import bind
from tfnb.ops.partial_evaluation import with_values
from tfnb.ops.state import State
from tfnb.ops.support import special
from tfnb.ops.tensor_info import TensorInfo
from tfnb.runtime.runner import Runner


def bound(op, *inputs, **attrs):
    graph = Case(op, *inputs, **attrs).graph()
    return bind(graph, graph["op"])


@pytest.mark.parametrize(("dtype", "end", "error"), [("float32", 9, 1e-5), ("float64", 26, 1e-12)])
def test_erf_and_erfc_keep_their_digits_in_the_tails(dtype, end, error):
    x = np.concatenate([np.linspace(-end, end, 70001), np.geomspace(1e-30, 1, 99)]).astype(dtype)
    np.testing.assert_allclose(special.erf(x), list(map(math.erf, x)), rtol=error / 20)
    np.testing.assert_allclose(special.erfc(x), list(map(math.erfc, x)), rtol=error)


def test_defining_the_ops_loads_none_of_their_libraries():
    code = "import sys; from tfnb.ops import registry; registry.built_in(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "tfnb.ops.support.special" in loaded
    assert not {"scipy", "re2", "siphash24"} & set(loaded)


def test_a_bad_pattern_is_explained_and_re2_logs_nothing(capfd):
    graph = Case("StaticRegexFullMatch", np.array(b"a", object), pattern="(a").graph()
    with pytest.raises(tfnb.TfnbError, match=r"cannot read the pattern '\(a': .*missing \)"):
        tfnb.run(graph, outputs="op")
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "count"),
    [
        ("MatMul", [(5, 2), (5, 3)], {"transpose_a": True}, 30),
        ("MatMul", [(None, 5), (5, 3)], {}, None),
        ("MatMul", [(2, None), (5, 3)], {}, 30),
        ("BatchMatMulV2", [(7, 1, 2, 5), (4, 3, 5)], {"adj_y": True}, 840),
        ("Einsum", [(7, 2, 5), (5, 3)], {"equation": "...ij,jk->...ik"}, 210),
        ("Einsum", [(2, 5, 9), (5, 3)], {"equation": "ijx,jk->ik"}, 30),
        ("Einsum", [(2, 5)], {"equation": "ij->i"}, 0),
    ],
)
def test_multiply_adds(op, shapes, attrs, count):
    inputs = [np.float32(0)] * len(shapes)
    node = bound(op, *([inputs] if op == "Einsum" else inputs), **attrs)
    infos = list(map(TensorInfo, shapes))
    assert node.cost(infos, node.shapes(infos)) == count


@pytest.mark.parametrize(
    ("op", "inputs", "expected"),
    [
        ("Mul", [[None, 3], 2], (None, 6)),
        ("FloorDiv", [[8, 9], [None, 2]], (None, 4)),
        ("Maximum", [[None, 3], [5, 1]], (None, 3)),
        ("Equal", [[None, 3], 3], (None, 1)),
        ("SelectV2", [[1, 0, None, 1], [4, None, 5, None], 7], (4, 7, None, None)),
        ("Select", [[1, None], [[1, 2], [3, 4]], [[None] * 2] * 2], (1, 2, None, None)),
    ],
)
def test_partly_known_values_carry_through(op, inputs, expected):
    node = bound(op, *([True, 0, 0] if len(inputs) == 3 else [0, 0]))
    infos = list(map(TensorInfo.of_ints, inputs))
    assert with_values(node, infos, node.shapes(infos))[0].ints() == expected


def test_ops_that_tensorflow_runs_only_through_xla():
    graph = Case("SegmentSumV2", [1.0, 2.0, 4.0], [0, 0, 2], 4).graph()
    assert tfnb.run(graph, outputs="op")["op"].tolist() == [3, 0, 4, 0]


def test_a_segment_id_cannot_ask_for_a_huge_output():
    ids = np.full(600, 2**50)
    with pytest.raises(tfnb.TfnbError, match=f"shape {2**50 + 1} is over the limit"):
        tfnb.run(Case("SegmentSum", np.ones(600), ids).graph(), outputs="op")


# TensorFlow 2.22's second result in one session, with the seeds 3 and 4.
SECOND_DRAWS = [
    ("RandomUniform", [np.int32([3])], {"dtype": "float32"}, [0.906751, 0.292654, 0.220411]),
    ("TruncatedNormal", [np.int32([3])], {"dtype": "float32"}, [0.42667, -0.117167, 1.585664]),
    ("RandomUniformInt", [np.int32([3]), np.int32(0), np.int32(99)], {}, [5, 79, 94]),
    ("Multinomial", [np.zeros((1, 50)), np.int32(3)], {}, [[28, 38, 34]]),
    ("RandomShuffle", [np.arange(6)], {}, [3, 0, 1, 5, 4, 2]),
    ("RandomGamma", [np.int32([3]), np.float32(2)], {}, [1.851309, 0.404841, 2.018141]),
    ("RandomPoissonV2", [np.int32([3]), np.float32(50)], {}, [56, 47, 42]),
]


@pytest.mark.parametrize(("op", "inputs", "attrs", "expected"), SECOND_DRAWS)
def test_a_seeded_op_advances_as_in_tensorflow(op, inputs, attrs, expected):
    node, state = bound(op, *inputs, seed=3, seed2=4, **attrs), State("op", Runner(tfnb.Graph()))
    node.run(inputs, state)
    np.testing.assert_allclose(node.run(inputs, state)[0], expected, atol=1e-5)


@pytest.mark.parametrize(("rate", "dtype"), [(1e10, "int32"), (np.nan, "int64"), (1e5, "float16")])
def test_a_rate_at_which_tensorflow_would_never_return_is_refused(rate, dtype):
    with pytest.raises(tfnb.TfnbError, match=f"a rate does not fit in {dtype}"):
        tfnb.run(Case("RandomPoissonV2", [2], rate, dtype=dtype).graph(), outputs="op")


def test_an_op_without_a_seed_follows_the_runs():
    graph = Case("RandomUniform", [4], dtype="float32").graph()
    first, again, other = (tfnb.run(graph, outputs="op", seed=s)["op"].tolist() for s in (1, 1, 2))
    assert first == again != other


def test_inference_does_not_fold_a_random_op():
    build = Builder()
    drawn = build.add("RandomUniformInt", [2], 1, 9, seed=1)
    build.add("RandomUniform", drawn, dtype="float32", name="out")
    assert tfnb.shapes(build.graph())["out:0"].shape.dims == (None, None)
