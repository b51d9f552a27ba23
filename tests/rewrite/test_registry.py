"""The table of built-in passes."""

import subprocess
import sys

import pytest

import tfnb
from tests.helpers.support import ROOT
from tfnb.rewrite.passes import BUILT_IN
from tfnb.rewrite.pipeline import registry


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_pass_is_found_and_described(name):
    assert registry.find(name).__name__ == name
    assert f"`{name}" in "".join(page.read_text() for page in ROOT.glob("docs/*.md"))


def test_a_pass_needs_no_other_module_of_passes():
    code = (
        "import sys, tfnb; tfnb.transform('tfadd', transforms='remove_device')\n"
        "print(*(name for name in sys.modules if '.passes.' in name or '.targets' in name))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert loaded == [BUILT_IN["remove_device"]]


def test_inputs_and_outputs_may_be_left_out_but_not_the_passes():
    explicit = tfnb.transform("digits", "image", "probabilities", "fold_constants")
    assert tfnb.transform("digits", transforms="fold_constants").to_proto() == explicit.to_proto()
    with pytest.raises(tfnb.TfnbError, match="as in `transforms='fold_constants'`"):
        tfnb.transform("digits", "fold_constants")
