"""Opens the bytes of a picture file through Pillow, for the decoding ops and for `read_image`."""

import io
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tfnb.core import limits
from tfnb.errors import TfnbError, one_of

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow reads many more, some by starting other programs.
FORMATS = ("PNG", "JPEG", "GIF", "BMP")


def check_pixels(height: int, width: int, frames: int, subject: str) -> None:
    """Raises if a picture has too many pixels."""
    size = f"{height:,}×{width:,}" + (f" in {frames:,} frames" if frames > 1 else "")
    limits.IMAGE_PIXELS.check(height * width * frames, f"{subject}, at {size},")


@contextmanager
def opened(content: bytes, subject: str, formats: Sequence[str] = FORMATS) -> Iterator["Image"]:
    """Opens a picture without decoding it, and explains any failure to decode it in the block.

    One with too many pixels, in all its frames together, is refused first.
    """
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(io.BytesIO(content), formats=list(formats))
        with image:
            frames = getattr(image, "n_frames", 1) if image.format == "GIF" else 1
            check_pixels(image.height, image.width, frames, subject)
            yield image
    except UnidentifiedImageError:
        raise TfnbError(f"{subject} is not a {one_of(formats)} file") from None
    except Image.DecompressionBombError as error:
        raise limits.LimitError(f"{subject} is too large for Pillow to open: {error}") from None
    except (OSError, SyntaxError, EOFError, ValueError, IndexError, struct.error) as error:
        raise TfnbError(f"{subject} is damaged: {error}") from None
