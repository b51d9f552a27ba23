"""Trains the example `digits`, and writes it with its eight-bit form and its test images.

It needs scikit-learn, which ships the data: "Optical Recognition of Handwritten Digits", by
E. Alpaydin and C. Kaynak (1998), UCI Machine Learning Repository, CC BY 4.0.
"""

from typing import Any

import numpy as np
from sklearn.datasets import load_digits

import tfnb
from tfnb.core.builder import Builder
from tfnb.core.dtypes import Array
from tfnb.examples import FOLDER
from tfnb.io.arrays import save_arrays

# Each convolution's channels, before and after, and its stride.
LAYERS = ((1, 16, 1), (16, 32, 2), (32, 32, 1))
HELD_OUT, BATCH, STEPS = 360, 64, 2500


def window(stride: int) -> dict[str, Any]:
    return {"strides": [1, stride, stride, 1], "padding": "SAME"}


def training_graph() -> tfnb.Graph:
    """Takes `image`, `labels` and each weight, and gives `gradient/NAME` for each."""
    build = Builder()

    def fed(name: str) -> Any:
        return build.add("Placeholder", dtype="float32", name=name)

    values, kernels = [fed("image")], []
    for at, (_, _, stride) in enumerate(LAYERS):
        kernels.append(fed(f"kernel_{at}"))
        sums = build.add("Conv2D", values[-1], kernels[-1], name=f"sums_{at}", **window(stride))
        values.append(build.add("Relu", build.add("BiasAdd", sums, fed(f"bias_{at}"))))
    pooled, dense = build.add("Mean", values[-1], [1, 2]), fed("dense")
    logits = build.add("BiasAdd", build.add("MatMul", pooled, dense), fed("offset"))
    error = build.add("SoftmaxCrossEntropyWithLogits", logits, fed("labels")).outputs[1]
    build.add("BiasAddGrad", error, name="gradient/offset")
    build.add("MatMul", pooled, error, transpose_a=True, name="gradient/dense")
    back = build.add("Reshape", build.add("MatMul", error, dense, transpose_b=True), [-1, 1, 1, 32])
    back = build.add("Mul", back, np.full((4, 4, 1), 1 / 16, "float32"))
    for at, (_, _, stride) in reversed(list(enumerate(LAYERS))):
        back, attrs = build.add("ReluGrad", back, values[at + 1]), window(stride)
        build.add("BiasAddGrad", back, name=f"gradient/bias_{at}")
        sizes = [build.add("Shape", tensor) for tensor in (kernels[at], values[at])]
        name = f"gradient/kernel_{at}"
        build.add("Conv2DBackpropFilter", values[at], sizes[0], back, name=name, **attrs)
        back = build.add("Conv2DBackpropInput", sizes[1], kernels[at], back, **attrs)
    return build.graph()


def trained(graph: tfnb.Graph, images: Array, labels: Array) -> dict[str, Array]:
    """Adam, with a rate that falls to zero."""
    random = np.random.RandomState(0)
    weights = {"dense": random.normal(0, 0.25, (32, 10)), "offset": np.zeros(10)}
    for at, (before, after, _) in enumerate(LAYERS):
        weights[f"kernel_{at}"] = random.normal(0, (2 / 9 / before) ** 0.5, (3, 3, before, after))
        weights[f"bias_{at}"] = np.zeros(after)
    moments = {name: np.zeros((2, *value.shape)) for name, value in weights.items()}
    for step in range(1, STEPS + 1):
        batch = random.choice(len(images), BATCH)
        feeds = {"image": images[batch], "labels": np.eye(10)[labels[batch]], **weights}
        gradients = tfnb.run(graph, feeds, [f"gradient/{name}" for name in weights])
        for (name, (mean, square)), gradient in zip(
            moments.items(), gradients.values(), strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            move = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
            weights[name] -= 0.01 * (1 - step / STEPS) * move
    return weights


def classifier(weights: dict[str, Array], sums: list[Array]) -> tfnb.Graph:
    """Each bias is written as the batch norm that does the same, as most real models have one."""
    build = Builder()

    def weight(name: str, values: Array) -> Any:
        constant = build.constant(values.astype(np.float32), name=name)
        return build.add("Identity", constant, name=f"{name}/read")

    x = build.add("Placeholder", dtype="float32", shape=[None, 8, 8, 1], name="image")
    for at, (_, _, stride) in enumerate(LAYERS):
        scope, mean, variance = f"conv_{at + 1}", sums[at].mean((0, 1, 2)), sums[at].var((0, 1, 2))
        kernel = weight(f"{scope}/kernel", weights[f"kernel_{at}"])
        x = build.add("Conv2D", x, kernel, name=f"{scope}/Conv2D", **window(stride))
        vectors = {"gamma": np.sqrt(variance + 1e-3), "beta": mean + weights[f"bias_{at}"]}
        vectors |= {"mean": mean, "variance": variance}
        reads = [weight(f"{scope}/{name}", values) for name, values in vectors.items()]
        x = build.add(
            "FusedBatchNormV3", x, *reads, epsilon=1e-3, is_training=False, name=f"{scope}/norm"
        )
        x = build.add("Relu", x, name=f"{scope}/Relu")
    x = build.add("Mean", x, [1, 2], name="pool")
    x = build.add("MatMul", x, weight("dense/kernel", weights["dense"]), name="dense/MatMul")
    x = build.add("BiasAdd", x, weight("dense/bias", weights["offset"]), name="dense/BiasAdd")
    build.add("Softmax", x, name="probabilities")
    return build.graph()


def main() -> None:
    data = load_digits()
    order = np.random.RandomState(0).permutation(len(data.target))
    pixels, labels = data.images[order, :, :, None], data.target[order]
    held = {
        "images": pixels[:HELD_OUT].astype("uint8"),
        "labels": labels[:HELD_OUT].astype("uint8"),
    }
    save_arrays(held, FOLDER / "digits.npz")
    images, training = pixels[HELD_OUT:] / 16, training_graph()
    weights = trained(training, images, labels[HELD_OUT:])
    sums = tfnb.run(training, {"image": images, **weights}, [f"sums_{at}" for at in range(3)])
    model = classifier(weights, list(sums.values()))
    tfnb.save(model, FOLDER / "digits.pb")
    shapes, samples = {"image": [1, 8, 8, 1]}, {"image": images[:200]}
    prepared = tfnb.prepare_for_hexagon(model, input_shapes=shapes, samples=samples)
    tfnb.save(prepared.graph, FOLDER / "digits_eight_bit.pb")


if __name__ == "__main__":
    main()
