import numpy as np

from tests.helpers.op_cases import Case, sample

ALIGNS = ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT")


def cases(random):
    for shape, dtype in (
        *(((4, 4), "float32"), ((2, 3, 5), "int32"), ((2, 1, 5, 3), "bool")),
        *(((0, 3, 3), "float16"), ((3, 3), "complex64")),
    ):
        x = sample(random, shape, dtype)
        for counts in ((-1, 0), (0, -1), (1, 2), np.int64([0, 0]), (-1, -1), (3, 3)):
            yield Case("MatrixBandPart", x, *counts)
        yield Case("MatrixDiag", x[..., 0])
        yield Case("MatrixDiagPart", x)
        yield Case("MatrixSetDiag", x, sample(random, (*shape[:-2], min(shape[-2:])), dtype))
    x = sample(random, (3, 4))
    yield Case("MatrixBandPart", x, 4, 0, fails=True)
    yield Case("MatrixBandPart", x[0], 0, 0, fails=True)
    yield Case("MatrixDiag", x[:, :0])
    yield Case("MatrixDiagPart", x[:, :0])
    yield Case("MatrixDiag", 1.0, fails=True)
    yield Case("MatrixDiagPart", x[0], fails=True)
    yield Case("MatrixSetDiag", x, x[0], fails=True)

    for shape, dtype in (((3,), "float32"), ((2, 3), "int64"), ((0,), "float32")):
        yield Case("Diag", sample(random, shape, dtype))
        yield Case("DiagPart", sample(random, shape * 2, dtype))
    yield Case("Diag", 1.0, fails=True)
    yield Case("DiagPart", x, fails=True)
    yield Case("DiagPart", x[0], fails=True)

    for turn, k in enumerate((0, 2, -1, [1], [1, 1], [-1, 1], [-2, 2], [0, 2], [-2, -1], [1, 2])):
        low, high = np.ravel(k)[[0, -1]]
        guess = "it takes an unknown k for a single diagonal" if low == high else ""
        for shape in ((3, 5), (2, 4, 3)):
            *batch, rows, columns = shape
            longest = min(rows + min(high, 0), columns - max(low, 0))
            packed = sample(random, (*batch, *[high - low + 1] * int(low != high), longest))
            matrices = sample(random, shape)
            sides = ((rows, columns), (-1, -1), (rows, -1), (-1, columns))[random.randint(4)]
            aligns = ALIGNS if k == [-2, 2] else [ALIGNS[turn % 4]]
            for version, attrs in (("V2", {}), *(("V3", {"align": align}) for align in aligns)):
                yield Case(f"MatrixDiag{version}", packed, k, *sides, 9.0, **attrs)
                yield Case(f"MatrixDiagPart{version}", matrices, k, 9.0, **attrs)
                yield Case(f"MatrixSetDiag{version}", matrices, packed, k, unsound=guess, **attrs)
    for k in (4, -3, [1, 0], [0, 1, 2]):
        yield Case("MatrixDiagPartV3", x, k, 0.0, fails=True)
    for k, rows, columns in ((0, 3, -1), (0, 5, 5), ([0, 1], -1, -1)):
        yield Case("MatrixDiagV3", x, k, rows, columns, 0.0, fails=True)
    yield Case("MatrixSetDiagV3", x, x[0, :3], 2, fails=True)
