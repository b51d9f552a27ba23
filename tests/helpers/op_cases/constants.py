import numpy as np

from tests.helpers.op_cases import Case, sample


def cases(random):
    for op in ("Identity", "StopGradient", "PreventGradient", "Snapshot", "DeepCopy"):
        for shape, dtype in (((2, 3), "float32"), ((0,), "int64"), ((), "bool")):
            yield Case(op, sample(random, shape, dtype))
    yield Case("IdentityN", [sample(random, (2,)), np.int32(3), np.array([b"a"], object)])
    yield Case("PlaceholderWithDefault", sample(random, (2, 3)), shape=[None, 3])
    yield Case("EnsureShape", sample(random, (2, 3)), shape=[None, 3])
    yield Case("EnsureShape", sample(random, (2, 3)), shape=[None, 4], fails=True)
    yield Case("CheckNumerics", sample(random, (2, 3)), message="m")
    yield Case("CheckNumerics", [1.0, np.inf], message="m", fails=True)
