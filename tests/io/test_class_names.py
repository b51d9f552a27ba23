"""Files of class names, as people save them."""

import pytest

from tfnb import TfnbError
from tfnb.io.class_names import load_class_names


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", " \n"])
def test_each_line_is_a_class(tmp_path, end):
    names = ["[UNK]", "", "item", "tench, Tinca tinca", "猫"]
    (path := tmp_path / "labels.txt").write_bytes(end.join([*names, "", ""]).encode("utf-8-sig"))
    assert load_class_names(path) == names


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b'# COCO\nitem {\n  id: 1\n  name: "cat"\n}\n', "JSON or a label map"),
        (b'{"0": ["n01", "cat"]}', "JSON or a label map"),
        (b'[\n  "cat",\n  "dog"\n]', "JSON or a label map"),
        # What Python's `csv` writes on Windows, unless it is given `newline=""`.
        (b"cat\r\r\ndog\r\r\nbird\r\r\n", "a blank line after each label"),
        ("café".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_file_whose_lines_are_not_classes_is_refused(tmp_path, content, reason):
    (path := tmp_path / "labels.txt").write_bytes(content)
    with pytest.raises(TfnbError, match=reason):
        load_class_names(path)
