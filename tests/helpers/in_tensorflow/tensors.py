"""Writes a Const of every dtype in each encoding, and the values that TensorFlow reads in them."""

import json
import sys

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import types_pb2

graph, expected = tf.compat.v1.GraphDef(), {}


def add(name, tensor):
    graph.node.add(name=name, op="Const").attr["value"].tensor.CopyFrom(tensor)
    # The C++ reader, which is what runs a graph.
    dtype = tf.as_dtype(tensor.dtype)
    value = np.array(
        tf.io.parse_tensor(tensor.SerializeToString(), dtype).numpy(),
        object if dtype == tf.string else None,
    )
    items = value.ravel().tolist()
    items = [item[0] if isinstance(item, tuple) else item for item in items]
    expected[name] = [dtype.name, list(value.shape), [repr(item) for item in items]]


for number in types_pb2.DataType.values():
    if not 0 < number < 100 or number in (types_pb2.DT_RESOURCE, types_pb2.DT_VARIANT):
        continue
    dtype = tf.as_dtype(number)
    values = [1, 0, 1] if dtype.is_unsigned or "uint" in dtype.name else [1, 0, -1]
    if dtype == tf.string:
        values = [b"a\0", b"", b"\xff"]
    elif dtype.is_complex:
        values = [1 + 2j, 0, -3j]
    elif dtype.is_quantized:
        values = [(value,) for value in values]
    array = np.array(values, dtype.as_numpy_dtype)
    add(f"{dtype.name}/whole", tf.make_tensor_proto(array, dtype))
    add(f"{dtype.name}/scalar", tf.make_tensor_proto(array[2:], dtype, shape=[]))
    add(f"{dtype.name}/splat", tf.make_tensor_proto(array[2:], dtype, shape=[2, 2]))
    add(f"{dtype.name}/short", tf.make_tensor_proto(array[1:], dtype, shape=[5]))

with open(sys.argv[1], "wb") as file:
    file.write(graph.SerializeToString())
print(json.dumps(expected))
