"""Generates TensorFlow's random stream, Philox-4x32-10, and turns its words into numbers."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.ops.dims import require

_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_SCRAMBLING_KEY = 0x02461E29_3EC8F720
_HALF, _LOW = np.uint64(32), np.uint64(0xFFFFFFFF)
_FRACTION_BITS = {"bfloat16": 7, "float16": 10, "float32": 23}
# Counters at a time, so that the ten rounds stay in the cache.
_CHUNK = 1 << 13
# How far the counter moves for each number of an op that may need any amount of them.
RESERVED_PER_NUMBER = 256


class Stream(NamedTuple):
    """Holds a 64-bit key and a 128-bit counter. Each counter value gives four 32-bit words."""

    key: int
    counter: int

    @staticmethod
    def from_seeds(first: int, second: int) -> "Stream":
        """Returns the stream with which a stateful op starts."""
        return Stream(first % 2**64, second % 2**64 << 64)

    @staticmethod
    def from_stateless_seeds(first: int, second: int) -> "Stream":
        """Returns the stream with which a stateless op starts, which scrambles its seeds first."""
        mixer = Stream(_SCRAMBLING_KEY, first % 2**64 | second % 2**64 << 64)
        return Stream.from_seeds(*mixer.integers(2, 8).tolist())

    def blocks(self, offsets: Array) -> Array:
        """Returns a row of four words for each distance from the counter."""
        start, upper = np.uint64(self.counter % 2**64), np.uint64(self.counter >> 64 & 2**64 - 1)
        result = np.empty((len(offsets), 4), np.uint32)
        for at in range(0, len(offsets), _CHUNK):
            low = offsets[at : at + _CHUNK].astype(np.uint64) + start
            high = (low < start).astype(np.uint64) + upper
            a, b, c, d = low & _LOW, low >> _HALF, high & _LOW, high >> _HALF
            for turn in range(10):
                first = np.uint64((self.key + turn * _KEY_STEPS[0]) % 2**32)
                second = np.uint64(((self.key >> 32) + turn * _KEY_STEPS[1]) % 2**32)
                p, q = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
                a, b, c, d = q >> _HALF ^ b ^ first, q & _LOW, p >> _HALF ^ d ^ second, p & _LOW
            result[at : at + _CHUNK] = np.stack([a, b, c, d], 1)
        return result

    def integers(self, count: int, itemsize: int = 4) -> Array:
        """Returns unsigned integers of 4 or 8 bytes."""
        words = self.blocks(np.arange(-(-count * itemsize // 16)))
        return words.ravel().view(f"u{itemsize}")[:count]


def _words_per_number(dtype: DType) -> int:
    """Returns how many 32-bit words one random float of a dtype takes."""
    require(dtype == "float64" or dtype in _FRACTION_BITS, f"it cannot draw numbers of {dtype}")
    return 2 if dtype == "float64" else 1


def _to_unit_interval(words: Array, dtype: str) -> Any:
    """Returns numbers in [0, 1). A float64 takes two words along the last axis."""
    if dtype == "float64":
        return ((words[..., ::2] & 0xFFFFF) * 2.0**32 + words[..., 1::2]) / 2.0**52
    scale = 1 << _FRACTION_BITS[dtype]
    return (words & np.uint32(scale - 1)).astype(np.float32) / np.float32(scale)


def _box_muller(blocks: Array, dtype: DType) -> Array:
    """Turns random words into normal numbers by Box and Muller's method.

    Narrow floats are drawn as float32.
    """
    fractions = _to_unit_interval(blocks, dtype if dtype == "float64" else "float32")
    radius = np.sqrt(-2 * np.log(np.maximum(fractions[:, ::2], 1e-7)))
    angle = math.tau * fractions[:, 1::2]
    return np.stack([radius * np.sin(angle), radius * np.cos(angle)], -1).reshape(fractions.shape)


def uniform(stream: Stream, count: int, dtype: DType) -> Any:
    """Draws `count` numbers uniformly from [0, 1)."""
    return _to_unit_interval(stream.integers(count * _words_per_number(dtype)), dtype)


def normal(stream: Stream, count: int, dtype: DType) -> Array:
    """Draws `count` numbers from the standard normal distribution."""
    blocks = stream.blocks(np.arange(-(-count * _words_per_number(dtype) // 4)))
    return _box_muller(blocks, dtype).ravel()[:count]


def truncated_normal(stream: Stream, count: int, dtype: DType) -> Array:
    """Draws `count` standard normal numbers, skipping those beyond 2.

    Each block's worth of numbers has its own stretch of the stream.
    """
    width = 4 // _words_per_number(dtype)
    starts = np.arange(-(-count // width)) * (width * RESERVED_PER_NUMBER // 4)
    result = _box_muller(stream.blocks(starts), dtype)
    pending = np.flatnonzero((np.abs(result) >= 2).any(1))
    while pending.size:
        starts[pending] += 1
        drawn = np.hstack([result[pending], _box_muller(stream.blocks(starts[pending]), dtype)])
        accepted_first = np.argsort(np.abs(drawn) >= 2, kind="stable")[:, :width]
        result[pending] = np.take_along_axis(drawn, accepted_first, 1)
        pending = pending[(np.abs(result[pending]) >= 2).any(1)]
    return result.ravel()[:count]


class Substreams:
    """Gives each output of a rejection sampler its own stretch of a stream, to draw float64s from.

    A block makes two numbers of one distribution. The second is used first, and the other is kept.
    """

    def __init__(self, stream: Stream, count: int) -> None:
        self._stream, self._offsets = stream, np.arange(count) * RESERVED_PER_NUMBER
        self._kept_uniform, self._kept_normal = np.full((2, count), np.nan)

    def uniform(self, outputs: Array) -> Array:
        """Draws a number from [0, 1) for each of the outputs at these indices."""
        return self._draw(outputs, self._kept_uniform, _to_unit_interval)

    def normal(self, outputs: Array) -> Array:
        """Draws a standard normal number for each of the outputs at these indices."""
        return self._draw(outputs, self._kept_normal, _box_muller)

    def _draw(self, outputs: Array, kept: Array, convert: Callable[[Array, DType], Array]) -> Array:
        numbers: Array = kept[outputs]
        kept[outputs] = np.nan
        is_missing = np.isnan(numbers)
        refilled = outputs[is_missing]
        blocks = self._stream.blocks(self._offsets[refilled])
        self._offsets[refilled] += 1
        kept[refilled], numbers[is_missing] = convert(blocks, DType("float64")).T
        return numbers
