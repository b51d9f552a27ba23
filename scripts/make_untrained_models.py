"""Writes the examples `tiny_resnet` and `detector`, whose weights are seeded and untrained."""

import numpy as np

import tfnb
from tfnb.core import edits
from tfnb.core.builder import Builder, BuiltNode
from tfnb.examples import FOLDER


def tiny_resnet() -> tfnb.Graph:
    build = Builder()
    random = np.random.RandomState(0)

    def weight(name: str, values: np.ndarray) -> BuiltNode:
        constant = build.constant(values.astype(np.float32), name=name)
        return build.add("Identity", constant, name=f"{name}/read")

    def conv(x: BuiltNode, scope: str, shape: tuple[int, ...], stride: int = 1) -> BuiltNode:
        kernel = weight(f"{scope}/kernel", random.normal(0, (2 / np.prod(shape[:3])) ** 0.5, shape))
        strides = [1, stride, stride, 1]
        x = build.add("Conv2D", x, kernel, strides=strides, padding="SAME", name=f"{scope}/Conv2D")
        moments = [
            weight(f"{scope}/{name}", random.normal(centre, 0.05, shape[3]))
            for name, centre in (("gamma", 1), ("beta", 0), ("mean", 0), ("variance", 1))
        ]
        return build.add("FusedBatchNorm", x, *moments, is_training=False, name=f"{scope}/norm")

    def relu(x: BuiltNode, scope: str) -> BuiltNode:
        return build.add("Relu", x, name=f"{scope}/Relu")

    x = build.add("Placeholder", dtype="float32", shape=[None, 32, 32, 3], name="image")
    x = relu(conv(x, "stem", (3, 3, 3, 16), stride=2), "stem")
    for index in (1, 2, 3):
        block = f"block_{index}"
        inner = relu(conv(x, f"{block}/conv_a", (3, 3, 16, 16)), f"{block}/conv_a")
        inner = conv(inner, f"{block}/conv_b", (3, 3, 16, 16))
        x = relu(build.add("Add", x, inner, name=f"{block}/add"), block)
    x = build.add("Mean", x, [1, 2], name="pool")
    kernel = weight("dense/kernel", random.normal(0, 0.25, (16, 10)))
    x = build.add("MatMul", x, kernel, name="dense/MatMul")
    x = build.add("BiasAdd", x, weight("dense/bias", np.zeros(10)), name="dense/BiasAdd")
    build.add("Softmax", x, name="probabilities")
    return build.graph()


DETECTOR = """
image = Placeholder(dtype=float32, shape=[1, 32, 32, 3])
a = Conv2D(image, w1, strides=[1, 2, 2, 1], padding="SAME", name="backbone/conv_1/Conv2D")
a1 = Relu(a, name="backbone/conv_1/Relu")
b = Conv2D(a1, w2, strides=[1, 4, 4, 1], padding="SAME", name="backbone/conv_2/Conv2D")
b1 = Relu(b, name="backbone/conv_2/Relu")
c = Conv2D(b1, w3, strides=[1, 1, 1, 1], padding="SAME", name="heads/boxes/Conv2D")
box_encodings = Reshape(c, [16, 4])
d = Conv2D(b1, w4, strides=[1, 1, 1, 1], padding="SAME", name="heads/scores/Conv2D")
logits = Reshape(d, [16])

shift, log_size = Split(1, box_encodings, num_split=2, name="decode/split")
centre = Add(Mul(shift, 0.1, name="decode/shift"), anchors, name="decode/centre")
half = Mul(Exp(log_size, name="decode/size"), 0.2, name="decode/half")
low = Sub(centre, half, name="decode/top_left")
high = Add(centre, half, name="decode/bottom_right")
boxes = ConcatV2([low, high], 1, name="decode/boxes")
scores = Sigmoid(logits, name="select/scores")
kept = NonMaxSuppressionV3(boxes, scores, 5, 0.3, 0.5, name="select/suppress")
detection_boxes = Identity(GatherV2(boxes, kept, 0, name="select/kept_boxes"))
detection_scores = Identity(GatherV2(scores, kept, 0, name="select/kept_scores"))
"""


def detector() -> tfnb.Graph:
    random = np.random.RandomState(0)
    shapes = {"w1": (3, 3, 3, 8), "w2": (5, 5, 8, 16), "w3": (1, 1, 16, 4), "w4": (1, 1, 16, 1)}
    values = {k: random.normal(0, np.prod(s[:3]) ** -0.5, s) for k, s in shapes.items()}
    values["anchors"] = (np.indices((4, 4)).reshape(2, 16).T + 0.5) / 4
    graph = tfnb.parse(DETECTOR, {name: v.astype(np.float32) for name, v in values.items()})
    scopes = {"w1": "backbone/conv_1", "w2": "backbone/conv_2", "w3": "heads/boxes"}
    names = {name: f"{scope}/kernel" for name, scope in (scopes | {"w4": "heads/scores"}).items()}
    return edits.rename_nodes(graph, names | {"anchors": "decode/anchors"})


if __name__ == "__main__":
    tfnb.save(tiny_resnet(), FOLDER / "tiny_resnet.pb")
    tfnb.save(detector(), FOLDER / "detector.pb")
