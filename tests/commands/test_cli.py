import json
import subprocess
import sys

import pytest

import tfnb
from tests.helpers.support import RESNET, TEXT
from tfnb.commands import COMMANDS


def test_summary(tfnb_cli):
    status, out, err = tfnb_cli("summary", RESNET, "--json")
    about = json.loads(out)
    assert (status, err, about["nodes"], about["functions"]) == (0, "", 104, 0)
    assert about["inputs"] == [{"name": "image", "dtype": "float32", "shape": [None, 32, 32, 3]}]
    assert "14,874 parameters" in tfnb_cli("summary", RESNET)[1]


def test_table(tfnb_cli):
    assert tfnb_cli("table", RESNET)[1].count("\n") == 105
    assert tfnb_cli("table", RESNET, "--of=ops", "--format=csv")[1].startswith("op,family,count\n")
    rows = json.loads(tfnb_cli("table", RESNET, "--of", "weights", "--format", "json")[1])
    assert rows[0]["shape"] == [3, 3, 3, 16]


def test_draw_dump_and_convert(tfnb_cli, tmp_path):
    status, out, err = tfnb_cli("draw", RESNET, "-o", tmp_path / "a.svg", "--depth", 1)
    assert (status, out) == (0, "") and err.startswith("note: Closed: 5 groups")
    assert (tmp_path / "a.svg").read_text() == tfnb.diagram(RESNET, depth=1).svg
    assert tfnb_cli("dump", RESNET, "--message", "a b")[1] == tfnb.dump(RESNET, "a b")
    assert tfnb_cli("convert", RESNET, "-o", tmp_path / "a.pbtxt") == (0, "", "")
    assert tfnb.load(tmp_path / "a.pbtxt").to_proto() == tfnb.load(RESNET).to_proto()


def test_check_fails_on_problems_and_warnings_go_to_stderr(tfnb_cli, tmp_path):
    assert tfnb_cli("check", RESNET)[0] == 0
    (path := tmp_path / "g.pbtxt").write_text(TEXT.replace('input: "one"', 'input: "two" odd: 1'))
    status, out, err = tfnb_cli("check", path)
    assert status == 1 and out.startswith("missing input: 'sum' reads 'two'")
    assert err == f"warning: {path}, line 17: skipped unknown field 'odd'\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["summary", "absent.pb"], 1, "no such file"),
        (["draw", RESNET, "-o", "x.svg", "--around", "stem/Rleu"], 1, "did you mean 'stem/Relu'"),
        (["convert", RESNET, "-o", RESNET.parent], 1, "cannot write"),
        (["sumary", RESNET], 2, "did you mean 'summary'"),
        ([RESNET], 2, "try `tfnb summary"),
        (["draw", RESNET, "--dept", 1], 2, "did you mean '--depth'"),
        (["draw", RESNET], 2, "say where to draw"),
        (["table", RESNET, "--of", "cats"], 2, "invalid choice"),
        (["summary"], 2, "MODEL"),
    ],
)
def test_a_mistake_is_one_line(tfnb_cli, arguments, status, message):
    result = tfnb_cli(*arguments)
    assert result[:2] == (status, "") and message in result[2] and result[2].count("\n") == 1


@pytest.mark.parametrize("name", COMMANDS)
def test_help(tfnb_cli, name):
    assert name in tfnb_cli("--help")[1]
    status, out, _ = tfnb_cli(name, "--help")
    assert status == 0 and out.startswith(f"usage: tfnb {name}")


def test_help_on_help_is_the_overview(tfnb_cli):
    assert tfnb_cli("help", "help") == tfnb_cli("help", "--help") == tfnb_cli("--help")


def test_a_closed_pipe_is_not_an_error():
    command = [sys.executable, "-m", "tfnb", "table", RESNET, "--of", "attrs"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() == 0


def test_only_what_is_used_is_imported():
    code = (
        "import sys, tfnb; assert 'numpy' not in sys.modules\n"
        f"from tfnb.cli import main; main(['summary', {str(RESNET)!r}])\n"
        "print({'pandas', 'IPython', 'graphviz', 'scipy', 'tensorflow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


def test_as_a_module():
    done = subprocess.run([sys.executable, "-m", "tfnb", "summary", "tfadd"], capture_output=True)
    assert b"3 nodes" in done.stdout
