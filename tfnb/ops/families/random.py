"""Random numbers.

A node that states a seed draws what TensorFlow draws on a CPU, call after call.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.ops.dims import Dims, merge_shapes, require
from tfnb.ops.registry import op, shape_only
from tfnb.ops.state import State
from tfnb.ops.support import distributions, philox
from tfnb.ops.support.arithmetic import scalar_count
from tfnb.ops.support.op_names import with_v2
from tfnb.ops.support.philox import Stream, Substreams
from tfnb.ops.tensor_info import TensorInfo

_PHILOX, _ANY_ALGORITHM = 1, 3
_STATEFUL = {
    "RandomUniform": philox.uniform,
    "RandomStandardNormal": philox.normal,
    "TruncatedNormal": philox.truncated_normal,
}
_STATELESS = {
    "StatelessRandomUniform": philox.uniform,
    "StatelessRandomNormal": philox.normal,
    "StatelessTruncatedNormal": philox.truncated_normal,
}


def _reserve_stream(state: State, seed: int, seed2: int, blocks: int) -> Stream:
    """Returns the node's stream, and moves it on for the next call."""
    # Copies of a node with no seed share a stream, so that they draw different numbers.
    seeds, key = ((seed, seed2), state.instance) if seed or seed2 else (state.seeds, ())
    stream: Stream = state.memory.get(key) or Stream.from_seeds(*seeds)
    state.memory[key] = stream._replace(counter=stream.counter + blocks)
    return stream


def _stateless_stream(*source: Array) -> Stream:
    """Returns the stream of a stateless op.

    A stateless op takes a seed, or in its second version a key, a counter and an algorithm.
    """
    if len(source) == 1:
        require(source[0].shape == (2,), "the seed must be a vector of two numbers")
        return Stream.from_stateless_seeds(*source[0].tolist())
    key, counter, algorithm = source
    require(algorithm.item() in (_PHILOX, _ANY_ALGORITHM), "the only algorithm on a CPU is Philox")
    require(key.shape == (1,) and counter.size >= 2, "it needs one key and two counters")
    low, high = counter.tolist()[:2]
    return Stream(key.item(), low | high << 64)


def _sample_dims(shape: TensorInfo, *rest: TensorInfo) -> Dims | None:
    shape.with_rank(1, "the shape")
    return shape.ints()


def _size(shape: Array) -> int:
    require((shape >= 0).all(), "a dimension is negative")
    return math.prod(map(int, shape))


@op(*_STATEFUL, shape=_sample_dims)
def draw(shape: Array, *, op: str, dtype: DType, seed: int, seed2: int, state: State) -> Any:
    stream = _reserve_stream(state, seed, seed2, _size(shape) * philox.RESERVED_PER_NUMBER)
    return _STATEFUL[op](stream, _size(shape), dtype).reshape(shape)


@op(*with_v2(*_STATELESS), shape=_sample_dims)
def draw_stateless(shape: Array, *source: Array, op: str, dtype: DType) -> Any:
    return _STATELESS[op.removesuffix("V2")](
        _stateless_stream(*source), _size(shape), dtype
    ).reshape(shape)


def _draw_integers(stream: Stream, shape: Array, low: Array, high: Array) -> Any:
    require(low.ndim == high.ndim == 0, "the bounds must be scalars")
    require(low < high or _size(shape) == 0, f"there is no integer in [{low}, {high})")
    words = stream.integers(_size(shape), low.itemsize)
    span = words.dtype.type(max(int(high) - int(low), 1))
    return ((words % span).astype(low.dtype) + low).reshape(shape)


@op("RandomUniformInt", shape=_sample_dims)
def integers(shape: Array, low: Array, high: Array, *, seed: int, seed2: int, state: State) -> Any:
    return _draw_integers(
        _reserve_stream(state, seed, seed2, _size(shape) * philox.RESERVED_PER_NUMBER),
        shape,
        low,
        high,
    )


@op(*with_v2("StatelessRandomUniformInt"), shape=_sample_dims)
def integers_stateless(shape: Array, *rest: Array) -> Any:
    return _draw_integers(_stateless_stream(*rest[:-2]), shape, *rest[-2:])


@op(*with_v2("StatelessRandomUniformFullInt"), shape=_sample_dims)
def bits_stateless(shape: Array, *source: Array, dtype: DType) -> Array:
    return _stateless_stream(*source).integers(_size(shape), dtype.numpy.itemsize).reshape(shape)


def _multinomial_dims(logits: TensorInfo, samples: TensorInfo, *seed: TensorInfo) -> Dims:
    rows, classes = logits.with_rank(2, "the logits")
    require(classes != 0, "there must be at least one class")
    return rows, scalar_count(samples, "the number of samples")


