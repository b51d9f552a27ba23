"""What a real kernel sends to the page for the magics."""

import re

import pytest

from tests.helpers.support import TEXT


def warnings_in(outputs):
    return "".join(output["text"] for output in outputs if output.get("name") == "stderr")


def test_a_function_reads_the_cells_name_and_not_the_notebooks(kernel):
    kernel.run("n = 3")
    outputs = kernel.run(
        "%%tfgraph summing\n"
        "def more(i: int32, total: int32): return Less(i, n)\n"
        "def step(i: int32, total: int32): return AddV2(i, 1), AddV2(total, i)\n"
        "n = Placeholder(dtype=int32, shape=[])\n"
        "i, total = While([0, 0], cond=more, body=step)"
    )
    assert ["text/html" in output["data"] for output in outputs] == [True]
    kernel.run("feeds = {'n': 10}\nfound = %tfgraph run summing --feeds feeds --outputs i,total")
    assert kernel.value("{k: int(v) for k, v in found.items()}") == {"i": 10, "total": 45}


def test_a_misspelt_op_gets_a_remark_and_the_graph_shows(kernel):
    cell = "%%tfgraph\n" + TEXT.replace('"Placeholder"', '"Placehodler"')
    outputs = kernel.run(cell)
    assert "'x' has op 'Placehodler'" in warnings_in(outputs)
    assert "did you mean 'Placeholder'?" in warnings_in(outputs)
    assert "<svg" in outputs[-1]["data"]["text/html"]
    kernel.run("tfnb.register_op('Placehodler', lambda: 0)")
    assert warnings_in(kernel.run(cell)) == ""


def test_a_function_that_misfits_gets_a_remark(kernel):
    outputs = kernel.run("%%tfgraph\ndef f(a: int32): return a\ny = While([1, 2], cond=f, body=f)")
    assert "passes 2 arguments, but its body 'f' takes 1" in warnings_in(outputs)


@pytest.mark.parametrize(
    "line",
    [
        "%tfgraph",
        "%tfgraph --help",
        "%tfgraph draw --help",
        "%tfgraph dump tfadd",
        "%tfgraph summary tfadd --json",
        "%tfgraph shapes tfadd --json",
        "%tfgraph table tfadd --format csv",
        "%tfgraph table tfadd --format json",
        "%tfgraph table tfadd --format text",
        "%tfgraph diff digits digits_eight_bit --format csv",
        "%tfgraph tfcompile-config tfadd --fetches x_y_sum",
        "tfnb.dump('tfadd')",
        "tfnb.tfcompile_config('tfadd', [], 'x_y_sum')",
    ],
)
def test_text_shows_as_its_lines_and_stays_a_string(kernel, line):
    (output,) = kernel.run(f"text = {line}\ntext")
    assert output["data"] == {"text/plain": kernel.value("isinstance(text, str) and str(text)")}
    assert output["data"]["text/plain"].count("\n") > 1


def test_text_in_a_list_is_quoted_and_long_text_says_that_it_is_cut(kernel):
    (output,) = kernel.run("from tfnb.display import Text\n[Text('a\\nb')]")
    assert output["data"]["text/plain"] == r"['a\nb']"
    (output,) = kernel.run("Text('a' * 200_007)")
    assert output["data"]["text/plain"].startswith("a" * 200_000 + "\n[7 more characters")


def test_a_model_alone_takes_the_flags_of_draw(kernel):
    flags = "--depth 1 --direction lr --max_nodes 30 --no_shapes"
    shown, drawn = (kernel.run(f"%tfgraph {verb} digits {flags}") for verb in ("", "draw"))
    assert shown[0]["data"] == drawn[0]["data"]
    kernel.run("flat = %tfgraph keras_digits --signature serving_default")
    assert kernel.value("isinstance(flat, tfnb.Graph)")


@pytest.mark.parametrize(
    "cell",
    [
        "%tfgraph saved",
        "%tfgraph draw saved",
        "%tfgraph transform --in_graph saved --transforms remove_device",
        "%%tfgraph saved\nx = Placeholder(dtype=float32)\ny = Neg(x)\nScalarSummary('y', y)",
    ],
)
def test_a_note_under_a_diagram_can_be_followed(kernel, cell):
    kernel.run("saved = tfnb.example('tfadd_with_ckpt_saver')")
    text = kernel.run(cell)[-1]["data"]["text/plain"]
    advice = re.search(r"Set aside.*?((%tfgraph MODEL )?--everything)", text)
    line = advice[1].replace("MODEL", "saved") if advice[2] else f"{cell} {advice[1]}"
    assert "Set aside" not in kernel.run(line)[-1]["data"]["text/plain"]


def test_the_help_of_transform_lists_the_passes(kernel, tfnb_cli):
    kernel.run(
        "def mine(graph, context, *, gain: float, times=2):\n  'Scales.'\n  return graph\n"
        "tfnb.register_transform('mine', mine)"
    )
    text = kernel.run("%tfgraph transform --help")[0]["data"]["text/plain"]
    assert "  mine(gain=NUMBER, times=2)\n      Scales.\n" in text
    for listed in (text, tfnb_cli("transform", "--help")[1]):
        assert "  round_weights(num_steps=256)\n      Moves each weight" in listed
