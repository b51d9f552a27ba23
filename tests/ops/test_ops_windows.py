"""What TensorFlow's CPU kernels cannot judge of convolutions, pools, images and fused cells."""

import tracemalloc

import numpy as np
import pytest

import tfnb
from tests.helpers import judging
from tests.helpers.op_cases import Case, cases_of, sample
from tests.helpers.op_cases.convolution import windows
from tests.helpers.op_cases.normalization import batch_norm
from tfnb.core.shape import Shape
from tfnb.ops.bound import bind
from tfnb.ops.families import convolution
from tfnb.ops.support import convolving
from tfnb.ops.tensor_info import TensorInfo

PLAIN = {"strides": [1] * 4, "padding": "SAME"}


@pytest.fixture
def random():
    return np.random.RandomState(0)


def result(case, port=0):
    return tfnb.run(case.graph(), outputs=[f"op:{port}"])[f"op:{port}"]


def close(ours, expected):
    assert ours.shape == expected.shape
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-5 * abs(expected).max(initial=0))


def channels_first(case):
    """Returns the same case in the other layout."""
    rank = len(case.attrs["strides"]) if "strides" in case.attrs else 4
    order, inputs, attrs = [0, rank - 1, *range(1, rank - 1)], list(case.inputs), dict(case.attrs)
    for at, value in enumerate(inputs):
        if "Conv" in case.op and at == 1:
            continue
        inputs[at] = value[order] if value.ndim == 1 else value.transpose(order)
    for name in attrs.keys() & {"strides", "dilations", "ksize", "explicit_paddings"}:
        attrs[name] = np.reshape(attrs[name], (rank, -1))[order].ravel().tolist()
    name = "CHANNELS_FIRST" if case.op == "Conv" else "NCHW" if rank == 4 else "NCDHW"
    return Case(case.op, *inputs, data_format=name, **attrs), order


@pytest.mark.parametrize("family", ["convolution", "transposed_convolution", "pooling"])
def test_channels_first_is_the_transpose(family):
    for case in cases_of(family).values():
        if (
            case.fails
            or "data_format" not in case.graph().op_signature(case.op).attrs
            or case.attrs.get("batch_dims", 1) != 1
            or case.inputs[0].shape == (2,)
            or case.inputs[0].dtype.itemsize < 4
        ):
            continue
        moved, order = channels_first(case)
        expected = result(case) if "Filter" in case.op else result(case).transpose(order)
        close(result(moved), expected)
        assert tfnb.shapes(moved.graph())["op:0"].shape.dims == expected.shape


def test_max_pool_of_vectorized_channels(random):
    x, attrs = sample(random, (1, 2, 4, 6, 4)), {"ksize": [1, 1, 2, 3], "strides": [1, 1, 2, 3]}
    case = Case("MaxPool", x, padding="VALID", data_format="NCHW_VECT_C", **attrs)
    close(result(case), x.reshape(1, 2, 2, 2, 2, 3, 4).max((3, 5)))


def test_dilated_depthwise_is_grouped(random):
    for space, sizes, attrs in windows(random, 12):
        x, filters = sample(random, (2, *space, 3)), sample(random, (*sizes, 3, 2))
        apart = [Case("Conv2D", x[..., [c]], filters[:, :, [c]], **attrs) for c in range(3)]
        expected = np.concatenate(list(map(result, apart)), -1)
        close(result(Case("DepthwiseConv2dNative", x, filters, **attrs)), expected)
        close(result(Case("Conv", x, filters.reshape(*sizes, 1, 6), groups=3, **attrs)), expected)


def test_dilated_volume_is_a_filter_with_holes(random):
    x, filters = sample(random, (1, 5, 6, 7, 2)), sample(random, (2, 2, 3, 2, 3))
    holed, attrs = np.zeros((3, 4, 3, 2, 3), np.float32), PLAIN | {"strides": [1, 1, 2, 2, 1]}
    holed[::2, ::3] = filters
    dilated = Case("Conv3D", x, filters, dilations=[1, 2, 3, 1, 1], **attrs)
    close(result(dilated), result(Case("Conv3D", x, holed, **attrs)))


@pytest.mark.parametrize(
    ("op", "depth", "version"),
    [("Conv2D", 4, ""), ("Conv2D", 2, "V2"), ("Conv2D", 1, ""), ("DepthwiseConv2dNative", 4, "")],
)
def test_dilated_and_grouped_gradients_are_adjoint(random, op, depth, version):
    for space, sizes, attrs in windows(random, 6):
        x, filters = (sample(random, s, "float64") for s in ((2, *space, 4), (*sizes, depth, 4)))
        y = result(Case(op, x, filters, **attrs))
        gradient = sample(random, y.shape, "float64")
        like = [array if version else np.int32(array.shape) for array in (x, filters)]
        of_x = result(Case(f"{op}BackpropInput{version}", like[0], filters, gradient, **attrs))
        of_filters = result(Case(f"{op}BackpropFilter{version}", x, like[1], gradient, **attrs))
        sums = np.vdot(of_x, x), np.vdot(of_filters, filters)
        np.testing.assert_allclose(sums, np.vdot(y, gradient))


