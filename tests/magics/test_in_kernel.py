"""What a real kernel sends to the page for the magics."""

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
