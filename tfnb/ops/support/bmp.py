"""Decodes BMP files as TensorFlow does, which reads the rows as they lie.

It ignores a palette and the masks of the channels. Pillow applies both, so it is of no use here.
"""

import struct

import numpy as np

from tfnb.core import images
from tfnb.core.dtypes import Array
from tfnb.ops.dims import require


def decode(content: bytes, channels: int) -> Array:
    """Returns a picture's rows, columns and channels. With `channels` 0, the file decides."""
    require(channels != 1, "a BMP file cannot be decoded to 1 channel")
    require(len(content) >= 32, "the BMP file is cut short")
    start, width, signed_height, bits = struct.unpack_from("<10xI4xii2xH", content)
    count, height = bits // 8, abs(signed_height)
    require(count in (1, 3, 4), f"a BMP file must have 8, 24 or 32 bits a pixel, not {bits}")
    require(width > 0 and height > 0, "the BMP file has no pixels")
    images.check_pixels(height, width, 1, "the picture")
    stride = -(-width * count // 4) * 4
    needed = start + height * stride
    require(
        len(content) == needed,
        f"the BMP file has {len(content):,} bytes, but uncompressed it would have {needed:,}",
    )
    rows = np.frombuffer(content, np.uint8, offset=start).reshape(height, stride)
    stored = rows[:: -1 if signed_height > 0 else 1, : width * count].reshape(height, width, count)
    result = np.full((height, width, channels or count), 255, np.uint8)
    result[..., :3] = stored[..., 2::-1]
    if count == result.shape[-1] == 4:
        result[..., 3] = stored[..., 3]
    return result
