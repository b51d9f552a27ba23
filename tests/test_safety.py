"""Nothing is lost, and nothing in a graph is executed."""

import csv
import html
import io
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tfnb
from tests.helpers.command_lines import COMMANDS
from tests.helpers.support import RESNET, ROOT, TEXT, svg_texts
from tfnb import TfnbError, cli
from tfnb.io import atomic
from tfnb.io.arrays import load_arrays
from tfnb.widgets.fusion import fusion_form
from tfnb.widgets.readiness import hexagon_form

HOSTILE = "=1+1<script>\"'\\N]]>&$(touch made)`id`*/??/\x1b[2J\x9b\r=2+2\n\u202e"


@pytest.mark.parametrize("name", ["graph.pb", "graph.pbtxt"])
def test_saving_over_the_source(name, tmp_path):
    before = (path := tfnb.save(RESNET, tmp_path / name)).read_bytes()
    assert cli.main(["convert", str(path), "-o", str(path)]) == 0
    assert path.read_bytes() == before


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_an_interrupted_write(error, tmp_path):
    def chunks():
        yield b"new"
        raise error

    (path := tmp_path / "old").write_bytes(b"old")
    with pytest.raises(error):
        atomic.write(path, chunks())
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_killed_write(tmp_path):
    (path := tmp_path / "old").write_bytes(b"old")
    code = "import os, sys; from tfnb.io.atomic import write; "
    code += "write(sys.argv[1], (c or os._exit(9) for c in (bytes(99999), None)))"
    assert subprocess.run([sys.executable, "-c", code, path], cwd=ROOT).returncode == 9
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize(
    "write",
    [
        lambda path: tfnb.save(RESNET, path),
        lambda path: tfnb.save_checkpoint({"w": np.ones(1000)}, path),
        lambda path: tfnb.header([RESNET]).save(path),
    ],
)
def test_a_full_disk(write, tmp_path):
    """A cap on file size fails a write part of the way, as a full disk does."""
    path = write(tmp_path / "out")
    path.write_bytes(b"old")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        with pytest.raises(TfnbError, match="cannot write"):
            write(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        signal.signal(signal.SIGXFSZ, handler)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_checkpoint_that_changes_after_loading(tmp_path):
    path = tfnb.save_checkpoint({"w": [1.0]}, tmp_path / "model.ckpt")
    first = tfnb.load_checkpoint(path)
    tfnb.save_checkpoint({"w": [2.0]}, path)
    second = tfnb.load_checkpoint(path)
    os.truncate(path, 10)
    assert first["w"] == [1.0] and second["w"] == [2.0]


@pytest.mark.parametrize(
    "call",
    [
        "ReadFile(old)",
        "WriteFile(new, 'text')",
        "MatchingFiles(old)",
        "RestoreV2(old, ['w'], [''], dtypes=[float32])",
        "SaveV2(new, ['w'], [''], [1.0])",
        "ImmutableConst(dtype=uint8, shape=[3], memory_region_name=old)",
        "InitializeTableFromTextFileV2(HashTableV2(key_dtype=string, value_dtype=int64), old, "
        "key_index=-2, value_index=-1)",
    ],
)
def test_ops_that_name_files_do_not_run(call, tmp_path):
    (tmp_path / "old").write_bytes(b"old")
    paths = {name: str(tmp_path / name) for name in ("old", "new")}
    graph = tfnb.parse(f"y = Identity(1, control_inputs=[{call}])", paths)
    reads_assets = call.startswith(("ReadFile", "InitializeTable"))
    with pytest.raises(TfnbError, match="reads no other file" if reads_assets else "no kernel"):
        tfnb.run(graph, {}, "y")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_printing_to_a_file_prints_to_stderr(tmp_path, capsys):
    values = {"text": HOSTILE, "stream": f"file://{tmp_path}/new"}
    code = "y = Identity(1, control_inputs=[PrintV2(text, output_stream=stream)])"
    tfnb.run(tfnb.parse(code, values), {}, "y")
    assert "\\x1b[2J" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_no_kernel_can_reach_a_file():
    reach = r"^\s*(from|import) (os|pathlib|shutil|subprocess|socket|pickle|tfnb\.io)\b"
    reach += r"|(?<![\w.])(open|eval|exec)\(|\bnp\.(load|save|fromfile|memmap)|\.tofile\("
    for module in (ROOT / "tfnb" / "ops").rglob("*.py"):
        assert not re.search(reach, module.read_text(encoding="utf-8"), re.MULTILINE), module


def test_feeds_are_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "made",)

    np.savez(tmp_path / "in.npz", x=np.array([Trap()]))
    with pytest.raises(TfnbError, match="dtype 'S' or 'U'"):
        load_arrays(tmp_path / "in.npz")
    assert not (tmp_path / "made").exists()


