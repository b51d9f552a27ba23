import numpy as np

from tests.helpers.op_cases import Case, sample


def cases(random):
    def arrays(*shapes, dtype="float32"):
        return [sample(random, shape, dtype, -1, 1) for shape in shapes]

    def lstm(*steps, batch=2, units=4, dtype="float32"):
        state, peephole = (batch, units), (units,)
        shapes = state, state, (3 + units, 4 * units), peephole, peephole, peephole, (4 * units,)
        return arrays((*steps, batch, 3), *shapes, dtype=dtype)

    for attrs in ({}, {"use_peephole": True}, {"cell_clip": 0.3, "use_peephole": True}):
        yield Case("LSTMBlockCell", *lstm(), **attrs)
        yield Case("BlockLSTM", np.int64(3), *lstm(3), **attrs)
        yield Case("BlockLSTMV2", np.int64(3), *lstm(3), **attrs)
    yield Case("LSTMBlockCell", *lstm(batch=1, units=1), forget_bias=0.5, cell_clip=-1.0)
    yield Case("LSTMBlockCell", *lstm(dtype="float16"))
    yield Case("BlockLSTM", np.int64(5), *lstm(5, batch=1), forget_bias=-0.5)
    x, *others = lstm()
    yield Case("LSTMBlockCell", x[:, 1:], *others, fails=True)
    yield Case("LSTMBlockCell", x[1:], *others, fails=True)
    yield Case("BlockLSTM", np.int64(1), x, *others, fails=True)

    for batch, units in ((2, 4), (1, 1)):
        weights = (3 + units, 2 * units), (3 + units, units), (2 * units,), (units,)
        inputs = arrays((batch, 3), (batch, units), *weights)
        yield Case("GRUBlockCell", *inputs)
    yield Case("GRUBlockCell", *inputs[:5], inputs[4], fails=True)
