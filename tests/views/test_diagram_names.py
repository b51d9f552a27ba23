import pytest

import tfnb
from tests.helpers.support import sketch
from tests.views.test_diagram import outline
from tfnb import TfnbError
from tfnb.views.diagram.units import Mark


def layers():
    return sketch(
        "x Placeholder",
        "ln/gamma VariableV2",
        "net/ln/Neg Neg x",
        "net/ln/Mul Mul net/ln/Neg ln/gamma",
        "net/head/Neg Neg net/ln/Mul",
        "net/head/Relu Relu net/head/Neg",
    )


def focus(model, around):
    (box,) = (box for box in tfnb.diagram(model, around=around)._picture.boxes if box.is_focus)
    return box.nodes[0].name


@pytest.mark.parametrize("name", ["ln", "net/ln", "Mul", "ln/Mul", "^net/ln/Mul", "net/ln/Mul:0"])
def test_around_takes_a_layer_or_the_end_of_a_name(name):
    assert focus(layers(), name) == "net/ln/Mul"


def test_around_takes_keys_and_aliases():
    model = tfnb.example("keras_digits")
    signature = next(iter(model.signatures.values()))
    for key in (*signature.inputs, *signature.outputs):
        assert f"key {key}" in outline(model, around=key, radius=0)
    assert focus(tfnb.parse("x = Placeholder(dtype=float32)\na, b = Split(0, x, num_split=2)"), "b")


def test_scope_takes_the_end_of_a_name():
    drawn = outline(layers(), scope="head")
    assert drawn == outline(layers(), scope="net/head") + "\n'head' is taken as 'net/head'."


def test_a_scope_of_weights_names_the_layer_that_reads_them():
    assert "scope='net/ln'" in outline(layers(), scope="ln")


def test_an_end_that_several_names_share_lists_them():
    with pytest.raises(TfnbError, match=r"net/head/Neg.*net/ln/Neg"):
        tfnb.diagram(layers(), around="Neg")


def test_a_closed_scope_is_outlined_for_the_output_in_it():
    drawn = tfnb.diagram(layers(), depth=2)
    marks = {box.title: box.mark for box in drawn._picture.boxes if box.is_group}
    assert marks == {"ln": None, "head": Mark.OUTPUT} and "output" in dict(drawn.legend)
