"""Pictures as inputs: `read_image`, `--image`, and folders as samples."""

from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps

import tfnb

# Six high and eight wide, and no two values alike.
PIXELS = np.arange(144, dtype="uint8").reshape(6, 8, 3)
BYTES = (0, 255)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Works in a folder that has `photo.png`."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PIXELS).save("photo.png")


def model(shape, dtype="float32", rest="y = Identity(x)"):
    stated = "" if shape is None else f", shape={list(shape)}"
    return tfnb.parse(f"x = Placeholder(dtype={dtype}{stated})\n{rest}")


def read(graph=None, path="photo.png", **options):
    return tfnb.read_image(path, graph, **({"pixel_range": BYTES} | options))


def write_digits(count, folder="digits.d"):
    """Writes some of the example's digits, and returns their images as stored and their labels."""
    images, labels = (array[:count] for array in tfnb.example_digits())
    levels = np.uint8((images * 255).round())
    Path(folder).mkdir()
    for at, image in enumerate(levels):
        Image.fromarray(image[..., 0]).save(f"{folder}/{at:02}.png")
    return np.float32(levels / 255), labels


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        (None, PIXELS[None]),
        ([None, None, None, None], PIXELS[None]),
        ([None, 6, 8, 3], PIXELS[None]),
        ([2, 6, 8, 3], [PIXELS, PIXELS]),
        ([None, None, 3], PIXELS),
        ([1, 3, 6, 8], [PIXELS.transpose(2, 0, 1)]),
        ([None, 3, None, None], [PIXELS.transpose(2, 0, 1)]),
        ([None, None, 6, 8], [PIXELS.transpose(2, 0, 1)]),
        ([3, 6, 8], PIXELS.transpose(2, 0, 1)),
        ([1, 6, 8, 4], [np.dstack([PIXELS, np.full((6, 8), 255)])]),
    ],
)
def test_each_pixel_is_in_its_place(stated, expected):
    np.testing.assert_array_equal(read(model(stated)), np.float32(expected), strict=True)


@pytest.mark.parametrize("stated", [[1, 6, 8, 1], [1, 1, 6, 8], [1, 6, 8], [6, 8, 1], [6, 8]])
def test_one_channel_is_the_luminance(stated):
    expected = (PIXELS @ [0.299, 0.587, 0.114]).reshape(stated)
    np.testing.assert_allclose(read(model(stated)), expected, atol=0.51)


@pytest.mark.parametrize(
    ("stated", "size", "shape"),
    [
        ([None, 20, 10, 3], None, (1, 20, 10, 3)),
        ([1, 30, None, 3], None, (1, 30, 50, 3)),
        ([1, None, 30, 3], None, (1, 18, 30, 3)),
        ([1, None, None, 3], None, (1, 307, 512, 3)),
        ([1, None, None, 3], (600, 1000), (1, 600, 1000, 3)),
        ([None, 784], None, (1, 784)),
        ([3072], None, (3072,)),
    ],
)
def test_sizes(stated, size, shape):
    Image.new("RGB", (1000, 600), "white").save("wide.png")
    array = read(model(stated), "wide.png", size=size)
    assert array.shape == shape and (array == 255).all()


def test_shrinking_averages():
    Image.fromarray(np.uint8(np.indices((64, 64)).sum(0) % 2 * 255)).save("checks.png")
    np.testing.assert_allclose(read(path="checks.png", size=(8, 8)), 127.5, atol=1)


