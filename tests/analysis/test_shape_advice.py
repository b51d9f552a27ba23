import numpy as np
import pytest

import tfnb
from tfnb.analysis.shape_advice import suggest_shape

SAME = "strides=[1, 1, 1, 1], padding='SAME'"


def reading(expression, dtype="float32", shape=None, weights=(1,)):
    stated = "" if shape is None else f", shape={shape}"
    return tfnb.parse(f"""
        x = Placeholder(dtype={dtype}{stated})
        w = Const(value={np.ones(weights).tolist()}, dtype=float32)
        y = {expression}""")


@pytest.mark.parametrize(
    ("expression", "given", "expected"),
    [
        (f"Conv2D(x, w, {SAME})", {"weights": (3, 3, 1, 6)}, [1, 224, 224, 1]),
        (f"Conv2D(Neg(x), w, {SAME})", {"weights": (3, 3, 5, 2)}, [1, 224, 224, 5]),
        (f"Conv2D(x, w, {SAME}, data_format='NCHW')", {"weights": (1, 1, 3, 2)}, [1, 3, 224, 224]),
        (f"Conv2D(ExpandDims(x, 0), w, {SAME})", {"weights": (1, 1, 3, 2)}, [224, 224, 3]),
        ("MatMul(x, w)", {"weights": (13, 2)}, [1, 13]),
        ("Reshape(x, [-1, 28, 28])", {"shape": [None, None]}, [1, 784]),
        ("Reshape(x, [1, 100])", {"shape": [None, None, None, 1]}, [1, 10, 10, 1]),
        ("DecodeJpeg(x)", {"dtype": "string"}, []),
        ("StringSplit(x, ' ')", {"dtype": "string"}, [1]),
        ("Neg(x)", {"dtype": "int32", "shape": [None, None]}, [1, 8]),
        ("Neg(x)", {"shape": [None, 5, 3]}, [1, 5, 3]),
        ("Neg(x)", {"shape": [None, None, 3]}, [224, 224, 3]),
        ("Neg(x)", {"shape": [4, None, 2]}, [4, 8, 2]),
        ("Concat(0, [Reshape(x, [6]), Reshape(x, [7])])", {"shape": [None]}, None),
    ],
)
def test_the_suggestion_fits_the_readers(expression, given, expected):
    assert suggest_shape(reading(expression, **given), "x") == expected


@pytest.mark.parametrize(
    "call",
    [tfnb.profile, tfnb.hexagon_readiness, lambda graph: tfnb.tfcompile_config(graph, "x", "y")],
)
def test_messages_give_the_suggestion_or_none(call):
    with pytest.raises(tfnb.TfnbError, match=r"as in `input_shapes={'x': \[1, 224, 224, 1\]}`"):
        call(reading(f"Conv2D(x, w, {SAME})", weights=(3, 3, 1, 6)))
    with pytest.raises(tfnb.TfnbError, match="with `input_shapes=`"):
        call(reading("Concat(0, [Reshape(x, [6]), Reshape(x, [7])])", shape=[None, None]))
