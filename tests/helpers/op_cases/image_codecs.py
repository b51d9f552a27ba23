import numpy as np

from tests.helpers import pictures
from tests.helpers.op_cases import Case
from tests.helpers.pictures import GREY, PALETTE, RGB, gif_frame, random_png, saved, scene

CHANNELS = (0, 1, 3, 4)


def decoding(op, content, *inputs, **options):
    return Case(op, np.array(content, object), *inputs, **options)


def png_cases(random):
    for color_type, depths in pictures.PNG_DEPTHS.items():
        for depth in depths:
            for transparent in (False, True) if color_type in (GREY, RGB, PALETTE) else (False,):
                options = {"transparent": transparent, "interlaced": random.rand() < 0.5}
                content = random_png(random, color_type, depth, **options)
                for channels in CHANNELS:
                    dtype = ("uint8", "uint16")[random.randint(2)]
                    yield decoding("DecodePng", content, channels=channels, dtype=dtype)
    # A stated gamma changes the conversion to grey, and nothing else.
    gamma = (55_000).to_bytes(4, "big")
    for color_type, depth in ((RGB, 8), (RGB, 16), (PALETTE, 8)):
        for chunks in ({"sRGB": b"\0"}, {"gAMA": gamma}, {"gAMA": gamma, "sBIT": b"\5\6\5"}):
            content = random_png(random, color_type, depth, **chunks)
            for dtype in ("uint8", "uint16"):
                yield decoding("DecodePng", content, channels=1, dtype=dtype)
        yield decoding("DecodePng", content, channels=3)
    yield decoding("DecodePng", content, channels=2, fails=True)
    yield decoding("DecodePng", content[:-20] + b"?" + content[-19:], fails=True)
    yield decoding("DecodePng", random_png(random, RGB, 8, stated_height=6), fails=True)


def jpeg_cases(random):
    pixels = scene(random, 19, 37)
    for subsampling, quality in (("4:2:0", 95), ("4:2:2", 100), ("4:4:4", 60)):
        content = saved(pixels, "JPEG", subsampling=subsampling, quality=quality)
        for options in (
            *({}, {"channels": 1}, {"dct_method": "INTEGER_ACCURATE"}, {"fancy_upscaling": False}),
            *({"ratio": 2}, {"ratio": 4}, {"ratio": 8}),
        ):
            yield decoding("DecodeJpeg", content, **options)
        for window in ([3, 16, 9, 14], [0, 5, 19, 32]):
            yield decoding("DecodeAndCropJpeg", content, window)
    yield decoding("DecodeJpeg", saved(pixels[:3, :4], "JPEG"))
    yield decoding("DecodeJpeg", saved(pixels, "JPEG", progressive=True) + b"trailer")
    for mode, subsampling in (("L", 0), ("CMYK", 0), ("CMYK", 2)):
        other = saved(pixels, "JPEG", mode, subsampling=subsampling)
        yield decoding("ExtractJpegShape", other)
        for channels in (0, 3):
            yield decoding("DecodeJpeg", other, channels=channels)
    yield decoding("DecodeJpeg", content[:-99], try_recover_truncated=True, acceptable_fraction=0.1)
    yield decoding("DecodeJpeg", other, channels=1, fails=True)
    for options in ({"channels": 4}, {"ratio": 3}, {"dct_method": "FLOAT"}):
        yield decoding("DecodeJpeg", content, fails=True, **options)
    for window in ([0, 0, 20, 1], [-1, 0, 2, 2], [0, 0, 0, 1]):
        yield decoding("DecodeAndCropJpeg", content, window, fails=True)


def bmp_cases(random):
    for count in (1, 3, 4):
        content = pictures.bmp(random.randint(256, size=(3, 5, count)), top_down=count == 3)
        for channels in (0, 3, 4):
            yield decoding("DecodeBmp", content, channels=channels)
    yield decoding("DecodeBmp", content, channels=1, fails=True)
    yield decoding("DecodeBmp", saved(scene(random, 3, 5), "BMP", "1"), fails=True)


def gif_cases(random):
    def frame(height, width, **options):
        return gif_frame(random.randint(4, size=(height, width)), **options)

    # Pillow's reader takes a palette whose colours equal their indices for no palette.
    greys = np.arange(4, dtype=np.uint8).repeat(3).tobytes()
    for disposal, palette in enumerate([random.bytes(12), greys, random.bytes(12), greys]):
        for first in (None, 2):
            frames = (
                frame(9, 7, disposal=disposal, transparent=first, interlaced=True),
                frame(3, 4, disposal=disposal, left=2, top=1, palette=random.bytes(12)),
                frame(5, 5, disposal=disposal, left=1, top=2, transparent=0),
                frame(9, 7, transparent=1),
            )
            yield decoding("DecodeGif", content := pictures.gif(9, 7, palette, *frames))
    yield decoding("DecodeGif", pictures.gif(9, 7, palette, frame(4, 5, left=1, top=2)))
    yield decoding("DecodeGif", content[:-40])
    yield decoding("DecodeImage", content, expand_animations=False)
    yield decoding("DecodeImage", content, channels=4, fails=True)
    yield decoding("DecodePng", content, fails=True)


def cases(random):
    for of_format in (png_cases, jpeg_cases, bmp_cases, gif_cases):
        yield from of_format(random)
    pixels = scene(random, 6, 7)
    for kind in ("PNG", "JPEG", "GIF", "BMP"):
        content = saved(pixels, kind)
        for dtype in ("uint8", "uint16", "float32"):
            yield decoding("DecodeImage", content, dtype=dtype)
        for op in ("DecodePng", "DecodeJpeg", "DecodeGif", "DecodeBmp"):
            yield decoding(op, content, fails=(op == "DecodeBmp") != (kind == "BMP"))
        for length in (12, len(content) - 15):
            yield decoding("DecodeImage", content[:length], fails=True)
    yield decoding("DecodeImage", random_png(random, RGB, 16), dtype="float32")
    for content in (b"", b"no picture"):
        yield decoding("DecodeImage", content, fails=True)
