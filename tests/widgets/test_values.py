"""The explorer's feeds, and what it shows of a run."""

import io

import numpy as np
import pytest
from PIL import Image

import tfnb
from tests.helpers.loops import CYCLE, SWITCHED
from tests.helpers.support import enter, svg_texts
from tfnb.errors import TfnbError
from tfnb.io.source import Source

IMAGES, LABELS = tfnb.example_digits()


def send(explorer, **message):
    explorer._viewer._on_message(None, message, [])
    assert not explorer._viewer.status["error"]


def pictures(explorer):
    shown = explorer._viewer.panel["values"]["pictures"]
    return {p["label"]: " ".join(svg_texts(p["svg"])) if "svg" in p else p["text"] for p in shown}


def upload(explorer, tmp_path, **files):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    explorer._feeds_panel._on_upload({(name,): Source.open(tmp_path / name) for name in files})
    return explorer._feeds_panel.message.text


def test_feeds_from_python_come_and_go():
    explorer = tfnb.explore("keras_digits")
    plain = explorer.svg
    assert explorer.feeds is None and explorer.trace is None
    explorer.feeds = {"image": IMAGES[:2]}
    np.testing.assert_equal(explorer.feeds, {"image": IMAGES[:2]})
    np.testing.assert_equal(explorer.trace.outputs, tfnb.run("keras_digits", explorer.feeds))
    assert "<image" in explorer.svg
    with pytest.raises(TfnbError, match="cannot feed 'image'"):
        explorer.feeds = {"image": [1]}
    assert len(explorer.feeds["image"]) == 2
    explorer.colors = "time"
    explorer.feeds = None
    assert (explorer.svg, explorer.colors) == (plain, "family")
    with pytest.raises(TfnbError, match="colouring by range needs `feeds=`"):
        explorer.colors = "range"


def test_the_panel_goes_through_samples_and_channels():
    explorer = tfnb.explore("digits", feeds={"image": IMAGES[:3]})
    explorer.selection = "conv_1/Conv2D"
    assert list(pictures(explorer)) == ["output", "input", "input filter"]
    choices = explorer._viewer.panel["values"]["choices"]
    assert [(choice["name"], choice["count"]) for choice in choices] == [
        *(("sample", 3), ("channel", 16))
    ]
    send(explorer, do="choose", name="sample", at=2)
    send(explorer, do="choose", name="channel", at=5)
    shown = pictures(explorer)
    assert "Sample 2 of 3; channel 5 of 16" in shown["output"]
    assert "Sample 2 of 3." in shown["input"] and "Channel 5 of 16" in shown["input filter"]
    assert any(text.startswith(f"class {LABELS[2]}: ") for text in svg_texts(explorer.svg))
    explorer.selection = "conv_2/Relu"
    assert "Sample 2 of 3" in (shown := pictures(explorer))["output"]
    assert "channel 5" not in shown["output"]


def test_the_panel_goes_through_iterations():
    explorer = tfnb.explore(CYCLE, feeds={"start": 3})
    explorer.selection = "double"

    def last_numbers():
        return [text.split()[-1] for text in pictures(explorer).values()]

    assert last_numbers() == ["192", "96", "2"]
    send(explorer, do="choose", name="iteration", at=1)
    assert last_numbers() == ["12", "6", "2"]


def test_the_panel_says_why_there_is_no_value():
    explorer = tfnb.explore(SWITCHED, feeds={"x": -1})
    explorer.selection = "keep"
    assert "branch that was not taken" in explorer._viewer.panel["values"]["remark"]


def test_kernels_show_with_no_run():
    explorer = tfnb.explore("keras_digits")
    explorer.selection = "net/conv_1/convolution"
    assert "3×3×1×12" in pictures(explorer)[""]


def test_colours_are_those_of_the_values():
    graph = tfnb.parse("x = Placeholder(dtype=float32)\nbig = Mul(x, 100.0)\ny = Relu(big)")
    explorer = tfnb.explore(graph, feeds={"x": [-10, -1, -1, 1]}, colors="sparsity")

    def ends():
        return [label for label, *_ in explorer._viewer.paint["legend"][:3:2]]

    assert ends() == ["0%", "75%"]
    explorer.colors = "range"
    assert ends() == ["10", "1000"]


