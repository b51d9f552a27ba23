"""Vocabulary files, as people save them."""

import pytest

from tfnb import TfnbError
from tfnb.core.dtypes import DType
from tfnb.ops.support import vocabulary


def column(content, index, dtype):
    return vocabulary.column(vocabulary.lines(content, -1), index, DType(dtype), "\t", 0).tolist()


def test_columns_of_text_and_of_numbers():
    content = b"a b\t 7 \r\nc\t+3"
    assert column(content, 0, "string") == [b"a b", b"c"]
    assert column(content, 1, "int64") == column(content, 1, "float32") == [7, 3]


@pytest.mark.parametrize(
    ("line", "dtype", "reason"),
    [
        (b"b,2", "int64", "has no column 1; columns are separated by"),
        (b"b\t1,5", "float32", "'1,5' is not a number of float32"),
        (b"b\t1_0", "int64", "'1_0' is not a number of int64"),
        (b"b\t2147483648", "int32", "is not a number of int32"),
    ],
)
def test_a_line_that_tensorflow_refuses_is_named(line, dtype, reason):
    with pytest.raises(TfnbError, match=f"line 2 of the file.*{reason}"):
        column(b"a\t1\n" + line, 1, dtype)