@pytest.mark.parametrize(
    ("stated", "data_format", "shape"),
    [
        (None, "NHWC", (1, 6, 8, 1)),
        ([None] * 4, "NHWC", (1, 6, 8, 1)),
        (None, "NCHW", (1, 1, 6, 8)),
    ],
)
def test_open_channels_follow_the_first_convolution(stated, data_format, shape):
    rest = f"""
w = VarHandleOp(shape=[1, 1, 1, 2], dtype=float32)
kernel = ReadVariableOp(w, dtype=float32)
y = Conv2D(Sub(x, 0.5), kernel, strides=[1, 1, 1, 1], padding="SAME", data_format="{data_format}")
"""
    assert read(model(stated, rest=rest)).shape == shape


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_rotation(orientation, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(PIXELS).save(path := f"turned.{suffix}", exif=exif)
    with Image.open(path) as stored:
        np.testing.assert_array_equal(read(path=path)[0], ImageOps.exif_transpose(stored))


def test_a_malformed_tag_does_not_stop_the_rotation():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 6, "maker"
    # The make's text becomes the resolution, which should be a number.
    malformed = exif.tobytes().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    assert malformed != exif.tobytes()
    Image.fromarray(PIXELS).save("turned.png", exif=malformed)
    np.testing.assert_array_equal(read(path="turned.png")[0], np.rot90(PIXELS, -1))


@pytest.mark.parametrize(
    ("mode", "colour", "suffix", "options", "rgba"),
    [
        ("1", 1, "png", {}, (255, 255, 255, 255)),
        ("L", 90, "jpg", {}, (90, 90, 90, 255)),
        ("LA", (0, 51), "png", {}, (0, 0, 0, 51)),
        ("RGB", (200, 100, 0), "bmp", {}, (200, 100, 0, 255)),
        ("RGB", (200, 100, 0), "png", {"transparency": (200, 100, 0)}, (200, 100, 0, 0)),
        ("RGBA", (200, 100, 0, 102), "png", {}, (200, 100, 0, 102)),
        ("P", (200, 100, 0), "gif", {}, (200, 100, 0, 255)),
        ("P", (200, 100, 0), "png", {"transparency": b"\x66"}, (200, 100, 0, 102)),
        ("CMYK", (55, 155, 255, 0), "jpg", {}, (200, 100, 0, 255)),
        ("I;16", 90 * 257, "png", {}, (90, 90, 90, 255)),
    ],
)
def test_kinds_of_file(mode, colour, suffix, options, rgba):
    Image.new(mode, (8, 6), colour).save(path := f"plain.{suffix}", **options)
    on_white = 255 + (np.array(rgba[:3]) - 255) * rgba[3] / 255
    for expected in (rgba, on_white, [on_white @ [0.299, 0.587, 0.114]]):
        shape = (1, 6, 8, len(expected))
        np.testing.assert_allclose(
            read(model(shape), path), np.broadcast_to(expected, shape), atol=1
        )


def test_sixteen_bits_of_grey_stay_exact():
    levels = np.uint16(np.arange(48).reshape(6, 8) * 1394)
    Image.fromarray(levels).save("depth.png")
    array = read(model([6, 8], "uint16"), "depth.png", pixel_range=(0, 65535))
    np.testing.assert_array_equal(array, levels, strict=True)


@pytest.mark.parametrize(
    ("dtype", "rest", "ends", "reason"),
    [
        ("uint8", "Identity(x)", BYTES, ""),
        ("int8", "Identity(x)", (-128, 127), ""),
        ("int32", "Identity(x)", BYTES, ""),
        ("quint8", "Identity(x)", BYTES, ""),
        ("float16", "Identity(x)", (0, 1), ", which is a guess"),
        ("float32", "Sub(Mul(x, 2), 1)", (0, 1), ", which is a guess"),
        ("float32", "Sub(Mul(x, 255), 120)", (0, 1), ", which is a guess"),
        ("float32", "Mul(x, 0.0078125)", BYTES, ", since 'y' scales such values"),
        ("float64", "RealDiv(Identity(x), 255)", BYTES, ", since 'y' scales such values"),
        (
            "float32",
            "Sub(ReverseV2(x, [3]), [104, 117, 124])",
            BYTES,
            ", since 'y' scales such values",
        ),
    ],
)
def test_the_note_gives_the_range_that_was_used(dtype, rest, ends, reason):
    graph, (low, high) = model([1, 6, 8, 3], dtype, f"y = {rest}"), ends
    with pytest.warns(tfnb.TfnbWarning) as caught:
        array = tfnb.read_image("photo.png", graph)
    assert [str(warning.message) for warning in caught] == [
        f"photo.png, 6 high and 8 wide, is read as {dtype} 1×6×8×3, with pixels from {low} to "
        f"{high}{reason}; `tfnb.read_image(..., pixel_range=)` sets that"
    ]
    assert caught[0].filename == __file__ and array.dtype == graph["x"].attrs["dtype"].numpy
    np.testing.assert_allclose(array[0], low + PIXELS / 255 * (high - low), atol=1e-3)


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (1, 0)])
def test_a_range_that_is_given_needs_no_note(low, high):
    array = read(pixel_range=(low, high))
    np.testing.assert_allclose(array[0], low + PIXELS / 255 * (high - low), atol=1e-6)


