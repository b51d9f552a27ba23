"""Writes nested loops and branches with gradients to FOLDER, in both kinds of control flow."""

import sys

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
tf.logging.set_verbosity(tf.logging.ERROR)


def loss():
    x = tf.placeholder(tf.float32, [4, 3])
    w = tf.get_variable("w", [3, 3], use_resource=tf.control_flow_v2_enabled())

    def inner(j, z):
        return j + 1, tf.cond(j > 0, lambda: tf.tanh(tf.matmul(z, w)), lambda: z + 1)

    def outer(i, y):
        return i + 1, tf.while_loop(lambda j, _: j < i, inner, [0, y])[1] * x

    def looped():
        return tf.while_loop(lambda i, _: i < 3, outer, (0, x), maximum_iterations=5)[1]

    y = tf.cond(tf.reduce_sum(x) > 0, looped, lambda: x)
    y = tf.switch_case(tf.size(x), [lambda: y * 2, lambda: tf.matmul(y, w)])
    y = tf.scan(lambda total, row: total * row, tf.map_fn(tf.sin, y))
    return tf.reduce_sum(tf.foldl(lambda total, row: total + tf.gather(w, 0) * row, y))


for name, choose in (("v1", tf.disable_control_flow_v2), ("v2", tf.enable_control_flow_v2)):
    choose()
    with tf.Graph().as_default() as graph:
        tf.train.GradientDescentOptimizer(0.1).minimize(loss())
    tf.io.write_graph(graph, sys.argv[1], name + ".pb", as_text=False)
