"""An example's name works wherever a model does."""

import pytest

import tfnb
from tfnb.examples import NAMES


@pytest.mark.parametrize("name", NAMES)
def test_load_takes_the_name(name):
    loaded, example = tfnb.load(name), tfnb.example(name)
    if example.origin.lite:
        assert str(tfnb.summary(loaded)) == str(tfnb.summary(example))
    else:
        assert loaded.to_proto() == example.to_proto()


def test_the_widgets_take_the_name():
    assert len(tfnb.explore("digits").graph) == 49
    assert tfnb.header_form("digits").result.text == tfnb.header("digits").text


@pytest.mark.parametrize("file", ["digits", "digits.meta"])
def test_a_file_of_that_name_wins(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tfnb.save("tfadd", "sum.pb").rename(file)
    assert len(tfnb.load("digits")) == 3


def test_a_path_is_never_an_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in ("./digits", tmp_path / "digits"):
        with pytest.raises(tfnb.TfnbError, match="no such file"):
            tfnb.load(path)


def test_a_misspelt_name():
    with pytest.raises(tfnb.TfnbError, match="did you mean 'digits'"):
        tfnb.load("digts")


@pytest.mark.parametrize("name", ["digits", "keras_digits", "keras_lstm_lite"])
def test_an_error_while_loading_gives_the_name(name, monkeypatch):
    monkeypatch.setenv("TFNB_MAX_NODES", "3")
    with pytest.raises(tfnb.TfnbError, match=f"^{name} is over the limit of 3 nodes"):
        tfnb.load(name)
