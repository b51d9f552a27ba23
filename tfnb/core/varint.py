"""The variable-length integers of protobuf, which string tensors and checkpoints use too."""


def encode(value: int) -> bytes:
    """Returns the bytes of a non-negative integer."""
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def decode(data: bytes, at: int) -> tuple[int, int]:
    """Returns the integer that starts at `at`, and the position after it.

    Raises:
        IndexError: The data ends inside the integer.
        ValueError: The integer is longer than 64 bits allow.
    """
    if data[at] < 0x80:
        return data[at], at + 1
    value = 0
    for shift in range(0, 70, 7):
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
    raise ValueError("overlong varint")


def header(field: int, size: int) -> bytes:
    """Returns what comes before the content of a protobuf field that holds bytes or a message."""
    return encode(field << 3 | 2) + encode(size)


def delimited(field: int, payload: bytes) -> bytes:
    """Returns a protobuf field that holds bytes or a message."""
    return header(field, len(payload)) + payload