@pytest.mark.parametrize(
    ("stated", "shape"), [(None, ()), ([], ()), ([None], (1,)), ([2], (2,)), ([None, 1], (1, 1))]
)
def test_a_string_gets_the_file(stated, shape):
    array = tfnb.read_image("photo.png", model(stated, "string"))
    assert array.shape == shape and set(array.flat) == {Path("photo.png").read_bytes()}


def test_the_input_that_can_hold_a_picture_is_found():
    rest = "rate = Placeholder(dtype=float32)\nstate = Placeholder(dtype=float32, shape=[1, 64])"
    graph = model([1, 6, 8, 3], rest=rest)
    assert (read(graph).shape, read(graph, input="state:0").shape) == ((1, 6, 8, 3), (1, 64))


@pytest.mark.parametrize(
    ("name", "output"), [("digits", "probabilities"), ("keras_digits", "scores")]
)
def test_a_path_as_the_feeds(name, output):
    images, labels = write_digits(1)
    for run in (lambda path: tfnb.run(name, path), tfnb.Session(name).run):
        with pytest.warns(tfnb.TfnbWarning, match="from 0 to 1"):
            scores = run(Path("digits.d/00.png"))[output]
        assert scores.argmax() == labels[0]
    np.testing.assert_allclose(read(name, "digits.d/00.png", pixel_range=(0, 1)), images)
    with pytest.raises(tfnb.TfnbError, match=r"not a path; `tfnb\.read_image`"):
        tfnb.run("digits", {"image": "photo.png"})


TWO = "z = Placeholder(dtype=float32, shape=[1, 6, 8, 3])\ny = Sub(x, z)"


@pytest.mark.parametrize(
    ("graph", "options", "reason"),
    [
        (model([None, 5]), {}, r"'x' is float32 \?×5, which cannot hold a picture"),
        (model([1, 6, 8, 3], "bool"), {}, "cannot hold a picture"),
        (model([1, 6, 8, 3], rest=TWO), {}, "name the input .* has 'x', 'z'"),
        ("tfadd", {}, "no input can hold a picture"),
        ("digits", {"input": "imgae"}, "did you mean 'image'"),
        (None, {"input": "x"}, "give its model too"),
        ("digits", {"size": (9, 9)}, "takes pictures of 8×8, not 9×9"),
        (None, {"size": (0, 4)}, "cannot be 0×4"),
        (None, {"size": (2.5, 4)}, r"cannot be 2\.5×4"),
        (None, {"size": 224}, "`size=` takes two numbers, not 224"),
        (None, {"pixel_range": (0, np.nan)}, "`pixel_range=` takes two numbers"),
        (model(None, "uint8"), {"pixel_range": (-1, 1)}, "uint8 cannot hold pixels from -1 to 1"),
        (None, {"path": PIXELS}, "the path of its file, not an ndarray"),
        (None, {"path": "none.png"}, r"cannot read none\.png"),
        (None, {"path": "."}, r"cannot read \."),
        (None, {"size": (10**5, 10**5)}, "TFNB_MAX_IMAGE_PIXELS"),
        (model([1, 10**5, 10**5, 3]), {}, "once resized.*TFNB_MAX_IMAGE_PIXELS"),
        (model([10**9, 6, 8, 3]), {}, "TFNB_MAX_TENSOR_BYTES"),
    ],
)
def test_refusals(graph, options, reason):
    with pytest.raises(tfnb.TfnbError, match=reason):
        read(graph, **options)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda content: b"", "is not a PNG, JPEG, GIF or BMP file"),
        (lambda content: b"%!PS-Adobe-3.0 EPSF-3.0\n", "is not a PNG, JPEG, GIF or BMP file"),
        (lambda content: content[:45], "is damaged"),
        (lambda content: content[:11] + b"\2" + content[12:], "is damaged"),
    ],
)
def test_bad_files(spoil, reason):
    Path("bad.png").write_bytes(spoil(Path("photo.png").read_bytes()))
    with pytest.raises(tfnb.TfnbError, match=rf"^bad\.png {reason}"):
        read(path="bad.png")


