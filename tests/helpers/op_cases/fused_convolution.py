import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.convolution import windows


def cases(random):
    def fused(steps, count, x=(1, 4, 5, 3), sizes=(2, 2), **attrs):
        extra = [sample(random, (4,), low=0.5) for _ in range(count)]
        attrs = {"strides": [1] * 4, "padding": "SAME", "num_args": count} | attrs
        x, filters = sample(random, x), sample(random, (*sizes, 3, 4), low=-1, high=1)
        return Case("_FusedConv2D", x, filters, extra, [], fused_ops=steps, **attrs)

    for first, count in (("BiasAdd", 1), ("FusedBatchNorm", 4)):
        for then in ([], ["Relu"], ["Relu6"], ["Elu"], ["LeakyRelu"]):
            yield fused([first, *then], count, epsilon=0.1, leakyrelu_alpha=0.3)
    for space, sizes, attrs in windows(random, 6):
        yield fused(["BiasAdd"], 1, (2, *space, 3), sizes, **attrs)
    yield fused(["BiasAdd"], 2, fails=True)
    yield fused(["BiasAdd", "Cos"], 1, fails=True)
    yield fused([], 1, fails=True)

    for at, (space, sizes, attrs) in enumerate(windows(random, 8, explicit=False, dilated=False)):
        # TensorFlow's kernel is right only for the first image of a batch.
        x, filters = sample(random, (1, *space, 3)), sample(random, (*sizes, 3, 2))
        attrs["mode"] = ("REFLECT", "SYMMETRIC")[at % 2]
        paddings = np.int32([[0, 0], *(random.randint(0, n, 2) for n in space), [0, 0]])
        yield Case("FusedPadConv2D", x, paddings, filters, **attrs)
        inputs = x, np.int32(space) + np.int32([3, 2]), paddings, filters
        yield Case("FusedResizeAndPadConv2D", *inputs, resize_align_corners=at > 3, **attrs)
    for paddings in ([[1, 0], [0, 0], [0, 0], [0, 0]], [[0, 0], [-1, 0], [0, 0], [0, 0]]):
        yield Case("FusedPadConv2D", x, np.int32(paddings), filters, fails=True, **attrs)
