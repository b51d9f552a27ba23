"""Tab in the magics, through a real kernel's `complete_request`."""

import os
import shlex
import shutil

import pytest

from tests.helpers.support import RESNET
from tfnb.magics import words
from tfnb.magics.completion.values import COMPLETERS
from tfnb.magics.widgets import COMMANDS


@pytest.fixture(scope="module", autouse=True)
def _models(kernel):
    for name in ("models/net.pb", "models/my net.pb", "models/it's.pb", "home/own.pb"):
        (kernel.folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(RESNET, kernel.folder / name)
    (kernel.folder / "broken.pb").write_text("no model")
    setup = """
import os
os.environ["HOME"] = os.environ["USERPROFILE"] = os.path.abspath("home")
g, heat, weights, where = tfnb.load("digits"), {"a": 1}, [1.0], "models/net.pb"
two = tfnb.parse("def f(a: int32): return a\\na, b = Split(0, [1, 2])\\ny = f(a)")
wide = tfnb.parse("\\n".join(f"NoOp(name='all/{i % 2}/n{i}')" for i in range(400)))
"""
    assert kernel.run(setup) == []


# In each line, what is typed comes before `[`, and the matches add one of the texts after it.
LINES = """
%tfgraph su[mmary]
%tfgraph help tran[sform]
%tfgraph digits[;_eight_bit]
s = %tfgraph summary tw[o]
%tfgraph summary whe[re]
%tfgraph draw g --no[_fold;_shapes]
%tfgraph g --de[pth]
%tfgraph table g --of we[ights]
%tfgraph table g --of=we[ights]
%tfgraph form h[exagon;eader]
%tfgraph form fuse digits --outputs prob[abilities]
%tfgraph explore g --colors dt[ype]
%tfgraph draw g --colors [heat]
%tfgraph draw g --depth []
%tfgraph draw g --around nothing[]
%tfgraph draw broken.pb --around []
%tfgraph draw g # prin[]
%tfgraph draw g --around conv_2/R[elu]
%tfgraph draw g --around=conv_2/R[elu]
%tfgraph draw --radius 1 digits --scope conv_1/be[ta]
%tfgraph draw {where} --around dense/Mat[Mul]
%tfgraph draw "models/my net.pb" --around dense/Mat[Mul]
%tfgraph draw ~/own.pb --around dense/Mat[Mul]
%tfgraph draw two --function [f]
%tfgraph draw two --around [Split/split_dim;Split/value;Split;y;a;b]
%tfgraph draw wide --around [all/0/;all/1/]
%tfgraph run g --outputs probabilities,conv_2/R[elu]
%tfgraph run g --outputs "probabilities, conv_2/R[elu"]
%tfgraph run two --outputs Split:[0;1]
%tfgraph run two --outputs [Split/split_dim;Split/value;Split;y;a;b]
%tfgraph run g --feeds he[at]
%tfgraph shapes g --input_shape [image=]
%tfgraph shapes g --input_shape image=1,[]
%tfgraph convert g --outputs p=prob[abilities]
%tfgraph fuse --input_graph g --inputs im[age]
%tfgraph diff g digits_eight_bit --outputs prob[abilities]
%tfgraph run keras_digits --signature [serve;serving_default]
%tfgraph transform --transforms 'remove_device fold_c[onstants']
%tfgraph transform --transforms 'round_weights(n[um_steps=]
%tfgraph header --graphs digits,models/n[et.pb]
%tfgraph summary mod[els/]
%tfgraph summary ~/[own.pb]
%tfgraph summary "models/m[y net.pb"]
%tfgraph summary 'models/my n[et.pb']
%tfgraph draw g -o models/n[et.pb]
%%tfgraph tw[o]
%%tfgraph\\ny = MatM[ul]
%%tfgraph\\nfirst = Neg(1)\\ny = Neg(fi[rst]
%%tfgraph\\ny = Neg(wei[ghts]
%%tfgraph\\ny = MatMul(x, Neg(x), transpose_[a=;b=]
%%tfgraph\\ny = Conv2D(x, w, strides=(1, 1), padding=S[AME]
%%tfgraph\\nx = Placeholder(dtype=float3[2]
%%tfgraph\\ndef more(i: int3[2]
%%tfgraph\\ndef more(i: int32): return i\\nWhile(x, cond=[more]
%%tfgraph\\ny = Neg(x)  # Re[]
%%tfgraph\\nnode { name: "x" op: "MatM[ul]
%%tfgraph\\nnode { name: "a/b" }\\nnode { input: "^a[/b]
%%tfgraph\\nnode { attr { key: "T" value { type: DT_HA[LF]
"""


@pytest.mark.parametrize("line", LINES.strip().splitlines())
def test_only_our_matches_are_offered(kernel, line):
    typed, _, endings = line.replace("\\n", "\n").removesuffix("]").partition("[")
    expected = [typed + ending for ending in endings.split(";")] if endings else []
    assert sorted(kernel.complete(typed)) == sorted(expected)


def test_the_cursor_may_be_anywhere(kernel):
    code = "x = 1\nif x:\n    d = %tfgraph draw \\\n  --around 'conv_2/R|' g\nprint(d)"
    assert kernel.complete(code) == [code.replace("|", "elu")]


def test_python_is_completed_as_ever(kernel):
    assert "%tfgraph g\nweights" in kernel.complete("%tfgraph g\nweigh")
    assert "%tfgraph {where" in kernel.complete("%tfgraph {wher")


@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_each_completed_path_opens(kernel, quote):
    lines = kernel.complete(f"found = %tfgraph {quote}models/")
    assert len(lines) == 3
    for line in lines:
        assert kernel.run(line) == []


def test_a_saved_model_offers_its_keys_and_what_diagrams_show(kernel):
    kernel.run("flat = tfnb.load('keras_digits', signature='serving_default')")
    keys = kernel.value("list(flat.signatures['serving_default'].outputs)")
    nodes = kernel.value("[node.name for node in flat]")
    typed = "%tfgraph run keras_digits --outputs "
    assert kernel.complete(typed) == [typed + name for name in dict.fromkeys([*keys, *nodes])]


def test_no_model_is_kept_and_a_changed_file_is_read_again(kernel):
    count = "(gc.collect(), sum(isinstance(o, tfnb.Graph) for o in gc.get_objects()))[1]"
    kernel.run("import gc\ntfnb.save('tfadd', 'changing.pb');")
    before, typed = kernel.value(count), "%tfgraph draw changing.pb --around x_"
    assert kernel.complete(typed) == [f"{typed}const", f"{typed}y_sum"]
    assert kernel.value(count) == before
    kernel.run("tfnb.save('digits', 'changing.pb');")
    assert kernel.complete(typed) == []


def test_the_older_interface_completes_too(kernel):
    asked = "get_ipython().complete('', '%tfgraph g --around=conv_2/R')"
    assert kernel.value(asked) == ("conv_2/R", ["conv_2/Relu"])


def test_every_argument_says_what_it_takes():
    arguments = {a for command in COMMANDS.values() for a in command.arguments if not a.is_switch}
    free = {
        argument.flags[-1]
        for argument in arguments
        if argument.placeholder not in COMPLETERS
        and "choices" not in argument.settings
        and argument.settings.get("type") is not int
    }
    assert free == {
        *("--message", "--op_definition", "--default_ops", "--image_size"),
        *("pattern", "replacement", "--where"),
    }


@pytest.mark.skipif(os.sep == "\\", reason="there a backslash is part of a path")
@pytest.mark.parametrize(
    "line", ["a '' \"b c\"d", r"a\ b \"c 'd\' " + r'"e\"\f\\"', " a#b\t--c='' "]
)
def test_lines_split_as_in_a_shell(line):
    assert words.split(line) == shlex.split(line)
