"""Opens the bytes of a picture file through Pillow, for the decoding ops and for `read_image`."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tfnb.core import limits
from tfnb.errors import TfnbError

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow reads many more, some by starting other programs.
FORMATS = ("PNG", "JPEG", "GIF", "BMP")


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
            size = f"{image.width:,}×{image.height:,}" + (f"×{frames:,}" if frames > 1 else "")
            limits.IMAGE_PIXELS.check(image.width * image.height * frames, f"{subject} of {size}")
            yield image
    except UnidentifiedImageError:
        kinds = " or ".join(filter(None, (", ".join(formats[:-1]), formats[-1])))
        raise TfnbError(f"{subject} is not a {kinds} file") from None
    except Image.DecompressionBombError as error:
        raise limits.LimitError(f"{subject} is too large for Pillow to open: {error}") from None
    except (OSError, SyntaxError, EOFError) as error:
        raise TfnbError(f"{subject} is damaged: {error}") from None
