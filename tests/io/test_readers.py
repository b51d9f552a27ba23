"""Adding a format, tried with the reader that the guide shows."""

import re

import pytest
from google.protobuf import json_format

import tfnb
from tests.helpers.support import ROOT
from tfnb.io.formats import readers


@pytest.fixture
def json_file(monkeypatch, tmp_path):
    guide = (ROOT / "docs/development.md").read_text()
    code = re.search(r"(?s)## Adding a file format.*?```python\n(.*?)```", guide)[1]
    exec(code, defined := {})
    reader = readers.Reader(defined["recognises"], defined["read"])
    monkeypatch.setattr(readers, "READERS", {"JSON": reader, **readers.READERS})
    path = tmp_path / "graph.json"
    path.write_text(json_format.MessageToJson(tfnb.load("tfadd").to_proto()))
    return path


def test_a_new_reader_serves_load(json_file):
    assert tfnb.load(json_file).to_proto() == tfnb.load("tfadd").to_proto()


def test_a_format_with_no_writer_is_not_saved_over(json_file):
    before = json_file.read_bytes()
    with pytest.raises(tfnb.TfnbError, match="only reads its format"):
        tfnb.save(json_file, json_file)
    assert json_file.read_bytes() == before