def test_random_inputs_and_missing_fields_are_owned_up_to():
    lines = [f"x{at} = Placeholder(dtype=float32, shape=[])" for at in range(42)]
    graph = tfnb.parse("\n".join([*lines, f"y = AddN([{', '.join(f'x{n}' for n in range(42))}])"]))
    explorer = tfnb.explore(graph, feeds={})
    assert "The inputs are random" in explorer._viewer.view["notes"]
    assert "the other 2 " in explorer._feeds_panel._more.text


def test_typed_feeds():
    explorer = tfnb.explore(SWITCHED)
    explorer._tools.values.value = True
    (field,) = explorer._feeds_panel._fields.fields.values()
    enter(field.control, "-2.5")
    assert explorer.trace["y"] == 2.5
    enter(field.control, "[1,")
    assert "cannot read '[1,'" in field.message.text and explorer.trace["y"] == 2.5
    explorer.feeds = {"x": 7}
    assert (field.value, field.message.text, explorer.trace["y"]) == ("", "", 7)


def test_uploads(tmp_path):
    explorer, file = tfnb.explore("keras_digits"), io.BytesIO()
    Image.fromarray(np.uint8(IMAGES[1, ..., 0] * 255)).save(file, "png")
    said = upload(
        explorer, tmp_path, **{"a.png": file.getvalue(), "l.txt": b"\n".join([b"x"] * 10)}
    )
    assert "with pixels from 0 to 1" in said
    np.testing.assert_allclose(explorer.feeds["image"], IMAGES[1:2], atol=0.01)
    assert any(text.startswith("x: ") for text in svg_texts(explorer.svg))
    explorer._feeds_panel._range.value = (-1, 1)
    assert explorer.feeds["image"].min() == -1
    np.savez(file := io.BytesIO(), IMAGES[:5])
    assert upload(explorer, tmp_path, **{"a.npz": file.getvalue()}) == ""
    np.testing.assert_equal(explorer.feeds, {"image": IMAGES[:5]})
    for name in ("notes.pdf", "broken.npz", "broken.png"):
        assert name in upload(explorer, tmp_path, **{name: b"not that"})
        assert len(explorer.feeds["image"]) == 5
    np.savez(file := io.BytesIO(), tokens=[1])
    assert "cannot feed 'tokens'" in upload(explorer, tmp_path, **{"b.npz": file.getvalue()})
    picture = (tmp_path / "a.png").read_bytes()
    upload(explorer, tmp_path, **{"a.png": picture, "b.png": picture})
    assert explorer.feeds["image"].shape == (2, 8, 8, 1)


def test_values_follow_an_edit():
    explorer = tfnb.explore("digits", feeds={"image": IMAGES[:1]})
    send(explorer, do="edit", kind="rename", targets=["image"], text="pixels")
    send(explorer, do="edit", kind="bypass", targets=["conv_1/Relu"])
    expected = tfnb.run(explorer.edited, {"pixels": IMAGES[:1]})
    np.testing.assert_equal(explorer.trace.outputs, expected)
    send(explorer, do="edit", kind="input", targets=["pool"])
    assert explorer.trace is None and explorer._tools.values.value
    assert "The edited graph has no values" in explorer._feeds_panel.message.text


def test_a_trace_opens_as_it_ran():
    traced = tfnb.trace("digits", {"image": IMAGES[:1]}, "conv_1/Relu")
    explorer = tfnb.explore(traced)
    assert explorer.trace is traced and "Softmax" not in svg_texts(explorer.svg)


def test_the_gallery_shows_the_values_until_a_feed_changes():
    gallery = tfnb.gallery("tfmatmulandadd")
    assert "[[19, 22], [43, 50]]" in svg_texts(gallery._viewer.svg)
    next(iter(gallery._feeds.fields.values())).value = "[[0, 0], [0, 0]]"
    assert "[[19, 22], [43, 50]]" not in svg_texts(gallery._viewer.svg)