@pytest.mark.parametrize("rows", [1, 4, 20, 70])
def test_blocks_do_not_change_a_convolution(random, monkeypatch, rows):
    case = Case("Conv2D", sample(random, (3, 5, 7, 4)), sample(random, (3, 2, 2, 6)), **PLAIN)
    expected = result(case)
    monkeypatch.setattr(convolving, "_cut", convolving._cut.__wrapped__)
    monkeypatch.setattr(convolving, "_BLOCK", 1)
    monkeypatch.setattr(convolving, "_FEWEST_ROWS", rows)
    close(result(case), expected)


def test_patches_are_never_all_in_memory(random):
    x, filters = sample(random, (1, 256, 256, 16)), sample(random, (7, 7, 16, 2))
    tracemalloc.start()
    convolution.convolution(x, filters, op="Conv2D", **PLAIN)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * x.nbytes


def test_a_vast_window_costs_no_more_than_the_image(random):
    x = sample(random, (1, 3, 4, 2))
    pooled = result(Case("MaxPool", x, ksize=[1, 2**31 - 1, 2**31 - 1, 1], **PLAIN))
    close(pooled, np.broadcast_to(x.max((1, 2)), x.shape))


def test_fused_padding_takes_a_batch(random):
    x, filters = sample(random, (2, 4, 4, 2)), sample(random, (3, 3, 2, 2))
    paddings = np.int32([[0, 0], [1, 2], [2, 0], [0, 0]])
    fused = Case("FusedPadConv2D", x, paddings, filters, mode="REFLECT", **PLAIN)
    close(result(fused), result(Case("Conv2D", np.pad(x, paddings, "reflect"), filters, **PLAIN)))


def test_outputs_that_tensorflow_fills(random, tf2, tmp_path):
    """It leaves the others uninitialised."""
    image = (2, 3, 4, 5)
    norms = [
        *(batch_norm(random, f"FusedBatchNorm{v}", image, is_training=False) for v in ("", "V2")),
        *(
            batch_norm(
                random, "FusedBatchNormV3", shape, dtype, is_training=False, data_format=name
            )
            for shape, name in (
                *((image, "NHWC"), (image, "NCHW"), ((0, 2, 2, 3), "NHWC")),
                *(((1, 40, 40, 32), "NHWC"), ((*image, 2), "NDHWC"), ((*image, 2), "NCDHW")),
            )
            for dtype in ("float32", "float16")
        ),
        batch_norm(random, "FusedBatchNormV3", (0, 2, 2, 3)),
    ]
    cut_short = Case("BlockLSTM", np.int64(2), *cases_of("recurrent")["BlockLSTM-0"].inputs[1:])
    cases = {f"case-{at}": case for at, case in enumerate([*norms, cut_short])}
    for name, (values, shapes) in judging.ask(tf2, cases, tmp_path).items():
        case = cases[name]
        for port in (1, 6) if case is cut_short else (0, 1, 2):
            judging.assert_close(result(case, port), judging.tensor(values[port]))
        for graph, theirs in zip(judging.vaguer(name, case.graph()), shapes, strict=True):
            assert judging.is_as_precise(tfnb.shapes(graph)["op:0"].shape.dims, theirs[0])