def _draw_classes(stream: Stream, logits: Array, samples: int) -> Array:
    """Draws classes for each row of logits. A class whose logit is not finite is never drawn."""
    logits = logits.astype(np.float64)
    logits[~np.isfinite(logits)] = -np.inf
    totals = np.nan_to_num(np.exp(logits - logits.max(1, keepdims=True))).cumsum(1)
    shape = len(logits), samples
    targets = philox.uniform(stream, math.prod(shape), DType("float64")).reshape(shape)
    pairs = zip(totals, targets * totals[:, -1:], strict=True)
    return np.reshape([row.searchsorted(wanted, "right") for row, wanted in pairs], shape)


@op("Multinomial", shape=_multinomial_dims)
def multinomial(logits: Array, samples: Array, *, seed: int, seed2: int, state: State) -> Array:
    each = -(-int(samples) // 4) * (8 if logits.dtype == np.float64 else 4)
    stream = _reserve_stream(state, seed, seed2, len(logits) * each * philox.RESERVED_PER_NUMBER)
    return _draw_classes(stream, logits, int(samples))


@op("StatelessMultinomial", shape=_multinomial_dims)
def multinomial_stateless(logits: Array, samples: Array, seed: Array) -> Array:
    return _draw_classes(_stateless_stream(seed), logits, int(samples))


def _shuffle_rows(stream: Stream, x: Array) -> Array:
    order = list(range(len(x)))
    for at, word in enumerate(stream.integers(len(x) - 1).tolist()):
        other = at + word % (len(x) - at)
        order[at], order[other] = order[other], order[at]
    return x[order]


@op("RandomShuffle", shape=lambda x: x.dims)
def shuffle(x: Array, *, seed: int, seed2: int, state: State) -> Array:
    return (
        _shuffle_rows(_reserve_stream(state, seed, seed2, (len(x) + 2) // 4), x)
        if x.size > 1
        else x
    )


@op("StatelessShuffle", shape=lambda x, *source: x.dims)
def shuffle_stateless(x: Array, *source: Array) -> Array:
    return _shuffle_rows(_stateless_stream(*source), x) if x.size > 1 else x


def _key_dims(seed: TensorInfo, *, op: str) -> list[Dims]:
    merge_shapes(seed.dims, (2,))
    return [(1,), (2,), ()] if op.endswith("Alg") else [(1,), (2,)]


@op("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg", shape=_key_dims)
def key_and_counter(seed: Array, *, op: str) -> list[Any]:
    key, counter = _stateless_stream(seed)
    both = [np.array([key], np.uint64), np.array([0, counter >> 64], np.uint64)]
    return [*both, _PHILOX] if op.endswith("Alg") else both


@op("StatelessRandomGetAlg", shape=tuple)
def algorithm() -> int:
    return _PHILOX


def _per_parameter_dims(shape: TensorInfo, parameters: TensorInfo) -> Dims | None:
    dims = _sample_dims(shape)
    return None if dims is None or parameters.dims is None else dims + parameters.dims


def _draw_per_parameter(
    draw: Callable[[Substreams, Array], Array],
    shape: Array,
    parameters: Array,
    seeds: tuple[int, int],
    state: State,
) -> Array:
    """Draws samples of a shape for each parameter, which take their turns in the stream."""
    repeated = parameters.astype(np.float64).repeat(_size(shape))
    stream = _reserve_stream(state, *seeds, repeated.size * philox.RESERVED_PER_NUMBER)
    drawn = draw(Substreams(stream, repeated.size), repeated)
    return drawn.reshape(parameters.size, _size(shape)).T.reshape((*shape, *parameters.shape))


@op("RandomGamma", shape=_per_parameter_dims)
def gamma(shape: Array, alphas: Array, *, seed: int, seed2: int, state: State) -> Array:
    return _draw_per_parameter(distributions.gamma, shape, alphas, (seed, seed2), state)


@op("RandomPoisson", "RandomPoissonV2", shape=_per_parameter_dims)
def poisson(
    shape: Array, rates: Array, *, dtype: DType, seed: int, seed2: int, state: State
) -> Array:
    # At a rate far beyond the dtype every count is rejected, and TensorFlow never returns.
    highest = float(np.iinfo(dtype.numpy).max if dtype.is_integer else np.finfo(dtype.numpy).max)
    checked = (rates if dtype.is_integer else rates[np.isfinite(rates)]).astype(np.float64)
    require((checked <= highest).all(), f"a rate does not fit in {dtype}")
    draw = partial(distributions.poisson, highest=highest)
    return _draw_per_parameter(draw, shape, rates, (seed, seed2), state)


@shape_only(
    *("ParameterizedTruncatedNormal", "StatelessParameterizedTruncatedNormal"),
    *("StatelessRandomGammaV2", "StatelessRandomGammaV3"),
    *("StatelessRandomPoisson", "StatelessRandomBinomial"),
)
def samples_of_shape(shape: TensorInfo, *parameters: TensorInfo) -> Dims | None:
    return _sample_dims(shape)
