import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.sparse import longs
from tests.helpers.op_cases.strings import texts
from tfnb.core.builder import Builder


class Decoded(Case):
    """Of RaggedTensorFromVariant, on what RaggedTensorToVariant makes of the inputs.

    TensorFlow cannot return a variant, so the two are judged together. With `rows`, those elements
    of the variant tensor are gathered in between.
    """

    def __init__(self, nested, values, batched, ranks, rows=None, Tvalues=None, **options):
        ranks = dict(zip(("input_ragged_rank", "output_ragged_rank"), ranks, strict=True))
        dtype = Tvalues or ("string" if values.dtype == object else values.dtype.name)
        super().__init__(
            "RaggedTensorFromVariant", nested, values, Tvalues=dtype, **ranks, **options
        )
        self.batched, self.rows = batched, rows

    def graph(self):
        build = Builder()
        encoded = build.add("RaggedTensorToVariant", *self.inputs, batched_input=self.batched)
        if self.rows is not None:
            encoded = build.add("GatherV2", encoded, longs(self.rows), 0)
        build.add_node(self.op, [encoded], self.attrs, name="op")
        return build.graph()


def cases(random):
    outer, inner, values = longs([0, 2, 2, 3]), longs([0, 1, 1, 4]), sample(random, (4, 2))
    for bounds in (([2, 5, 8], [3, 5, 12], 1), (0.5, [3.0, -2.0], [1.0, -0.75]), (4, 1, 1)):
        yield Case("RaggedRange", *bounds)
    yield Case("RaggedRange", 0, 4, 0, fails=True)
    for nested in ([inner], [outer, inner]):
        for indices in (longs([2, 0, 2]), longs([[0, 1], [2, 2]]), longs([])):
            rank = len(nested) + indices.ndim - 1
            yield Case("RaggedGather", nested, values, indices, OUTPUT_RAGGED_RANK=rank)
        yield Case("RaggedTensorToSparse", nested, values)
        yield Case("RaggedTensorToSparse", nested, values[:, 0])
    yield Case("RaggedGather", [inner], values, [3], OUTPUT_RAGGED_RANK=1, fails=True)
    yield Case("RaggedTensorToSparse", [longs([0, 3, 1, 4])], values, fails=True)

    def dense(shape, values, default, parts, *kinds):
        return Case(
            "RaggedTensorToTensor", longs(shape), values, default, parts, row_partition_types=kinds
        )

    for shape in (-1, [-1, -1, 2], [2, 2, -1], [5, 4, 2]):
        yield dense(shape, values, np.float32([7, 8]), [inner], "ROW_SPLITS")
    yield dense(-1, values, 0.0, [outer, inner], "ROW_SPLITS", "ROW_SPLITS")
    ids = [longs(4), longs([0, 0, 2])]
    yield dense(-1, texts(["a", "b", "c"]), texts("?"), ids, "FIRST_DIM_SIZE", "VALUE_ROWIDS")
    yield dense(-1, values[:0], 0.0, [longs([0, 0])], "ROW_SPLITS")

    for nested in ([inner], [outer, inner], [longs([0, 1, 3]), outer, inner]):
        rank = len(nested)
        yield Decoded(nested, values, False, (rank, rank))
        yield Decoded(nested, values, True, (rank - 1, rank))
        yield Decoded(nested, values, True, (rank - 1, rank - 1), rows=1)
        yield Decoded(nested, values, True, (-1, rank + 1), rows=[[1, 0, 1], [0, 0, 1]])
        yield Decoded(nested, values[:, 0], True, (rank - 1, rank), rows=[])
    yield Decoded([inner], texts(list("abcd")), True, (0, 1), rows=[2, 1, 0])
    yield Decoded([], values, False, (0, 0))
    yield Decoded([], values, True, (0, 1))
    yield Decoded([inner], values, True, (-1, 0), rows=[2, 2])
    yield Decoded([inner], values, True, (-1, 0), fails=True)
    yield Decoded([inner], values, True, (1, 2), fails=True)
    yield Decoded([inner], values, True, (0, 2), fails=True)
    yield Decoded([inner], values, True, (0, 1), Tvalues="int32", fails=True)
    yield Decoded([longs([0, 3, 1, 9])], values, True, (0, 1), fails=True)
