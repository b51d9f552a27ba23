"""Writes SavedModels with state into FOLDER, and what ten calls of each give.

Each has the signature `train`, which takes the feeds in `NAME.pickle` and gives `loss`, and the
signature `peek`, which gives its first variable as `value`. The checkpoint `NAME_after` holds its
variables after the last call.
"""

import inspect
import pickle
import sys

import keras
import numpy as np
import tensorflow as tf
from keras import layers

RANDOM = np.random.RandomState(0)
STEPS = 10
keras.utils.set_random_seed(0)
tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def floats(*shape):
    return np.float32(RANDOM.randn(STEPS, *shape))


def integers(below, *shape):
    return np.int32(RANDOM.randint(0, below, (STEPS, *shape)))


def values_of(*owners):
    return [v.value for owner in owners for v in owner.variables]


def cnn():
    return keras.Sequential(
        [
            keras.Input((12, 12, 2)),
            # A bias here would have no gradient but rounding errors, which Adam would amplify.
            layers.Conv2D(4, 3, padding="same", use_bias=False),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
            layers.MaxPooling2D(),
            layers.Conv2D(6, 3, activation="elu"),
            layers.AveragePooling2D(3, 2, "same"),
            layers.Flatten(),
            layers.Dropout(0.25),
            layers.Dense(3),
        ]
    )