def hostile(part):
    """Returns `x`, `one` and `y`, with hostile text for one kind of name."""
    message = tfnb.parse(TEXT).to_proto()
    _, constant, last = message.node
    last.name = "y"
    if part == "name":
        constant.name = last.input[1] = HOSTILE
        message.node.add(name=f"{HOSTILE}/end", op="Neg", input=["y"], attr=last.attr)
    elif part == "op":
        last.op = HOSTILE
    elif part == "input":
        last.input.append(HOSTILE)
    else:
        last.device, last.attr[HOSTILE].s = HOSTILE, HOSTILE.encode()
        last.attr["f"].func.name, last.attr["g"].placeholder = HOSTILE, HOSTILE
        function = message.library.function.add(signature={"name": HOSTILE})
        function.node_def.add(name=HOSTILE, op=HOSTILE)
    return tfnb.load(message.SerializeToString())


PARTS = pytest.mark.parametrize("part", ["name", "op", "input", "others"])


@PARTS
def test_graph_text_in_a_terminal(part, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tfnb.save(hostile(part), "M")
    tfnb.save(tfnb.parse(TEXT), "plain")
    np.savez("in.npz", x=np.float32(1))
    tables = [f"table M --functions --of {of} --format " for of in ("nodes", "attrs", "ops")]
    more = [table + form for table in tables for form in ("text", "csv", "json")]
    more += ["draw M", "dump M", "shapes M --json", "diff M plain", "hexagon M --report"]
    for line in COMMANDS + more:
        cli.main(line.split())
        assert "".join(capsys.readouterr()).replace("\n", "").isprintable(), line


@PARTS
@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
def test_graph_text_in_html_svg_and_dot(part):
    graph = hostile(part)
    drawn = tfnb.diagram(graph, everything=True)
    results = [graph, drawn, tfnb.summary(graph), tfnb.check(graph)]
    results += [tfnb.shapes(graph)] if part != "input" else []
    results += [tfnb.diff(graph, tfnb.parse(TEXT)), tfnb.header([graph])]
    pages = [result._repr_mimebundle_().get("text/html", "") for result in results]
    for page in [*pages, tfnb.nodes(graph)._repr_html_(), drawn.svg, drawn.dot]:
        assert "<script" not in page
    assert svg_texts(drawn.svg)


@PARTS
def test_graph_text_in_csv(part, tmp_path, capsys):
    cli.main(["table", str(tfnb.save(hostile(part), tmp_path / "M")), "--format", "csv"])
    rows = list(csv.reader(io.StringIO(capsys.readouterr().out, newline=None)))
    assert len(rows) == len(hostile(part)) + 1
    assert not any(cell.startswith("=") for row in rows for cell in row)


@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
def test_graph_text_in_cpp():
    (line,) = (row for row in tfnb.header([hostile("op")]).text.split("\n") if "1+1" in row)
    literal = re.fullmatch(r' *"((?:[ !#->@-\[\]-~]|\\[0-7]{3})*)",', line)[1]
    assert literal.encode().decode("unicode_escape").encode("latin-1") == HOSTILE.encode()


@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
@pytest.mark.parametrize("form", [fusion_form, hexagon_form])
def test_graph_text_in_shell_commands(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Forms refuse the names that TensorFlow does, which leaves `>`.
    name, path = "a>b", "-$(id) `id`';<script>.pb"
    graph = tfnb.parse("x = Placeholder(dtype=float32, shape=[2])\ny = Relu(Relu(x))")
    tfnb.save(graph.with_nodes([*graph.nodes[:2], graph["y"].replace(name=name)]), path)
    shown = form(path, inputs="x", outputs=name)
    (shown._apply if form is fusion_form else shown._rewrite).click()
    assert f"--outputs={name}" in shlex.split(shown.shell)
    assert "<script" not in shown._code.value and shown.shell in html.unescape(shown._code.value)
    assert cli.main(shlex.split(shown.shell)[1:]) == 0
