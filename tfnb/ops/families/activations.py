"""Activations, losses and their gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, broadcast, merge_dim, require
from tfnb.ops.registry import InPlaceKernel, op
from tfnb.ops.support.arithmetic import equal_dims, sigmoid, unchanged_dims, upcast
from tfnb.ops.support.arrays import check_indices, with_rank_at_least
from tfnb.ops.tensor_info import TensorInfo

_SELU_SCALE = 1.0507009873554805
_SELU_FLOOR = 1.7580993408473768


def _elu(x: Array, above: float = 1, below: float = 1) -> Any:
    """Computes ELU, with a factor for each side of zero.

    A sum of the two halves is much faster than choosing between them.
    """
    return above * np.maximum(x, 0) + below * np.expm1(np.minimum(x, 0))


def _clip_from_zero(x: Array, top: Any, out: Array | None = None) -> Any:
    return x.clip(x.dtype.type(0), top, out=out)


ACTIVATIONS: dict[str, Callable[[Array], Any]] = {
    # On images, NumPy compares with a row of zeros faster than with a single one.
    "Relu": lambda x: np.maximum(x, np.zeros(x.shape[2:], x.dtype)),
    "Relu6": lambda x: _clip_from_zero(x, x.dtype.type(6)),
    "Elu": _elu,
    "Selu": lambda x: _elu(x, _SELU_SCALE, _SELU_FLOOR),
    "Softplus": lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Sigmoid": sigmoid,
    "Tanh": np.tanh,
}


def _in_place(*, op: str) -> InPlaceKernel | None:
    if op == "Relu":
        return lambda x: [(np.maximum, np.zeros(x.shape[-1], x.dtype))]
    if op == "Relu6":
        return lambda x: [(_clip_from_zero, np.array(6, x.dtype))]
    return None


@op(
    *ACTIVATIONS,
    shape=unchanged_dims,
    shortcut=lambda x, *, op: ACTIVATIONS[op],
    in_place=_in_place,
    elementwise=True,
)
def activate(x: Array, *, op: str) -> Any:
    return ACTIVATIONS[op](upcast(x))


@op("LeakyRelu", shape=unchanged_dims, elementwise=True)
def leaky_relu(x: Array, *, alpha: float) -> Any:
    x = upcast(x)
    return np.maximum(x, alpha * x) if 0 < alpha <= 1 else np.where(x > 0, x, alpha * x)


# x is the activation's input, y its output, and dy the gradient there.
_GRADIENTS: dict[str, Callable[[Array, Array], Any]] = {
    "ReluGrad": lambda dy, x: dy * (x > 0),
    "Relu6Grad": lambda dy, x: dy * ((x > 0) & (x < 6)),
    "EluGrad": lambda dy, y: np.where(y < 0, dy * (y + 1), dy),
    "SeluGrad": lambda dy, y: dy * np.where(y < 0, y + _SELU_FLOOR, _SELU_SCALE),
    "SoftplusGrad": lambda dy, x: dy * sigmoid(x),
    "SoftsignGrad": lambda dy, x: dy / np.square(1 + np.abs(x)),
    "SigmoidGrad": lambda y, dy: dy * y * (1 - y),
    "TanhGrad": lambda y, dy: dy * (1 - y * y),
}


@op(*_GRADIENTS, shape=equal_dims)
def gradient(a: Array, b: Array, *, op: str) -> Any:
    return _GRADIENTS[op](upcast(a), upcast(b))


@op("LeakyReluGrad", shape=equal_dims)
def leaky_relu_gradient(dy: Array, x: Array, *, alpha: float) -> Array:
    return np.where(upcast(x) > 0, upcast(dy), alpha * upcast(dy))


def _subtract_max(logits: Array) -> Any:
    logits = upcast(logits)
    return logits - logits.max(-1, keepdims=True, initial=-np.inf)


@op("Softmax", shape=lambda logits: with_rank_at_least(logits, 1))
def softmax(logits: Array) -> Any:
    result = _subtract_max(logits)
    np.exp(result, out=result)
    result /= result.sum(-1, keepdims=True)
    return result


@op("LogSoftmax", shape=lambda logits: with_rank_at_least(logits, 1))
def log_softmax(logits: Array) -> Any:
    result = _subtract_max(logits)
    result -= np.log(np.exp(result).sum(-1, keepdims=True))
    return result


def _cross_entropy_dims(logits: TensorInfo, labels: TensorInfo) -> list[Dims]:
    # One of unknown rank may broadcast along either axis.
    both = broadcast(*((None, None) if x.dims is None else x.dims for x in (logits, labels)))
    dims = TensorInfo(both).with_rank(2, "the broadcast of the logits and the labels")
    return [dims[:1], dims]


@op("SoftmaxCrossEntropyWithLogits", shape=_cross_entropy_dims)
def cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    logits, labels = np.broadcast_arrays(logits, upcast(labels))
    logs = log_softmax(logits)
    return -(labels * logs).sum(-1), np.exp(logs) - labels


def _sparse_cross_entropy_dims(logits: TensorInfo, labels: TensorInfo) -> list[Dims]:
    rows, classes = logits.with_rank(2, "the logits")
    require(classes != 0, "there must be at least one class")
    rows = merge_dim(rows, labels.with_rank(1, "the labels")[0], "the counts of rows and labels")
    return [(rows,), (rows, classes)]


@op("SparseSoftmaxCrossEntropyWithLogits", shape=_sparse_cross_entropy_dims)
def sparse_cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    check_indices(labels, logits.shape[1], "label")
    logs, labelled = log_softmax(logits), (np.arange(len(labels)), labels)
    slopes = np.exp(logs)
    slopes[labelled] -= 1
    return -logs[labelled], slopes


@op("L2Loss", shape=lambda x: ())
def l2_loss(x: Array) -> Any:
    return np.square(upcast(x)).sum() / 2
