from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.convolution import windows


def cases(random):
    dtypes = ("float32", "uint8", "float64", "int32", "float16")
    for at, (space, sizes, attrs) in enumerate(windows(random, 15, explicit=False)):
        attrs["rates"], dtype = attrs.pop("dilations"), dtypes[at % 5]
        x = sample(random, (2 * (at != 7), *space, 3), dtype)
        yield Case("ExtractImagePatches", x, ksizes=[1, *sizes, 1], **attrs)
        yield Case("Dilation2D", x, sample(random, (*sizes, 3), dtype), **attrs)
    yield Case("Dilation2D", x, sample(random, (*sizes, 2), dtype), fails=True, **attrs)
    yield Case("ExtractImagePatches", x, ksizes=[1, 1, 1, 2], fails=True, **attrs)
    for space, sizes, attrs in windows(random, 4, 3, explicit=False, dilated=False):
        x = sample(random, (2, *space, 2))
        yield Case("ExtractVolumePatches", x, ksizes=[1, *sizes, 1], **attrs)
    attrs = {"ksizes": [1, 1, 2, 1, 1], "strides": [1, 3, 4, 5, 1], "padding": "SAME"}
    yield Case("ExtractVolumePatches", sample(random, (1, 6, 8, 5, 2)), **attrs)
    attrs = {"ksizes": [1, 1, 2, 1], "strides": [1, 3, 4, 1], "rates": [1] * 4, "padding": "SAME"}
    yield Case("ExtractImagePatches", sample(random, (1, 6, 8, 2)), **attrs)
