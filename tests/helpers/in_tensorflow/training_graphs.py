"""Writes TF1 training graphs into FOLDER, and what ten steps of each give.

Each has a meta graph and a checkpoint `NAME`, with the placeholders that `NAME.pickle` has feeds
for, the tensor `loss` and the op `train`.
"""

import pickle
import sys

import numpy as np
import tensorflow.compat.v1 as tf

tf.logging.set_verbosity(tf.logging.ERROR)
RANDOM = np.random.RandomState(0)
STEPS = 10
CONFIG = tf.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
CONFIG.graph_options.rewrite_options.disable_meta_optimizer = True


def fed(name, shape, classes=None):
    """Returns a placeholder for a batch of 8, and notes its value at each step."""
    size = (STEPS, 8, *shape)
    values = RANDOM.randint(0, classes, size) if classes else np.float32(RANDOM.randn(*size))
    tf.add_to_collection("feeds", (name, values))
    return tf.placeholder(values.dtype, (None, *shape), name)


def classified(features):
    logits = tf.layers.dense(tf.layers.flatten(features), 3)
    return tf.losses.sparse_softmax_cross_entropy(fed("labels", (), 3), logits)


def cnn():
    # A bias before a batch norm has no gradient but rounding errors, which Adam would amplify.
    x = tf.layers.conv2d(fed("images", (12, 12, 2)), 4, 3, padding="same", use_bias=False)
    x = tf.nn.relu(tf.layers.batch_normalization(x, momentum=0.9, training=True, fused=True))
    x = tf.layers.conv2d(tf.layers.max_pooling2d(x, 2, 2), 6, 3, activation=tf.nn.elu)
    loss = classified(tf.layers.average_pooling2d(x, 3, 2, "same"))
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        return loss, tf.train.AdamOptimizer(0.01).minimize(loss)


def averaged():
    """Moving averages read each weight after its step, through an Identity that ran before."""
    x = tf.nn.lrn(tf.layers.separable_conv2d(fed("images", (6, 6, 2)), 4, 3, 2, "same"), 1)
    x = tf.image.resize_nearest_neighbor(tf.image.resize_bilinear(x, (5, 4)), (7, 9))
    loss, step = classified(tf.nn.dropout(x, rate=0.25, seed=1)), tf.train.create_global_step()
    rate = tf.train.exponential_decay(0.1, step, 3, 0.5)
    with tf.control_dependencies([tf.train.MomentumOptimizer(rate, 0.5).minimize(loss, step)]):
        return loss, tf.train.ExponentialMovingAverage(0.9, step).apply(tf.trainable_variables())


def recurrent():
    table = tf.get_variable("table", (7, 3))
    words = tf.nn.embedding_lookup(table, fed("words", (5,), 7))
    states, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(4), words, dtype=tf.float32)
    loss = classified(tf.map_fn(lambda row: row * tf.sin(row), states))
    return loss, tf.train.AdamOptimizer(0.01).minimize(loss)


def linear(use_resource):
    """No gradient depends on a weight, so nothing orders the steps and the loss."""
    with tf.variable_scope("", use_resource=use_resource):
        w, table, b = (tf.get_variable(name, (4, 2)) for name in ("w", "table", "b"))
    rows = tf.gather(table, fed("rows", (), 4))
    loss = tf.reduce_sum(tf.matmul(fed("x", (4,)), w)) + tf.reduce_sum(rows) + tf.reduce_sum(b)
    step = tf.train.GradientDescentOptimizer(0.01).minimize(loss, var_list=[w, table])
    # TensorFlow would now and then lose the race, so its own loss is fetched before the step.
    tf.add_to_collection("races", True)
    return loss, tf.group(step, b.assign(b - 0.01 * tf.gradients(loss, b)[0]))


def optimizers():
    """Each optimizer has a model of its own, with a dense and a sparse gradient."""
    x, words, losses, steps = fed("x", (3,)), fed("words", (), 5), [], []
    train, count = tf.train, tf.constant(3, tf.int64)
    for use_resource in (False, True):
        for optimizer in (
            train.GradientDescentOptimizer(0.1),
            train.MomentumOptimizer(0.1, 0.9),
            train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
            train.AdagradOptimizer(0.1),
            train.AdadeltaOptimizer(1.0, epsilon=1e-3),
            train.RMSPropOptimizer(0.1, momentum=0.5),
            train.RMSPropOptimizer(0.1, centered=True),
            train.AdamOptimizer(0.05),
            train.FtrlOptimizer(0.1, l1_regularization_strength=0.01),
            train.ProximalAdagradOptimizer(0.1, l1_regularization_strength=0.01),
            train.AdagradDAOptimizer(0.1, count),
        ):
            with tf.variable_scope(None, "model", use_resource=use_resource):
                weights = [tf.get_variable("w", (3, 2)), tf.get_variable("table", (5, 2))]
            y = tf.tanh(tf.matmul(x, weights[0]) + tf.gather(weights[1], words))
            losses.append(tf.reduce_mean(tf.square(y - x[:, :2])))
            steps.append(optimizer.minimize(losses[-1], var_list=weights))
    return tf.stack(losses), tf.group(steps)


def write(path, build):
    tf.set_random_seed(0)
    loss, step = build()
    loss, train = tf.identity(loss, "loss"), tf.group([step], name="train")
    values, races = dict(tf.get_collection("feeds")), tf.get_collection("races")
    for key in ("feeds", "races"):
        tf.get_default_graph().clear_collection(key)
    feeds, losses = [{name: v[at] for name, v in values.items()} for at in range(STEPS)], []
    with tf.Session(config=CONFIG) as session:
        session.run(tf.global_variables_initializer())
        tf.train.Saver().save(session, path, write_state=False)
        for feed in feeds:
            feed = {name + ":0": value for name, value in feed.items()}
            if races:
                losses.append(session.run(loss, feed))
                session.run(train, feed)
            else:
                losses.append(session.run([loss, train], feed)[0])
        final = session.run({v.op.name: v for v in tf.global_variables()})
    with open(path + ".pickle", "wb") as file:
        pickle.dump((feeds, losses, final), file, protocol=4)


GRAPHS = {
    "cnn": cnn,
    "averaged": averaged,
    "recurrent": recurrent,
    "linear": lambda: linear(False),
    "linear_resources": lambda: linear(True),
    "optimizers": optimizers,
}
for name, build in GRAPHS.items():
    with tf.Graph().as_default():
        write(sys.argv[1] + "/" + name, build)
