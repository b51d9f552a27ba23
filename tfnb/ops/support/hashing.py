"""The hashes by which TensorFlow assigns strings to buckets.

SipHash comes from a library. The other two are written here, because no library serves everywhere:
the FarmHash packages (pyfarmhash, cityhash) lack wheels for some systems or for the newest Pythons,
and the MurmurHash packages (mmh3, murmurhash, murmurhash2) do not offer MurmurHash64A to Python.
"""

import struct
from collections.abc import Iterable

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MASK = 2**64 - 1
_SEED = 81
_MURMUR = 0xC6A4A7935BD1E995


def _turned(x: int, bits: int) -> int:
    x &= _MASK
    return (x >> bits | x << 64 - bits) & _MASK


def _folded(x: int) -> int:
    x &= _MASK
    return x ^ x >> 47


def _paired(u: int, v: int, factor: int) -> int:
    return _folded((v ^ _folded((u ^ v) * factor)) * factor) * factor & _MASK


def _words(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 8}Q", data)


def _of_short(data: bytes) -> int:
    size, factor = len(data), _K2 + 2 * len(data)
    if size == 0:
        return _K2
    if size < 4:
        y, z = data[0] + (data[size // 2] << 8), size + (data[-1] << 2)
        return _folded(y * _K2 ^ z * _K0) * _K2 & _MASK
    if size < 8:
        a, b = struct.unpack("<2I", data[:4] + data[-4:])
        return _paired(size + (a << 3), b, factor)
    if size <= 16:
        a, b = _words(data[:8] + data[-8:])
        a += _K2
        return _paired(_turned(b, 37) * factor + a, (_turned(a, 25) + b) * factor, factor)
    a, b, d, c = _words(data[:16] + data[-16:])
    a, c, d = a * (_K1 if size <= 32 else _K2), c * factor, d * _K2
    y = _turned(a + b, 43) + _turned(c, 30) + d
    z = _paired(y, a + _turned(b + _K2, 18) + c, factor)
    if size <= 32:
        return z
    e, f, g, h = _words(data[16:32] + data[-32:-16])
    e, g, h = e * factor, (y + g) * factor, (z + h) * factor
    return _paired(_turned(e + f, 43) + _turned(g, 30) + h, e + _turned(f + a, 18) + g, factor)


def _absorbed(words: tuple[int, ...], a: int, b: int) -> tuple[int, int]:
    a += words[0]
    mixed = a + words[1] + words[2]
    return (mixed + words[3]) & _MASK, (
        _turned(b + a + words[3], 21) + _turned(mixed, 44) + a
    ) & _MASK


def fingerprint(data: bytes) -> int:
    if len(data) <= 64:
        return _of_short(data)
    y = _SEED * _K1 + 113
    x, z = _SEED * _K2 + _words(data[:8])[0], _folded(y * _K2 + 113) * _K2
    v = w = (0, 0)
    factor, weight = _K1, 1
    for at in range(0, len(data), 64):
        is_last = at + 64 >= len(data)
        words = _words(data[-64:] if is_last else data[at : at + 64])
        if is_last:
            factor, weight = _K1 + ((z & 0xFF) << 1), 9
            first = w[0] + (len(data) - 1) % 64
            v, w = (v[0] + first, v[1]), (2 * first + v[0], w[1])
        x = _turned(x + y + v[0] + words[1], 37) * factor ^ w[1] * weight
        y = _turned(y + v[1] + words[6], 42) * factor + v[0] * weight + words[5]
        z = _turned(z + w[0], 33) * factor
        v, w = (
            _absorbed(words[:4], v[1] * factor, x + w[0]),
            _absorbed(words[4:], z + w[1], y + words[2]),
        )
        x, z = z, x
    left = _paired(v[0], w[0], factor) + _folded(y) * _K0 + z
    return _paired(left, _paired(v[1], w[1], factor) + x, factor)


def chained(code: int, others: Iterable[int]) -> int:
    """Makes one fingerprint of several."""
    for other in others:
        mixed = (code ^ _MURMUR ^ _folded(other * _MURMUR) * _MURMUR) * _MURMUR
        code = _folded(_folded(mixed) * _MURMUR)
    return code


def murmur(data: bytes) -> int:
    """MurmurHash64A, with TensorFlow's seed."""
    code, whole = 0xDECAFCAFFE ^ len(data) * _MURMUR, len(data) & ~7
    for word in _words(data[:whole]):
        code = (code ^ _folded(word * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    if data[whole:]:
        code = (code ^ int.from_bytes(data[whole:], "little")) * _MURMUR
    return _folded(_folded(code) * _MURMUR)


def siphash(data: bytes, first_key: int, second_key: int) -> int:
    """Computes SipHash-2-4, with a 128-bit key that is given as two 64-bit halves."""
    import siphash24

    key = struct.pack("<2Q", first_key & _MASK, second_key & _MASK)
    return int.from_bytes(siphash24.siphash24(data, key=key).digest(), "little")
