"""Turns numbers into colours."""

import math
from typing import NamedTuple

import numpy as np

from tfnb.core.dtypes import Array

NAN_COLOUR = (255, 0, 200)
# For infinities, and for the huge negative number that masks a score.
OFF_COLOUR = (140, 140, 140)
_HIGHEST_MASK = -5000
# Few levels keep a PNG small, and the eye tells no more apart.
LEVELS = 65
_GREYS = ((0, 0, 0), (255, 255, 255))
_RISING = ((16, 14, 46), (52, 62, 148), (30, 140, 160), (104, 202, 110), (252, 238, 96))
_SIGNED = ((22, 68, 150), (108, 164, 220), (246, 244, 240), (240, 146, 96), (168, 28, 36))
# A few extreme values would leave the rest in one colour.
_KEPT_SHARE = 0.995
_MAX_RANKED = 1 << 18


class Scale(NamedTuple):
    """A colour for each number from `low` to `high`.

    Attributes:
        is_clipped: Whether some lie beyond the ends, and have their colours.
        floor: What is no higher than this is masked, and off the scale.
    """

    low: float
    high: float
    stops: tuple[tuple[int, int, int], ...] = _GREYS
    is_clipped: bool = False
    floor: float = -math.inf

    @classmethod
    def of(cls, array: Array, is_signed: bool = False) -> "Scale":
        """Returns a scale for some values. With both signs or `is_signed`, zero is its middle."""
        finite = array[np.isfinite(array)]
        if not finite.size:
            return cls(0, 1, _RISING)
        low, high = float(finite.min()), float(finite.max())
        floor = low * 0.9
        rest = finite[finite > floor] if floor < _HIGHEST_MASK else finite[:0]
        if rest.size and max(-float(rest.min()), float(rest.max())) < -floor / 100:
            return cls.of(rest, is_signed)._replace(floor=floor)
        reach = max(-low, high)
        # An odd step meets every channel.
        some = np.abs(finite[:: finite.size // _MAX_RANKED | 1].astype(np.float64))
        usual = float(np.quantile(some, _KEPT_SHARE))
        is_clipped = finite.size > 1000 and max(low, 0) < usual < reach / 1.5 and high > 0
        reach = usual if is_clipped else reach
        if low < 0 < high or is_signed:
            return cls(-reach or -1, reach or 1, _SIGNED, is_clipped)
        return cls(low, reach if is_clipped else high, _RISING, is_clipped)

    def is_off(self, array: Array) -> Array:
        """Returns which values are infinite or masked."""
        return np.asarray(np.isinf(array) | (array <= np.float64(self.floor)))

    @property
    def off_label(self) -> str:
        """What a key calls those values."""
        return "infinite" if math.isinf(self.floor) else "masked"

    def shares(self, array: Array) -> Array:
        """Returns each number's place on the scale, from 0 to 1."""
        # Halves cannot overflow.
        span = self.high / 2 - self.low / 2 or abs(self.high) or 1
        shares: Array = ((array.astype(np.float64) / 2 - self.low / 2) / span).clip(0, 1)
        return shares

    def colours(self, array: Array) -> Array:
        """Returns each number's red, green and blue, along a new last axis."""
        places, known = np.linspace(0, 1, LEVELS), np.linspace(0, 1, len(self.stops))
        ramp = np.transpose([np.interp(places, known, band) for band in np.transpose(self.stops)])
        table = np.vstack([ramp.round(), NAN_COLOUR, OFF_COLOUR]).astype(np.uint8)
        levels = np.nan_to_num((self.shares(array) * (LEVELS - 1)).round(), nan=LEVELS)
        colours: Array = table[np.where(self.is_off(array), -1, levels).astype(np.intp)]
        return colours


def number(value: complex, digits: int = 3) -> str:
    """Formats a number briefly. An integer keeps all its digits.

    >>> number(0.123456), number(1234567), number(1234.6), number(2.5e-7), number(float("nan"))
    ('0.123', '1234567', '1235', '2.5e-7', 'NaN')
    """
    if isinstance(value, int):
        return str(value)
    is_whole = isinstance(value, float) and 10**digits <= abs(value) + 0.5 < 1e6
    text = f"{value:.0f}" if is_whole else f"{value:.{digits}g}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e").replace("nan", "NaN")


def percent(share: float) -> str:
    """Formats a share, which is 0% or 100% only if it is just that.

    >>> percent(0.5), percent(1e-9), percent(0.99999), percent(1)
    ('50.0%', '<0.1%', '>99.9%', '100.0%')
    """
    return ">99.9%" if 0.999 < share < 1 else "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def numbers_apart(*values: float) -> list[str]:
    """Formats some numbers with enough digits to tell them apart.

    >>> numbers_apart(0.16661, 0.16668), numbers_apart(0, 255.0)
    (['0.1666', '0.1667'], ['0', '255'])
    """
    exact = [int(v) if float(v).is_integer() and abs(v) < 1e9 else v for v in values]
    tries = ([number(value, digits) for value in exact] for digits in range(3, 18))
    return next(texts for texts in tries if len(set(texts)) >= len(set(map(str, exact))))


def hex_colour(colour: Array | tuple[int, int, int]) -> str:
    """Returns red, green and blue as SVG takes them."""
    return "#" + bytes(map(int, colour)).hex()
