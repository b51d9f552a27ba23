"""Writes one graph of the benchmark, with seeded random weights: `make_graph.py NAME FILE`.

This runs in TensorFlow 2. The image networks take their architecture from Keras, and are written
with the ops and names that TensorFlow 1 froze them to, since that is how such files are found.
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

Tensor = tf.Tensor
_random = np.random.default_rng(0)
_ACTIVATIONS = {"relu": tf.nn.relu, "linear": lambda x: x, "softmax": lambda x: x}


def _frozen_variable(name: str, value: np.ndarray) -> Tensor:
    return tf.identity(tf.constant(value.astype("float32"), name=name), name="ReadVariableOp")


def _kernel(shape: tuple[int, ...], fan_in: int | None = None, name: str = "kernel") -> Tensor:
    """Returns weights that keep the signal's scale, so that it reaches the output."""
    deviation = np.sqrt(2 / (fan_in or np.prod(shape[:-1])))
    return _frozen_variable(name, deviation * _random.standard_normal(shape, "float32"))


def _near(centre: float, size: int, name: str) -> Tensor:
    return _frozen_variable(name, centre + _random.uniform(-0.1, 0.1, size))


def _batch_norm(layer: keras.Layer, x: Tensor) -> Tensor:
    size = x.shape[-1]
    scale = _near(1, size, "gamma") if layer.scale else tf.constant(1.0, shape=[size])
    return tf.raw_ops.FusedBatchNormV3(
        x=x,
        scale=scale,
        offset=_near(0, size, "beta"),
        mean=_near(0, size, "moving_mean"),
        variance=_near(1, size, "moving_variance"),
        epsilon=layer.epsilon,
        is_training=False,
    ).y


def _bias_and_activation(layer: keras.Layer, x: Tensor) -> Tensor:
    if layer.use_bias:
        x = tf.nn.bias_add(x, _near(0, x.shape[-1], "bias"))
    return _ACTIVATIONS[layer.activation.__name__](x)


def _layer(layer: keras.Layer, *inputs: Tensor) -> Tensor:
    """Writes a Keras layer's ops. A final softmax is left to the caller, which names it."""
    x = inputs[0]
    match type(layer).__name__:
        case "Conv2D":
            kernel = _kernel(layer.kernel.shape)
            x = tf.nn.conv2d(x, kernel, layer.strides, layer.padding.upper())
            return _bias_and_activation(layer, x)
        case "DepthwiseConv2D":
            kernel = _kernel(layer.kernel.shape, np.prod(layer.kernel_size), "depthwise_kernel")
            strides = [1, *layer.strides, 1]
            x = tf.nn.depthwise_conv2d_native(x, kernel, strides, layer.padding.upper())
            return _bias_and_activation(layer, x)
        case "Dense":
            return _bias_and_activation(layer, tf.matmul(x, _kernel(layer.kernel.shape)))
        case "BatchNormalization":
            return _batch_norm(layer, x)
        case "Activation":
            return _ACTIVATIONS[layer.activation.__name__](x)
        case "ReLU" if layer.max_value == 6:
            return tf.nn.relu6(x)
        case "MaxPooling2D":
            return tf.nn.max_pool(x, layer.pool_size, layer.strides, layer.padding.upper())
        case "AveragePooling2D":
            return tf.nn.avg_pool(x, layer.pool_size, layer.strides, layer.padding.upper())
        case "GlobalAveragePooling2D":
            return tf.reduce_mean(x, [1, 2])
        case "ZeroPadding2D":
            return tf.pad(x, [(0, 0), *layer.padding, (0, 0)])
        case "Flatten":
            return tf.reshape(x, [-1, x.shape[1:].num_elements()])
        case "Concatenate":
            return tf.concat(inputs, layer.axis)
        case "Add":
            return x + inputs[1]
    raise NotImplementedError(layer)


def _layers(model: keras.Model) -> dict[str, Tensor]:
    """Writes a model's layers after a placeholder named Mul, and returns each one's output."""
    first, *rest = model.layers
    outputs = {first.name: tf.placeholder(tf.float32, [1, *model.input_shape[1:]], "Mul")}
    makers = {id(layer.output): layer.name for layer in model.layers}
    for layer in rest:
        inputs = [outputs[makers[id(x)]] for x in tf.nest.flatten(layer.input)]
        with tf.name_scope(layer.name):
            outputs[layer.name] = _layer(layer, *inputs)
    return outputs


def classifier(model: keras.Model) -> tf.GraphDef:
    with tf.Graph().as_default() as graph:
        *_, logits = _layers(model).values()
        tf.nn.softmax(logits, name="softmax")
    return graph.as_graph_def()


def _convolution(x: Tensor, size: int, filters: int, stride: int, name: str) -> Tensor:
    with tf.name_scope(name):
        x = tf.nn.conv2d(x, _kernel((size, size, x.shape[-1], filters)), stride, "SAME")
        return tf.nn.bias_add(x, _near(0, filters, "bias"))