@pytest.mark.parametrize("dtype", ["float32", "string"])
def test_the_limit_on_pixels(monkeypatch, dtype):
    monkeypatch.setenv("TFNB_MAX_IMAGE_PIXELS", "48")
    read(model(None, dtype))
    monkeypatch.setenv("TFNB_MAX_IMAGE_PIXELS", "47")
    with pytest.raises(tfnb.TfnbError, match=r"photo\.png, at 6×8, is over the limit of 47 pixels"):
        read(model(None, dtype))


def test_a_folder_is_samples_in_order_of_name():
    images, labels = write_digits(12)
    Path("digits.d/notes.txt").touch()
    Path("digits.d/.DS_Store").touch()
    Path("digits.d/later").mkdir()
    Path("digits.d/11.png").rename("digits.d/later/11.PNG")
    with pytest.warns(tfnb.TfnbWarning) as caught:
        ours = tfnb.diff("digits", "digits_eight_bit", samples="digits.d", labels=labels)
    skipped, note = (str(warning.message) for warning in caught)
    assert skipped == "not used, as they are no pictures: 'notes.txt'"
    assert note.startswith("each of the 12 pictures in digits.d is read as float32 1×8×8×1")
    assert str(ours) == str(tfnb.diff("digits", "digits_eight_bit", samples=images, labels=labels))


