from tests.helpers.op_cases import Case, sample


def cases(random):
    for count, suffix in enumerate(("", "2D", "3D"), 1):
        for op in (f"FFT{suffix}", f"IFFT{suffix}"):
            for shape, dtype in (
                ((2, 3, 4, 5), "complex64"),
                ((3, 2, 6), "complex128"),
                ((0, 2, 2), "complex64"),
            ):
                yield Case(op, sample(random, shape, dtype))
        for lengths in ([3, 4, 6], [2, 3, 5]):
            wanted = lengths[-count:]
            yield Case(f"RFFT{suffix}", sample(random, (2, 3, 4, 6)), wanted)
            yield Case(f"IRFFT{suffix}", sample(random, (2, 3, 4, 4), "complex64"), wanted)
    yield Case("RFFT", sample(random, (8,), "float64"), [8], Tcomplex="complex128")
    yield Case("IRFFT", sample(random, (5,), "complex128"), [8], Treal="float64")
    yield Case("RFFT", sample(random, (0, 8)), [8])
    yield Case("RFFT", sample(random, (4,)), [8], fails=True)
    yield Case("IRFFT", sample(random, (4,), "complex64"), [8], fails=True)
    yield Case("FFT2D", sample(random, (4,), "complex64"), fails=True)
