"""Computes the hashes by which TensorFlow assigns strings to buckets.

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


def _rotate_right(x: int, bits: int) -> int:
    """Rotates a 64-bit word to the right."""
    x &= _MASK
    return (x >> bits | x << 64 - bits) & _MASK


def _shift_mix(x: int) -> int:
    """Mixes the high bits of a 64-bit word into its low bits."""
    x &= _MASK
    return x ^ x >> 47


def _hash_pair(u: int, v: int, factor: int) -> int:
    """Hashes two 64-bit words into one."""
    return _shift_mix((v ^ _shift_mix((u ^ v) * factor)) * factor) * factor & _MASK


def _unpack_words(data: bytes) -> tuple[int, ...]:
    """Reads bytes as little-endian 64-bit words."""
    return struct.unpack(f"<{len(data) // 8}Q", data)


def _fingerprint_short(data: bytes) -> int:
    """Computes the fingerprint of at most 64 bytes."""
    size, factor = len(data), _K2 + 2 * len(data)
    if size == 0:
        return _K2
    if size < 4:
        y, z = data[0] + (data[size // 2] << 8), size + (data[-1] << 2)
        return _shift_mix(y * _K2 ^ z * _K0) * _K2 & _MASK
    if size < 8:
        a, b = struct.unpack("<2I", data[:4] + data[-4:])
        return _hash_pair(size + (a << 3), b, factor)
    if size <= 16:
        a, b = _unpack_words(data[:8] + data[-8:])
        a += _K2
        return _hash_pair(
            _rotate_right(b, 37) * factor + a, (_rotate_right(a, 25) + b) * factor, factor
        )
    a, b, d, c = _unpack_words(data[:16] + data[-16:])
    a, c, d = a * (_K1 if size <= 32 else _K2), c * factor, d * _K2
    y = _rotate_right(a + b, 43) + _rotate_right(c, 30) + d
    z = _hash_pair(y, a + _rotate_right(b + _K2, 18) + c, factor)
    if size <= 32:
        return z
    e, f, g, h = _unpack_words(data[16:32] + data[-32:-16])
    e, g, h = e * factor, (y + g) * factor, (z + h) * factor
    return _hash_pair(
        _rotate_right(e + f, 43) + _rotate_right(g, 30) + h,
        e + _rotate_right(f + a, 18) + g,
        factor,
    )


def _mix_block(words: tuple[int, ...], a: int, b: int) -> tuple[int, int]:
    """Mixes four words of input into two words of state."""
    a += words[0]
    mixed = a + words[1] + words[2]
    return (mixed + words[3]) & _MASK, (
        _rotate_right(b + a + words[3], 21) + _rotate_right(mixed, 44) + a
    ) & _MASK


def fingerprint64(data: bytes) -> int:
    """Computes FarmHash's Fingerprint64."""
    if len(data) <= 64:
        return _fingerprint_short(data)
    y = _SEED * _K1 + 113
    x, z = _SEED * _K2 + _unpack_words(data[:8])[0], _shift_mix(y * _K2 + 113) * _K2
    v = w = (0, 0)
    factor, weight = _K1, 1
    for at in range(0, len(data), 64):
        is_last = at + 64 >= len(data)
        words = _unpack_words(data[-64:] if is_last else data[at : at + 64])
        if is_last:
            factor, weight = _K1 + ((z & 0xFF) << 1), 9
            first = w[0] + (len(data) - 1) % 64
            v, w = (v[0] + first, v[1]), (2 * first + v[0], w[1])
        x = _rotate_right(x + y + v[0] + words[1], 37) * factor ^ w[1] * weight
        y = _rotate_right(y + v[1] + words[6], 42) * factor + v[0] * weight + words[5]
        z = _rotate_right(z + w[0], 33) * factor
        v, w = (
            _mix_block(words[:4], v[1] * factor, x + w[0]),
            _mix_block(words[4:], z + w[1], y + words[2]),
        )
        x, z = z, x
    left = _hash_pair(v[0], w[0], factor) + _shift_mix(y) * _K0 + z
    return _hash_pair(left, _hash_pair(v[1], w[1], factor) + x, factor)


def combine_fingerprints(code: int, others: Iterable[int]) -> int:
    """Combines several fingerprints into one, as TensorFlow's FingerprintCat64 does."""
    for other in others:
        mixed = (code ^ _MURMUR ^ _shift_mix(other * _MURMUR) * _MURMUR) * _MURMUR
        code = _shift_mix(_shift_mix(mixed) * _MURMUR)
    return code


def murmur_hash64(data: bytes) -> int:
    """Computes MurmurHash64A with TensorFlow's seed."""
    code, whole = 0xDECAFCAFFE ^ len(data) * _MURMUR, len(data) & ~7
    for word in _unpack_words(data[:whole]):
        code = (code ^ _shift_mix(word * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    if data[whole:]:
        code = (code ^ int.from_bytes(data[whole:], "little")) * _MURMUR
    return _shift_mix(_shift_mix(code) * _MURMUR)


def siphash(data: bytes, first_key: int, second_key: int) -> int:
    """Computes SipHash-2-4, with a 128-bit key that is given as two 64-bit halves."""
    import siphash24

    key = struct.pack("<2Q", first_key & _MASK, second_key & _MASK)
    return int.from_bytes(siphash24.siphash24(data, key=key).digest(), "little")