def training(model, apply):
    def step(x, labels):
        with tf.GradientTape() as tape:
            logits = model(x, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        apply(tape.gradient(loss, model.trainable_variables))
        return loss

    return step


def with_keras_adam(model, x):
    optimizer = keras.optimizers.Adam(0.01)
    optimizer.build(model.trainable_variables)
    feeds = {"x": x, "labels": integers(3, 8)}
    return training(model, optimizer.apply), feeds, values_of(model, optimizer)


def with_fused_adam():
    model, count = cnn(), tf.Variable(0.0)
    weights = [v.value for v in model.trainable_variables]
    slots = [[tf.Variable(tf.zeros_like(w)) for _ in "mv"] for w in weights]

    def apply(gradients):
        t = count.assign_add(1)
        rates = {"lr": 0.01, "beta1": 0.9, "beta2": 0.999, "epsilon": 1e-7}
        rates |= {"beta1_power": 0.9**t, "beta2_power": 0.999**t}
        for w, (m, v), grad in zip(weights, slots, gradients, strict=True):
            tf.raw_ops.ResourceApplyAdam(var=w.handle, m=m.handle, v=v.handle, grad=grad, **rates)

    feeds = {"x": floats(8, 12, 12, 2), "labels": integers(3, 8)}
    return training(model, apply), feeds, [values_of(model), slots, count]


def recurrent():
    steps = layers.Embedding(7, 3), layers.LSTM(4, return_sequences=True), layers.GRU(3)
    return with_keras_adam(keras.Sequential([keras.Input((5,), dtype="int32"), *steps]), WORDS)


def lists():
    """A list with two readers, and a branch in a loop, need the zeros and sums of variants."""
    w = tf.Variable(floats(3)[0])

    def step(x):
        with tf.GradientTape() as tape:
            items, y = tf.TensorArray(tf.float32, 4).unstack(x * w), w * 1
            for at in tf.range(4):
                y = tf.tanh(y * items.read(at)) if x[at, 0] > 0 else y + items.read(3 - at)
                items = items.write(at, y)
            loss = tf.reduce_sum(y * items.read(1)) + tf.reduce_sum(tf.sin(items.stack()))
        w.assign_sub(0.05 * tape.gradient(loss, w))
        return loss

    return step, {"x": floats(4, 3)}, [w]


def stateful_lstm():
    model = keras.Sequential([keras.Input((5, 3), 2), layers.LSTM(4, stateful=True)])
    states = [state.value for state in model.layers[0].states]
    return lambda x: model(x), {"x": floats(2, 5, 3)}, [values_of(model), states]


def counting():
    """A table that is filled as it goes belongs to the state too."""
    seen, calls = tf.lookup.experimental.MutableHashTable(tf.int32, tf.float32, 0), tf.Variable(0.0)

    def step(words):
        seen.insert(words, seen.lookup(words) + calls.assign_add(1))
        return seen.lookup(tf.range(7))

    return step, {"words": integers(7, 1)}, [seen, calls]


SCALARS = {
    **dict.fromkeys(("lr", "alpha", "epsilon", "l1"), 0.1),
    **dict.fromkeys(("beta", "beta1", "beta1_power", "momentum", "logbase"), 0.8),
    **dict.fromkeys(("beta2", "beta2_power", "rho", "sign_decay"), 0.9),
    "l2": 0.2,
    "l2_shrinkage": 0.05,
    "lr_power": -0.4,
    "global_step": 3,
}
FLAGS = {"use_nesterov": True, "update_slots": False, "multiply_linear_by_lr": True}


def optimizer_ops():
    """Every optimizer op on resources, with and without its flag. Indices repeat."""
    calls = []
    for name in dir(tf.raw_ops):
        if name.startswith(("ResourceApply", "ResourceSparseApply")):
            function = getattr(tf.raw_ops, name)
            taken = inspect.signature(function).parameters
            for flags in ({}, *({key: FLAGS[key]} for key in taken if key in FLAGS)):
                given = {key: SCALARS[key] for key in taken if key in SCALARS} | flags
                rest = [k for k, p in taken.items() if p.default is p.empty and k not in given]
                # A mean square must be above the square of the mean.
                starts = {"var": (-1, 1), "mg": (0, 0.5)}
                variables = {
                    key: tf.Variable(np.float32(RANDOM.uniform(*starts.get(key, (1, 2)), (4, 3))))
                    for key in rest
                    if key not in ("grad", "delta", "indices")
                }
                calls.append((function, given, variables, rest[len(variables) :]))

    def step(grad, indices):
        fed = {"grad": grad, "delta": grad, "indices": indices}
        for function, given, variables, rest in calls:
            handles = {key: variable.handle for key, variable in variables.items()}
            function(**given, **handles, **{key: fed[key] for key in rest})
        return tf.stack([variables["var"] for _, _, variables, _ in calls])

    feeds = {"grad": floats(4, 3), "indices": integers(4, 4)}
    return step, feeds, [list(variables.values()) for _, _, variables, _ in calls]


def write(path, step, values, variables):
    module = tf.Module()
    module.state = variables
    specs = {name: tf.TensorSpec(v.shape[1:], v.dtype, name) for name, v in values.items()}
    step = tf.function(step).get_concrete_function(**specs)
    module.train = tf.function(lambda *inputs: {"loss": step(*inputs)}, list(specs.values()))
    first = next(v for v in tf.nest.flatten(variables) if isinstance(v, tf.Variable))
    module.peek = tf.function(lambda: {"value": first + 0}, [])
    tf.saved_model.save(module, path, {"train": module.train, "peek": module.peek})
    feeds = [{name: v[at] for name, v in values.items()} for at in range(STEPS)]
    losses = [module.train(*feed.values())["loss"].numpy() for feed in feeds]
    tf.train.Checkpoint(module).write(path + "_after")
    with open(path + ".pickle", "wb") as file:
        pickle.dump((feeds, losses, first.numpy()), file, protocol=4)


WORDS = integers(7, 8, 5)
MODELS = {
    "keras_adam": lambda: with_keras_adam(cnn(), floats(8, 12, 12, 2)),
    "fused_adam": with_fused_adam,
    "recurrent": recurrent,
    "lists": lists,
    "stateful_lstm": stateful_lstm,
    "counting": counting,
    "optimizer_ops": optimizer_ops,
}
for name, build in MODELS.items():
    write(f"{sys.argv[1]}/{name}", *build())
