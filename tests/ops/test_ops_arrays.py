"""What single cases cannot show of the ops that make, cut and rearrange tensors."""

import numpy as np
import pytest

import tfnb
from tests.helpers.op_cases import Case, cases_of
from tfnb.core.builder import Builder
from tfnb.core.shape import Shape
from tfnb.ops.bound import bind
from tfnb.ops.families.creation import zeros_like
from tfnb.ops.partial_evaluation import with_values
from tfnb.ops.state import Handle
from tfnb.ops.tensor_info import TensorInfo


class Sketch:
    """A graph in which `shape` is that of a tensor of ?×6×?×8."""

    def __init__(self):
        self.build = Builder()
        self.shape = self("Shape", self("Placeholder", dtype="float32", shape=[None, 6, None, 8]))

    def __call__(self, op, *inputs, name=None, **attrs):
        return self.build.add_node(op, inputs, attrs, name=name)

    def item(self, at):
        return self("StridedSlice", self.shape, [at], [at + 1], [1], shrink_axis_mask=1)

    def dims(self, op, *inputs, **attrs):
        self(op, *inputs, name="result", **attrs)
        return tfnb.shapes(self.build.graph())["result"].shape.dims


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        (lambda g: g("Pack", [g.item(0), g.item(-1), 3]), (None, 8, 3)),
        (lambda g: g("StridedSlice", g.shape, [0], [0], [-1], begin_mask=1), (8, None, 6)),
        (lambda g: g("ConcatV2", [g("Slice", g.shape, [1], [2]), [5]], 0), (6, None, 5)),
        (lambda g: g("GatherV2", g.shape, [3, 0, 1], 0), (8, None, 6)),
        (lambda g: g("ExpandDims", g("Unpack", g.shape, num=4).outputs[1], 0), (6,)),
        (lambda g: g("Split", 0, g.shape, num_split=2).outputs[1], (None, 8)),
        (lambda g: g("SplitV", g.shape, [1, -1], 0, num_split=2).outputs[1], (6, None, 8)),
        (lambda g: g("Tile", g("Reshape", g.item(1), [1]), [2]), (6, 6)),
        (lambda g: g("DataFormatVecPermute", g.shape), (None, 8, 6, None)),
        (lambda g: g("BroadcastArgs", g.shape, [2, 1, 1, 1]), (2, 6, None, 8)),
        (lambda g: g("DynamicStitch", [g("Range", 0, 4, 1), 2], [g.shape, 1]), (None, 6, 1, 8)),
        (lambda g: g("OnesLike", g.shape), (1, 1, 1, 1)),
    ],
)
def test_partly_known_sizes_reach_their_use(route, expected):
    sketch = Sketch()
    assert sketch.dims("Fill", route(sketch), 0.0) == expected


@pytest.mark.parametrize(
    ("op", "size", "expected"),
    [("Reshape", 4, (6, 4)), ("Reshape", -1, (None, None)), ("Tile", 2, (None, 24))],
)
def test_an_unknown_size_beside_another(op, size, expected):
    sketch = Sketch()
    sizes = sketch("Pack", [sketch.item(0), size])
    assert sketch.dims(op, np.zeros((2, 12), "float32"), sizes) == expected


def blurred(random, tensor):
    """Forgets some of a tensor's elements, or all of them and some of its shape."""
    value, chance = tensor.numpy(), random.rand()
    if chance < 0.7 and tensor.dtype.is_numeric and 0 < value.size <= 64:
        known = np.asarray(random.rand(*value.shape) < (0.6 if chance < 0.4 else 1))
        return TensorInfo(value.shape, tensor.dtype, value, known)
    dims = tuple(dim if random.rand() < 0.7 else None for dim in value.shape)
    return TensorInfo(dims if chance < 0.95 else None, tensor.dtype)


@pytest.mark.parametrize(
    "family",
    [
        *("shapes", "creation", "slicing", "concat_split", "gathering", "scattering"),
        *("sparse", "padding", "reordering", "space_to_batch", "diagonals", "unique_where"),
    ],
)
def test_nothing_false_is_inferred_from_partly_known_inputs(family):
    random = np.random.RandomState(0)
    for case in (case for case in cases_of(family).values() if not case.fails):
        graph = case.graph()
        bound = bind(graph, graph["op"])
        tensors = [graph[name].attrs["value"] for name in graph["op"].inputs]
        values = bound.run([tensor.numpy() for tensor in tensors])
        for _ in range(12):
            inputs = [blurred(random, tensor) for tensor in tensors]
            infos = with_values(bound, inputs, bound.shapes(inputs))
            for info, value in zip(infos, values, strict=True):
                assert Shape(info.dims).admits(value.shape), case
                if info.elements is not None:
                    known = ... if info.known is None else info.known
                    np.testing.assert_array_equal(info.elements[known], value[known], str(case))


def run(op, *inputs, **attrs):
    return tfnb.run(Case(op, *inputs, **attrs).graph(), outputs=["op:0"])["op:0"]


@pytest.mark.parametrize("op", ["SpaceToDepth", "DepthToSpace"])
def test_depth_moves_agree_in_every_format(op):
    """TensorFlow's CPU kernels have only NHWC."""

    def planar(x):
        return x.transpose(0, 3, 1, 2)

    def vectored(x):
        return x.reshape(*x.shape[:3], -1, 4).transpose(0, 3, 1, 2, 4)

    x = np.arange(2 * 4 * 6 * 32, dtype="float32").reshape(2, 4, 6, 32)
    expected = run(op, x, block_size=2)
    for name, layout in (("NCHW", planar), ("NCHW_VECT_C", vectored)):
        found = run(op, layout(x), block_size=2, data_format=name)
        np.testing.assert_array_equal(found, layout(expected))


def test_zeros_like_passes_a_handle_on():
    handle = Handle()
    assert zeros_like(handle) is handle


@pytest.mark.parametrize(
    "case",
    [
        Case("Fill", [2**30, 2**20], 1.0),
        Case("Range", *np.int64([0, 2**50, 1])),
        Case("Tile", [[1]], [2**30, 2**20]),
        Case("OneHot", list(range(99)), 2**30, 1.0, 0.0),
        Case("MatrixDiagV3", [1.0] * 9, 0, 9, 2**30, 0.0),
        Case("SparseFillEmptyRows", np.int64([[0]]), [1], np.int64([2**50]), 0),
    ],
    ids=lambda case: case.op,
)
def test_a_huge_output_has_a_shape_but_is_not_made(case):
    assert tfnb.shapes(case.graph())["op"].shape.dims
    with pytest.raises(tfnb.TfnbError, match="TFNB_MAX_TENSOR_BYTES"):
        tfnb.run(case.graph(), outputs=["op"])


def test_ragged_rows_pass_through_a_list_as_in_map_fn():
    graph = tfnb.parse("""
splits = Const([0, 1, 3], dtype=int64)
rows = TensorListFromTensor(RaggedTensorToVariant([splits], [1, 2, 3], batched_input=True), -1)
both = TensorListStack(
    TensorListSetItem(rows, 0, TensorListGetItem(rows, 1, -1, element_dtype=variant)),
    -1,
    element_dtype=variant,
)
y = RaggedTensorFromVariant(both, input_ragged_rank=0, output_ragged_rank=1, Tvalues=int32)
""")
    splits, values = tfnb.run(graph, outputs=["y:0", "y:1"]).values()
    assert (splits.tolist(), values.tolist()) == ([0, 2, 4], [2, 3, 2, 3])
