"""What cases cannot say of the ops that decode pictures."""

import zlib

import numpy as np
import pytest

import tfnb
from tests.helpers import pictures
from tests.helpers.op_cases.image_codecs import decoding
from tfnb.ops.support import png

PIXELS = pictures.scene(np.random.RandomState(0), 20, 30)
FILES = {kind: pictures.saved(PIXELS, kind) for kind in ("PNG", "JPEG", "GIF", "BMP")}
GREY_FRAME = bytes.fromhex(
    "ffc0 000b 08 0014 001e 01 011100"
)  # A JPEG frame header with one plane.


def decode(content, op="DecodeImage", **attrs):
    return tfnb.run(decoding(op, content, **attrs).graph(), outputs="op")["op"]


@pytest.mark.parametrize(
    ("content", "op", "reason"),
    [
        (b"", "DecodePng", "the picture is empty"),
        (b"cat.jpg", "DecodeJpeg", "not a JPEG, PNG or GIF file: it starts with b'cat.jpg'"),
        (b"RIFF\0\0\0\0WEBP", "DecodeImage", "does not decode WebP"),
        (FILES["PNG"], "DecodeBmp", "is a PNG file, and this op takes BMP"),
        (FILES["PNG"][:-50], "DecodePng", "the PNG file is cut short"),
        (FILES["PNG"][:33] + FILES["PNG"][8:], "DecodePng", "it has two headers"),
        (FILES["PNG"][:-12] + FILES["PNG"][8:], "DecodePng", "it has two headers"),
        (FILES["PNG"][:8] + FILES["PNG"][33:], "DecodePng", "it has no header"),
        (FILES["JPEG"][:2] + GREY_FRAME + FILES["JPEG"][2:], "DecodeJpeg", "headers disagree"),
        (FILES["JPEG"][:-50], "DecodeJpeg", "the JPEG file is cut short"),
        (FILES["GIF"][:-50], "DecodeGif", "the GIF file has no whole frame"),
        (FILES["BMP"][:-50], "DecodeBmp", "uncompressed it would have 1,894"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_bytes_are_explained(content, op, reason):
    with pytest.raises(tfnb.TfnbError, match=reason):
        decode(content, op)


@pytest.mark.parametrize("kind", FILES)
def test_a_picture_with_too_many_pixels_is_refused(kind, monkeypatch):
    monkeypatch.setenv("TFNB_MAX_IMAGE_PIXELS", "599")
    with pytest.raises(tfnb.TfnbError, match="at 20×30, is over the limit of 599 pixels"):
        decode(FILES[kind])


def test_only_a_known_profile_implies_the_gamma_of_srgb(monkeypatch):
    def grey(**chunks):
        return decode(pictures.png(PIXELS, pictures.RGB, **chunks), channels=1).tolist()

    monkeypatch.setattr(png, "_SRGB_PROFILES", {zlib.crc32(b"known")})
    known, other = (b"name\0\0" + zlib.compress(profile) for profile in (b"known", b"other"))
    assert grey(iCCP=known) == grey(sRGB=b"\0") != grey()
    assert grey(iCCP=other) == grey(iCCP=b"name\0\0damaged") == grey()
