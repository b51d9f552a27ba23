import numpy as np

from tests.helpers.op_cases import Case, sample

ACTIVATIONS = [
    "Relu",
    "Relu6",
    "LeakyRelu",
    "Elu",
    "Selu",
    "Softplus",
    "Softsign",
    "Sigmoid",
    "Tanh",
]


def cases(random):
    for op in [*ACTIVATIONS, "Softmax", "LogSoftmax", "L2Loss"]:
        for dtype in ("float32", "float64", "float16", "bfloat16"):
            yield Case(op, sample(random, (2, 3, 5), dtype, -8, 8))
        for shape in ((0, 3), (3, 0), (4,)):
            yield Case(op, sample(random, shape, low=-200, high=200))
    for op in ACTIVATIONS:
        yield Case(op, -1.5)
        yield Case(op, np.float32([0, -30, 6, np.inf, -np.inf, np.nan]))
        yield Case(f"{op}Grad", sample(random, (4, 5)), sample(random, (4, 5), low=-8, high=8))
        yield Case(f"{op}Grad", [1.0, 2.0], [0.0, 6.0])
    for op in ("Relu", "Relu6"):
        yield Case(op, sample(random, (9,), "int8", -9, 9))
    for op in ("Sigmoid", "Tanh"):
        yield Case(op, sample(random, (3,), "complex64"))
        yield Case(f"{op}Grad", *sample(random, (2, 3), "complex64"))
    for alpha in (0.0, -0.5, 3.0):
        yield Case("LeakyRelu", sample(random, (9,)), alpha=alpha)
    for op in ("Softmax", "LogSoftmax"):
        yield Case(op, np.float32([[0, -np.inf, 1], [-np.inf] * 3]))
        yield Case(op, 1.0, fails=True)
    for logits, labels in (((3, 4), (3, 4)), ((3, 4), (1, 4)), ((3, 4), (4,)), ((0, 4), (0, 4))):
        both = sample(random, logits), sample(random, labels, low=0, high=1)
        yield Case("SoftmaxCrossEntropyWithLogits", *both)
    op = "SparseSoftmaxCrossEntropyWithLogits"
    for rows, dtype in ((3, "float32"), (5, "float16"), (0, "float64")):
        yield Case(op, sample(random, (rows, 4), dtype), sample(random, (rows,), "int64", 0, 4))
    for labels in ([0, 4], [0, -1], [0]):
        yield Case(op, sample(random, (2, 4)), labels, fails=True)
