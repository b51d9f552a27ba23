"""Fourier transforms."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import with_rank_at_least
from tfnb.ops.tensor_info import TensorInfo


def _axis_counts(*stems: str) -> dict[str, int]:
    """Returns how many of the last axes each op transforms."""
    suffixes = {"": 1, "2D": 2, "3D": 3}
    return {stem + suffix: count for stem in stems for suffix, count in suffixes.items()}


_COMPLEX, _REAL = _axis_counts("FFT", "IFFT"), _axis_counts("RFFT", "IRFFT")


@op(*_COMPLEX, shape=lambda x, *, op: with_rank_at_least(x, _COMPLEX[op]))
def fft(x: Array, *, op: str) -> Any:
    function = np.fft.ifftn if op.startswith("I") else np.fft.fftn
    return function(x, axes=range(-_COMPLEX[op], 0)) if x.size else x


def _spectrum_dims(lengths: Dims) -> Dims:
    """Returns the shape of the spectrum of a real signal of these lengths.

    A real signal's spectrum is symmetric, so only half of its last axis is stored.
    """
    return *lengths[:-1], lengths[-1] and lengths[-1] // 2 + 1


def _real_dims(x: TensorInfo, lengths: TensorInfo, *, op: str) -> Dims | None:
    count = _REAL[op]
    merge_shapes(lengths.dims, (count,))
    wanted, dims = lengths.ints() or (None,) * count, with_rank_at_least(x, count)
    require(all((length or 0) >= 0 for length in wanted), "a length is negative")
    return dims and dims[:-count] + (wanted if op.startswith("I") else _spectrum_dims(wanted))


@op(*_REAL, shape=_real_dims)
def real_fft(x: Array, lengths: Array, *, op: str) -> Any:
    """Computes the Fourier transform of a real signal, or its inverse.

    A longer input is cut. A shorter one is refused: it is Python's wrapper that pads.
    """
    wanted, axes, is_inverse = tuple(lengths.tolist()), range(-_REAL[op], 0), op.startswith("I")
    needed = _spectrum_dims(wanted) if is_inverse else wanted
    is_enough = all(x.shape[at] == 0 or x.shape[at] >= (needed[at] or 0) for at in axes)
    require(is_enough, f"the input is too short for the lengths {list(wanted)}")
    if x.size == 0 or 0 in wanted:
        return np.zeros(
            TensorInfo(
                _real_dims(TensorInfo(x.shape), TensorInfo.of(lengths), op=op)
            ).fully_defined_dims
            or ()
        )
    return (np.fft.irfftn if is_inverse else np.fft.rfftn)(x, wanted, axes)
