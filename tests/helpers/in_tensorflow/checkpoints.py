"""Writes and reads checkpoints.

write FOLDER: saves checkpoints of every kind. read PATH...: pickles what TensorFlow reads.
write_rare PREFIX: saves the dtypes that only V2 holds. read_rare PREFIX: prints their values.
"""

import os
import pickle
import sys

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
DTYPES = [
    "bool",
    "complex128",
    "complex64",
    "float16",
    "float32",
    "float64",
    "int16",
    "int32",
    "int64",
    "int8",
    "uint8",
]


def write(folder):
    random = np.random.RandomState(0)
    for version in (1, 2):
        for sharded in (False, True):
            with tf.Graph().as_default():
                for index, dtype in enumerate(DTYPES):
                    with tf.device(f"/cpu:{index % 2}"):
                        tf.Variable((random.rand(2, 3) * 100).astype(dtype), name=dtype)
                tf.Variable([b"", b"a\0b", b"\xff" * 300], name="words")
                tf.Variable(2.5, name="scalar")
                tf.Variable(np.zeros((0, 3), "float32"), name="empty")
                # More than one block, and enough names for more than one run of shared prefixes.
                tf.Variable(random.rand(300, 300), name="large")
                for index in range(20):
                    tf.Variable([index], name=f"layer/{index}")
                split = tf.fixed_size_partitioner(3)
                tf.get_variable("split", [200, 2], partitioner=split)
                saver = tf.train.Saver(write_version=version, sharded=sharded)
                with tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
                    session.run(tf.global_variables_initializer())
                    prefix = os.path.join(folder, f"v{version}_{sharded}", "model.ckpt")
                    os.makedirs(os.path.dirname(prefix))
                    saver.save(session, prefix)
                    values = {v.op.name: session.run(v) for v in tf.global_variables()}
                with open(prefix + ".pickle", "wb") as file:
                    pickle.dump(values, file)


def read(*paths):
    found = []
    for path in paths:
        # The restore op takes more dtypes from V1 than the reader does.
        dtypes = tf.train.NewCheckpointReader(path).get_variable_to_dtype_map()
        values = tf.raw_ops.RestoreV2(
            prefix=path,
            tensor_names=list(dtypes),
            shape_and_slices=[""] * len(dtypes),
            dtypes=list(dtypes.values()),
        )
        with tf.Session() as session:
            found.append(session.run({name: values[at] for at, name in enumerate(dtypes)}))
    sys.stdout.buffer.write(pickle.dumps(found))


RARE = [tf.bfloat16, tf.qint16, tf.quint8, tf.uint16, tf.variant]


def write_rare(prefix):
    values = [tf.bitcast(tf.constant([1, 2, 3, 4], tf.int16), dtype) for dtype in RARE[:-1]]
    values.append(tf.raw_ops.TensorListFromTensor(tensor=[1.5, 2.5], element_shape=-1))
    names = [dtype.name for dtype in RARE]
    save = tf.raw_ops.SaveV2(
        prefix=prefix, tensor_names=names, shape_and_slices=[""] * len(RARE), tensors=values
    )
    tf.Session().run(save)


def read_rare(prefix):
    names = [dtype.name for dtype in RARE]
    *numbers, items = tf.raw_ops.RestoreV2(
        prefix=prefix, tensor_names=names, shape_and_slices=[""] * len(RARE), dtypes=RARE
    )
    stacked = tf.raw_ops.TensorListStack(
        input_handle=items, element_shape=-1, element_dtype=tf.float32
    )
    values = tf.Session().run([*(tf.bitcast(value, tf.int16) for value in numbers), stacked])
    print([value.tolist() for value in values])


globals()[sys.argv[1]](*sys.argv[2:])
