"""Image codecs."""

from tfnb.ops.dims import Dim, Dims, require
from tfnb.ops.registry import shape_only
from tfnb.ops.support.arrays import stated_dims
from tfnb.ops.tensor_info import TensorInfo


def _depth(contents: TensorInfo, channels: int) -> Dim:
    """No channels means as many as the file has."""
    contents.ranked(0, "the file's contents")
    require(channels >= 0, "the number of channels cannot be negative")
    return channels or None


@shape_only("DecodeJpeg", "DecodePng", "DecodeBmp")
def picture(contents: TensorInfo, *, channels: int = 0) -> Dims:
    return (None, None, _depth(contents, channels))


@shape_only("DecodeGif", "DecodeWebP")
def animation(contents: TensorInfo, *, channels: int = 3) -> Dims:
    return (None, None, None, _depth(contents, channels))


@shape_only("DecodeImage")
def either_kind(contents: TensorInfo, *, channels: int, expand_animations: bool) -> Dims | None:
    dims = picture(contents, channels=channels)
    return None if expand_animations else dims


@shape_only("DecodeAndCropJpeg")
def cropped(contents: TensorInfo, window: TensorInfo, *, channels: int) -> Dims:
    return (*stated_dims(window, 4)[2:], _depth(contents, channels))


@shape_only("ExtractJpegShape")
def picture_shape(contents: TensorInfo) -> Dims:
    contents.ranked(0, "the file's contents")
    return (3,)


@shape_only("EncodeJpeg", "EncodeJpegVariableQuality")
def jpeg(image: TensorInfo, *quality: TensorInfo) -> Dims:
    image.ranked(3, "the image")
    return ()


@shape_only("EncodePng")
def png(images: TensorInfo) -> Dims | None:
    if images.dims is None:
        return None
    require(len(images.dims) >= 3, "an image needs a height, a width and channels")
    return images.dims[:-3]