def test_shapes_of_ops_that_cannot_run(random, tf2, tmp_path):
    def ones(*shapes):
        return [np.ones(shape, np.float32) for shape in shapes]

    text, picture = np.array(b"", object), np.zeros((4, 5, 3), np.uint8)
    x, y, logits, boxes = ones((2, 4, 6, 3), (2, 2, 3, 3), (7, 2, 5), (2, 4))
    pair, halving = np.int32([1, 1]), [1, 2, 2, 1]
    pool = {"ksize": halving, "strides": halving, "padding": "VALID"}
    lstm, sequence, gru = (
        cases_of("recurrent")[f"{op}-0"].inputs
        for op in ("LSTMBlockCell", "BlockLSTM", "GRUBlockCell")
    )
    listed = [
        *(
            Case(f"Decode{kind}", text, channels=n)
            for kind in ("Jpeg", "Png", "Bmp", "Image", "WebP")
            for n in (0, 3)
        ),
        Case("DecodeImage", text, channels=3, expand_animations=False),
        Case("DecodeAndCropJpeg", text, np.int32([0, 0, 4, 5]), channels=1),
        *(Case(op, text) for op in ("DecodeGif", "ExtractJpegShape")),
        *(Case(op, picture) for op in ("EncodeJpeg", "EncodePng")),
        Case("EncodePng", picture[None]),
        Case("CTCGreedyDecoder", logits, pair),
        Case("CTCBeamSearchDecoder", logits, pair, beam_width=4, top_paths=2),
        Case("CTCLoss", logits, np.int64([[0, 0], [1, 0]]), pair, pair),
        Case("MaxPoolGradGrad", x, y, x, **pool),
        Case("MaxPoolGradGradV2", x, y, x, *np.int32([halving] * 2), padding="VALID"),
        Case("MaxPoolGradGradWithArgmax", x, x, np.int64(y), **pool),
        Case("FractionalMaxPool", x, pooling_ratio=[1.0, 1.4, 1.7, 1.0]),
        Case("Dilation2DBackpropFilter", x, x[0, :1], x, rates=[1] * 4, **PLAIN),
        Case("CropAndResizeGradImage", y, boxes, pair, np.int32(x.shape), T="float32"),
        Case("CropAndResizeGradBoxes", y, x, boxes, pair),
        Case("ImageProjectiveTransformV2", x, *ones((1, 8)), pair, interpolation="NEAREST"),
        Case("LSTMBlockCellGrad", *lstm, *ones((2, 4)) * 8, use_peephole=True),
        Case("BlockLSTMGrad", *sequence, *ones((3, 2, 4)) * 9, use_peephole=True),
        Case("GRUBlockCellGrad", *gru, *ones((2, 4)) * 4),
    ]
    cases = {f"{case.op}-{at}": case for at, case in enumerate(listed)}
    for name, (values, shapes) in judging.ask(tf2, cases, tmp_path).items():
        for graph, theirs in zip(judging.vaguer(name, cases[name].graph()), shapes, strict=True):
            for port, dims in enumerate(theirs):
                ours = tfnb.shapes(graph)[f"op:{port}"].shape
                if not isinstance(values, str):
                    real = judging.tensor(values[port]).shape
                    assert ours.admits(real), (name, port, ours)
                    dims = dims if Shape.of(dims).admits(real) else real
                assert judging.is_as_precise(ours.dims, dims), (name, port, ours, dims)


def facts_and_cost(case, **changed):
    """`changed` replaces the `TensorInfo`s of inputs, such as `input0`."""
    graph = case.graph()
    bound = bind(graph, graph["op"])
    inputs = [
        changed.get(f"input{at}", TensorInfo.of(np.asarray(x))) for at, x in enumerate(case.inputs)
    ]
    outputs = bound.shapes(inputs)
    return Shape(outputs[0].dims), bound.cost(inputs, outputs)


def test_costs(random):
    x, filters, y = (sample(random, s) for s in ((2, 5, 6, 4), (3, 3, 2, 8), (2, 5, 6, 8)))
    for case in (
        Case("Conv2D", x, filters, **PLAIN),
        Case("Conv2DBackpropInput", np.int32(x.shape), filters, y, **PLAIN),
        Case("Conv2DBackpropFilter", x, np.int32(filters.shape), y, **PLAIN),
        Case("FusedPadConv2D", x, np.zeros((4, 2), np.int32), filters, mode="REFLECT", **PLAIN),
    ):
        assert facts_and_cost(case)[1] == y.size * 3 * 3 * 2
    depthwise = Case("DepthwiseConv2dNative", x, filters.reshape(3, 3, 4, 4), **PLAIN)
    assert facts_and_cost(depthwise)[1] == 2 * y.size * 3 * 3
    assert facts_and_cost(depthwise, input0=TensorInfo((None, 5, 6, 4)))[1] is None
    cells = cases_of("recurrent")
    costs = [
        facts_and_cost(cells[f"{op}-0"])[1] for op in ("LSTMBlockCell", "BlockLSTM", "GRUBlockCell")
    ]
    assert costs == [2 * 7 * 16, 3 * 2 * 7 * 16, 2 * 7 * 12]


def test_partly_known_sizes(random):
    x, filters = sample(random, (2, 3, 3, 4)), sample(random, (3, 3, 5, 4))
    transposed = Case("Conv2DBackpropInput", np.int32([2, 3, 3, 5]), filters, x, **PLAIN)
    assert facts_and_cost(transposed, input0=TensorInfo.of_ints([None, 3, None, 5]))[0].dims == (
        2,
        3,
        None,
        5,
    )
    resize = Case("ResizeBilinear", x, np.int32([7, 8]))
    assert facts_and_cost(resize, input1=TensorInfo.of_ints([None, 8]))[0].dims == (2, None, 8, 4)