@pytest.mark.parametrize("last_size", [(8, 8), (5, 7)])
@pytest.mark.parametrize(
    ("stated", "dtype"),
    [
        ([None, None, None, 3], "float32"),
        ([2, 8, 8, 1], "float32"),
        ([None, None, 3], "float32"),
        ([64], "float32"),
        (None, "string"),
        ([], "string"),
        ([2], "string"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*pixel_range")
def test_each_picture_is_one_sample(stated, dtype, last_size):
    write_digits(2)
    Image.new("L", last_size).save("digits.d/last.jpg")
    graph = model(stated, dtype)
    assert "3 samples" in str(tfnb.diff(graph, graph, samples="digits.d"))


@pytest.mark.parametrize("stated", [[2, 8, 8, 1], [None, None, 3]])
def test_one_picture_as_the_samples(stated):
    with pytest.warns(tfnb.TfnbWarning, match=r"^photo\.png is read as"):
        assert " 1 sample" in str(tfnb.diff(model(stated), model(stated), samples="photo.png"))


def test_folders_that_are_refused(monkeypatch):
    write_digits(3)
    Path("empty").mkdir()
    with pytest.raises(tfnb.TfnbError, match=r"empty has no files that end in \.png"):
        tfnb.diff("digits", "digits", samples="empty")
    Path("empty/cut.png").touch()
    with pytest.raises(tfnb.TfnbError, match=r"cut\.png is not a PNG"):
        tfnb.diff("digits", "digits", samples="empty")
    graph = model([None, 8, 8, 1])
    monkeypatch.setenv("TFNB_MAX_TENSOR_BYTES", "600")
    with pytest.raises(tfnb.TfnbError, match=r"the pictures in digits\.d is over the limit"):
        tfnb.diff(graph, graph, samples="digits.d")


@pytest.mark.parametrize(
    "flags",
    [
        "--image x=photo.png --image z=a=black.png",
        "--image z:0=a=black.png --image photo.png",
        "--image x=photo.png --image a=black.png",
        "--feeds z.npz --image photo.png",
    ],
)
def test_the_flag_feeds_several_inputs(tfnb_cli, flags):
    tfnb.save(model([1, 6, 8, 3], rest=TWO), "two.pb")
    Image.new("RGB", (3, 3)).save("a=black.png")
    np.savez("z.npz", z=np.full((1, 6, 8, 3), -1))
    status, _, errors = tfnb_cli(*f"run two.pb {flags} --pixel_range -1,1 -o out.npz".split())
    assert (status, errors) == (0, "")
    np.testing.assert_allclose(np.load("out.npz")["y"][0], PIXELS / 127.5, atol=1e-6)


@pytest.mark.parametrize(
    "line",
    [
        "run keras_digits --image photo.png -o out.npz",
        "run keras_digits --signature serving_default --image image=photo.png -o out.npz",
        "profile digits --image photo.png",
        "diff keras_digits keras_digits --signature serving_default --image photo.png",
        "diff digits digits_eight_bit --samples digits.d",
        "transform --in_graph digits --out_graph o --transforms fold_constants --samples digits.d",
        "hexagon digits --prepare --samples digits.d -o out.pb",
        "fuse --input_graph digits --output_graph o.pb --scope conv_2 --image photo.png --verify",
    ],
)
@pytest.mark.filterwarnings("always::tfnb.TfnbWarning")
def test_each_command_gives_the_note_once(tfnb_cli, line):
    write_digits(3)
    status, _, errors = tfnb_cli(*line.split())
    assert status == 0 and errors.count("which is a guess; --pixel_range sets that") == 1, errors


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--image photo.png --image photo.png", "'image' is fed twice"),
        ("--image imgae=photo.png", "did you mean 'image'"),
        ("--image photo.png --image_size 8x8", "--image_size takes two numbers"),
        ("--image photo.png --image_size 9,9", "takes pictures of 8×8"),
    ],
)
def test_mistakes_in_the_flags(tfnb_cli, flags, reason):
    status, _, errors = tfnb_cli(*f"run digits {flags} --pixel_range 0,1 -o out.npz".split())
    assert status != 0 and reason in errors


def test_the_magic_takes_a_variable(shell):
    shell.cell("path = 'photo.png'")
    result = shell.cell("%tfgraph run digits --image path --pixel_range 0,1 --outputs image")
    np.testing.assert_array_equal(result["image"], read("digits", pixel_range=(0, 1)))


def test_deeplab_finds_a_figure_in_a_photo_that_lies_on_its_side(corpus):
    sky, skin = (190, 205, 220), (225, 175, 145)
    pen = ImageDraw.Draw(photo := Image.new("RGB", (800, 600), sky))
    pen.ellipse((170, 370, 630, 900), "darkred")
    pen.rectangle((360, 300, 440, 400), skin)
    pen.ellipse((295, 70, 505, 290), "black")
    pen.ellipse((310, 110, 490, 350), skin)
    for box in ((350, 205, 375, 220), (425, 205, 450, 220), (370, 290, 430, 305)):
        pen.ellipse(box, "brown")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo.rotate(90, expand=True).save("figure.jpg", exif=exif)
    with pytest.warns(tfnb.TfnbWarning, match="uint8 1×384×512×3, with pixels from 0 to 255"):
        results = tfnb.trace(corpus / "more" / "deeplab_mnv2.pb", "figure.jpg")
    plot = results.show("SemanticPredictions", labels=["background", "person"])
    assert plot.kind == "mask" and plot.svg.count("<image") == 2 and "person: " in plot.svg
    mask, figure = results["SemanticPredictions"][0] == 1, np.array(photo.resize((512, 384))) != sky
    assert (mask & figure.any(2)).sum() > 0.75 * (mask | figure.any(2)).sum()
