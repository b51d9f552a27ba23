"""Image codecs."""

from tfnb.ops.dims import Dim, Dims, require
from tfnb.ops.registry import shape_only
from tfnb.ops.support.arrays import vector_as_dims_of_rank
from tfnb.ops.tensor_info import TensorInfo


def _channel_count(contents: TensorInfo, channels: int) -> Dim:
    """Returns the number of channels, or None for 0, which means as many as the file has."""
    contents.with_rank(0, "the file's contents")
    require(channels >= 0, "the number of channels cannot be negative")
    return channels or None


@shape_only("DecodeJpeg", "DecodePng", "DecodeBmp")
def decode_still_image(contents: TensorInfo, *, channels: int = 0) -> Dims:
    return (None, None, _channel_count(contents, channels))


@shape_only("DecodeGif", "DecodeWebP")
def decode_animation(contents: TensorInfo, *, channels: int = 3) -> Dims:
    return (None, None, None, _channel_count(contents, channels))


@shape_only("DecodeImage")
def decode_image(contents: TensorInfo, *, channels: int, expand_animations: bool) -> Dims | None:
    dims = decode_still_image(contents, channels=channels)
    return None if expand_animations else dims


@shape_only("DecodeAndCropJpeg")
def decode_and_crop_jpeg(contents: TensorInfo, window: TensorInfo, *, channels: int) -> Dims:
    return (*vector_as_dims_of_rank(window, 4)[2:], _channel_count(contents, channels))


@shape_only("ExtractJpegShape")
def extract_jpeg_shape(contents: TensorInfo) -> Dims:
    contents.with_rank(0, "the file's contents")
    return (3,)


@shape_only("EncodeJpeg", "EncodeJpegVariableQuality")
def encode_jpeg(image: TensorInfo, *quality: TensorInfo) -> Dims:
    image.with_rank(3, "the image")
    return ()


@shape_only("EncodePng")
def encode_png(images: TensorInfo) -> Dims | None:
    if images.dims is None:
        return None
    require(len(images.dims) >= 3, "an image needs a height, a width and channels")
    return images.dims[:-3]