def ssd(classes: int = 20) -> tf.GraphDef:
    """Returns a detector: half-width MobileNet, heads on four maps, decoding and suppression."""
    backbone = keras.applications.MobileNet((224, 224, 3), 0.5, include_top=False, weights=None)
    aspects = np.sqrt([1, 2, 1 / 2])
    with tf.Graph().as_default() as graph:
        layers = _layers(backbone)
        maps = [layers["conv_pw_11_relu"], layers["conv_pw_13_relu"]]
        for at in range(2):
            narrow = tf.nn.relu6(_convolution(maps[-1], 1, 128, 1, f"extra_{at}/reduce"))
            maps.append(tf.nn.relu6(_convolution(narrow, 3, 256, 2, f"extra_{at}/expand")))
        offsets, logits, anchors = [], [], []
        for at, x in enumerate(maps):
            for found, width, name in ((offsets, 4, "box"), (logits, classes, "class")):
                head = _convolution(x, 1, len(aspects) * width, 1, f"head_{at}/{name}")
                found.append(tf.reshape(head, [-1, width]))
            cells, size = (np.arange(x.shape[1]) + 0.5) / x.shape[1], 0.2 * (at + 1)
            anchors += [(v, u, size / a, size * a) for v in cells for u in cells for a in aspects]
        with tf.name_scope("decode"):
            centres, sizes = np.split(np.array(anchors, "float32"), 2, axis=1)
            shift, growth = tf.split(tf.concat(offsets, 0), 2, axis=1)
            centre, half = shift / 10 * sizes + centres, tf.exp(growth / 5) * sizes / 2
            boxes = tf.clip_by_value(tf.concat([centre - half, centre + half], 1), 0, 1)
            # Random weights score neighbours almost alike, and rounding would then choose the box.
            priors = _random.uniform(-4, 0, (len(anchors), 1)).astype("float32")
            chances = tf.sigmoid(tf.concat(logits, 0) + priors)
            scores = tf.reduce_max(chances, 1)
        kept = tf.image.non_max_suppression(boxes, scores, 100, 0.5, 0.3)
        tf.gather(boxes, kept, name="boxes")
        tf.gather(scores, kept, name="scores")
        tf.gather(tf.argmax(chances, 1), kept, name="classes")
    return graph.as_graph_def()


def gru() -> tf.GraphDef:
    """Returns Keras's GRU of 64 units over 100 steps, whose loop is a functional While."""
    keras.utils.set_random_seed(0)
    layers = keras.Input((100, 16)), keras.layers.GRU(64), keras.layers.Dense(12, "softmax")
    model = keras.Sequential(layers)
    traced = tf.function(model).get_concrete_function(tf.TensorSpec([1, 100, 16], name="x"))
    return convert_variables_to_constants_v2(traced, lower_control_flow=False).graph.as_graph_def()


def lstm(steps: int = 25, features: int = 10, cells: int = 144, width: int = 98) -> tf.GraphDef:
    """Returns a keyword spotter's LSTM, with peepholes and a projection, in a TensorFlow 1 loop."""
    tf.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [1, steps, features], "x")
        frames = tf.TensorArray(tf.float32, steps).unstack(tf.transpose(x, [1, 0, 2]))
        kernel, bias = _kernel((features + width, 4 * cells)), _near(0, 4 * cells, "bias")
        peep_in, peep_forget, peep_out = (_near(0, cells, "peephole") for _ in range(3))
        projection = _kernel((cells, width), name="projection")

        def step(time: Tensor, cell: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            both = tf.concat([frames.read(time), state], 1)
            enter, new, forget, out = tf.split(tf.nn.bias_add(both @ kernel, bias), 4, axis=1)
            kept = tf.sigmoid(forget + 1 + peep_forget * cell) * cell
            cell = kept + tf.sigmoid(enter + peep_in * cell) * tf.tanh(new)
            return time + 1, cell, (tf.sigmoid(out + peep_out * cell) * tf.tanh(cell)) @ projection

        start = 0, tf.zeros([1, cells]), tf.zeros([1, width])
        *_, state = tf.while_loop(lambda time, *_: time < steps, step, start)
        tf.nn.softmax(state @ _kernel((width, 12)) + _near(0, 12, "bias"), name="softmax")
    return graph.as_graph_def()


def training(towers: int, width: int = 16) -> tf.GraphDef:
    """Returns towers of 50 residual layers, with their variables, gradients and Adam's updates."""
    tf.disable_resource_variables()
    with tf.Graph().as_default() as graph:
        outputs = [tf.placeholder(tf.float32, [None, width], "features")] * towers
        for tower, depth in np.ndindex(towers, 50):
            with tf.variable_scope(f"tower_{tower}/block_{depth // 5}/layer_{depth % 5}"):
                with tf.variable_scope("dense"):
                    kernel = tf.get_variable("kernel", [width, width])
                    bias = tf.get_variable("bias", [width], initializer=tf.zeros_initializer())
                    change = tf.nn.relu(tf.nn.bias_add(tf.matmul(outputs[tower], kernel), bias))
                outputs[tower] += change
        loss = tf.add_n([tf.reduce_mean(tf.square(x)) for x in outputs], "loss")
        tf.train.AdamOptimizer().minimize(loss)
    return graph.as_graph_def()


MAKERS = {
    "inception_v3": lambda: classifier(keras.applications.InceptionV3(weights=None)),
    "mobilenet_v2": lambda: classifier(keras.applications.MobileNetV2(weights=None)),
    "vgg16": lambda: classifier(keras.applications.VGG16(weights=None)),
    "ssd": ssd,
    "gru": gru,
    "lstm": lstm,
    "training_50k": lambda: training(18),
}

if __name__ == "__main__":
    name, path = sys.argv[1:]
    Path(path).write_bytes(MAKERS[name]().SerializeToString())
