"""Writes small programs into a folder as checkpoints, each with TensorFlow's results.

Each takes `x`, a batch of rows of three floats, and is built with both kinds of control flow.
"""

import json
import sys

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.ops import list_ops

tf.disable_eager_execution()
tf.logging.set_verbosity(tf.logging.ERROR)
X = np.random.RandomState(0).uniform(-1, 1, (4, 3)).astype("float32")


def weights(name, *shape):
    return tf.get_variable(name, shape, initializer=tf.random_normal_initializer(seed=len(name)))


def branches(x):
    w = weights("w", 3, 2)
    big = tf.cond(tf.reduce_sum(x) < 100, lambda: tf.matmul(x, w), lambda: x[:, :2] * 2)
    small = tf.cond(tf.reduce_sum(x) > 100, lambda: x[:1], lambda: tf.constant([[1.0, 2, 3]]))
    return [big, small, tf.cond(tf.constant(True), lambda: x, lambda: x[:, :1])]


def cases(x):
    arms = [lambda: x + 1, lambda: x * 2, lambda: -x]
    return [tf.switch_case(tf.shape(x)[0] + by, arms) for by in (-3, 5, -9)]


def nested_loops(x):
    w = weights("w", 3, 3)

    def outer(i, y):
        def inner(j, z):
            z = tf.cond(j > 0, lambda: tf.tanh(tf.matmul(z, w)), lambda: z + 1)
            return j + 1, z

        return i + 1, tf.while_loop(lambda j, _: j < i, inner, [0, y])[1]

    return list(tf.while_loop(lambda i, _: i < 4, outer, [0, x]))


def growing(x):
    shapes = [tf.TensorShape([]), tf.TensorShape([None, None])]
    grown = tf.while_loop(
        lambda i, _: i < 3, lambda i, y: (i + 1, tf.concat([y, y], 1)), [0, x], shapes
    )
    never = tf.while_loop(lambda y: tf.reduce_sum(y) > 100, lambda y: y - 1, [x])
    return [grown[1], *tf.nest.flatten(never)]


def loop_in_a_branch(x):
    def looped():
        return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y * y), [0, x])[1]

    return [tf.cond(tf.size(x) > size, looped, lambda: -x) for size in (0, 100)]


def scans(x):
    w = weights("w", 3)
    return [
        tf.map_fn(lambda row: row * w, x),
        tf.scan(lambda total, row: total + row, x, reverse=True),
        tf.foldl(tf.maximum, x),
    ]


def arrays(x):
    grown = tf.TensorArray(tf.float32, 0, dynamic_size=True).write(0, x).write(1, x * 2)
    holed = tf.TensorArray(tf.float32, 3, element_shape=[3]).write(1, x[0])
    split = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, 3])
    spread = tf.TensorArray(tf.float32, 4).scatter([3, 1, 0, 2], x)
    empty = tf.TensorArray(tf.float32, 0, element_shape=[2])
    return [
        grown.size(),
        grown.stack(),
        holed.stack(),
        split.concat(),
        spread.gather([0, 3]),
        empty.stack(),
    ]


def lists(x):
    pushed = list_ops.tensor_list_push_back(list_ops.empty_tensor_list([3], tf.float32), x[1])
    rest, last = list_ops.tensor_list_pop_back(pushed, tf.float32)
    longer = list_ops.tensor_list_resize(list_ops.tensor_list_from_tensor(x, [3]), 6)
    return [
        last,
        list_ops.tensor_list_length(rest),
        list_ops.tensor_list_stack(pushed, tf.float32),
        list_ops.tensor_list_stack(longer, tf.float32),
        list_ops.tensor_list_element_shape(longer, tf.int32),
    ]


def calls(x):
    w = weights("w", 3, 3)

    @tf.function
    def layer(y):
        return tf.matmul(y, w), tf.shape(y)

    @tf.function
    def twice(y):
        y, shape = layer(layer(y)[0])
        return tf.reshape(y, [shape[0], 1, -1])

    return [
        twice(x),
        tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, layer(y)[0]), [0, x])[1],
    ]


def embedding(x):
    table, at = weights("table", 5, 2), tf.argmax(x, 1)
    looked_up = tf.cond(tf.size(x) > 0, lambda: tf.gather(table, at), lambda: x[:, :2])
    return [
        tf.nn.embedding_lookup(table, at),
        looked_up,
        tf.shape(table),
        tf.gather_nd(table, [[1, 1]]),
    ]


def labels(x):
    pairs = tf.lookup.KeyValueTensorInitializer(tf.constant([0, 1], tf.int64), ["cat", "dog"])
    return [tf.lookup.StaticHashTable(pairs, "?").lookup(tf.argmax(x, 1))]


def changes(x):
    """Each result is read after its own update, so the order is certain."""
    variables = [weights(f"v{at}", 4, 3) for at in range(9)]
    updates = [
        tf.assign(variables[0], x),
        tf.assign_add(variables[1], x),
        tf.assign_sub(variables[2], x),
        tf.scatter_update(variables[3], [2, 0], x[:2]),
        tf.scatter_add(variables[4], [1, 1, 3], x[:3]),
        tf.scatter_max(variables[5], [1, 1], x[:2]),
        tf.scatter_nd_add(variables[6], [[0, 1], [0, 1], [3, 2]], x[0]),
        tf.scatter_nd_update(variables[7], [[1]], x[:1]),
        variables[8][1:, ::2].assign(x[:3, :2]),
    ]
    return [tf.identity(update) for update in updates]


PROGRAMS = [branches, cases, nested_loops, growing, loop_in_a_branch, scans, arrays, lists]
PROGRAMS += [calls, embedding, labels, changes]

found = {}
for plan in PROGRAMS:
    for style in ("v1", "v2"):
        (tf.enable_control_flow_v2 if style == "v2" else tf.disable_control_flow_v2)()
        name = f"{plan.__name__}_{style}"
        is_resource = style == "v2" or plan is calls
        with tf.Graph().as_default(), tf.variable_scope("", use_resource=is_resource):
            x = tf.placeholder(tf.float32, [None, 3], name="x")
            outputs = [tf.identity(y, name=f"y{at}") for at, y in enumerate(plan(x))]
            saver = tf.train.Saver(allow_empty=True)
            with tf.Session() as session:
                session.run([tf.global_variables_initializer(), tf.tables_initializer()])
                saver.save(session, f"{sys.argv[1]}/{name}", write_meta_graph=False)
                # Before any run, which would add attributes to the graph.
                saver.export_meta_graph(f"{sys.argv[1]}/{name}.meta", strip_default_attrs=False)
                values = session.run(outputs, {x: X})
        values = {
            f"y{at}": v.astype(bytes) if v.dtype == object else v for at, v in enumerate(values)
        }
        np.savez(f"{sys.argv[1]}/{name}.npz", x=X, **values)
        found[name] = {
            y.op.name: None if y.shape.rank is None else y.shape.as_list() for y in outputs
        }
print(json.dumps(found))
