"""One notebook in Jupyter Notebook, in Voilà and through nbconvert, as Chromium shows it.

The Notebook is whichever is installed: 7 in development, and 6 beside the lowest dependencies.
"""

import subprocess
import sys
from functools import partial
from importlib.metadata import version

import nbformat
import pytest
from playwright.sync_api import expect

import tfnb
from tests.helpers import lab as jupyter
from tests.helpers.lab import BASE_URL, box, press, until

CELLS = {
    "notation": "%%tfgraph g\nx = Placeholder(dtype=float32, shape=[2])\ndoubled = Add(x, x)",
    "table": "%tfgraph table digits --of weights",
    "help": "%tfgraph --help",
    "explorer": "%tfgraph explore digits",
    "form": "%tfgraph form hexagon digits",
    "upload": "%tfgraph explore",
}
# The page's script for whether the kernel is ready, for running every cell, and for saving.
CLASSIC = (
    "window.Jupyter?.notebook?.kernel?.info_reply?.status == 'ok'"
    " && 'jupyter.widget' in Jupyter.notebook.kernel.comm_manager.targets",
    "Jupyter.notebook.execute_all_cells()",
    "Jupyter.notebook.save_notebook()",
)
CURRENT = (
    "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'",
    "jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})",
    "jupyterapp.commands.execute('docmanager:save').then(() => {})",
)


@pytest.fixture(scope="module")
def browser(chromium):
    with jupyter.launched(chromium) as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1400, "height": 1000}) as page:
        page.set_default_timeout(60_000)
        yield page


@pytest.fixture
def path(tmp_path):
    return jupyter.write_notebook(tmp_path, *CELLS.values())


def output(page, name):
    cell = page.locator(".jp-CodeCell, .code_cell").nth(list(CELLS).index(name) + 1)
    return cell.locator(".jp-OutputArea, .output").first


def check_magics(page):
    output(page, "notation").locator("svg text", has_text="doubled").wait_for()
    expect(output(page, "table").locator("table")).to_contain_text("conv_1/kernel")
    assert any(line.split()[:1] == ["draw"] for line in lines(output(page, "help")))
    expect(page.locator(".output_error, [data-mime-type$='.stderr']")).to_have_count(0)


def lines(out):
    expect(out).to_contain_text("draw")
    return out.inner_text().splitlines()


def use_widgets(page, folder):
    out = output(page, "explorer")
    box(out, "conv_1/Conv2D").click()
    expect(out.locator(".tfnb-panel")).to_contain_text("float32 ?×8×8×16")
    out.locator(".tfnb-search input").press_sequentially("pool")
    page.keyboard.press("Enter")
    expect(out.locator(".node.tfnb-selected")).to_have_attribute("data-name", "pool")

    out = output(page, "form")
    press(out, "Prepare the float model")
    expect(out).to_contain_text("The DSP takes all")
    press(out, "Rewrite")
    expect(out).to_contain_text("Rewritten")
    with page.expect_download() as download:
        press(out, "Download")
    assert "RemoteFusedGraphExecute" in {node.op for node in tfnb.load(download.value.path())}

    out = output(page, "upload")
    model = tfnb.save("tfgather", folder / "mine.pb")
    out.locator("input[type=file]").first.set_input_files(model)
    box(out, "gather_output").click()
    expect(out.locator(".tfnb-name")).to_have_text("gather_output")
    expect(page.locator(".tfnb-saved:visible, .tfnb-no-kernel")).to_have_count(0)


def open_exported(page, path, *options):
    """Converts a notebook to HTML, and opens that with no network."""
    command = [sys.executable, "-m", "nbconvert", "--to", "html", *options, path]
    subprocess.run(command, env=jupyter.environment(path.parent), check=True)
    page.goto(path.with_suffix(".html").as_uri())
    check_magics(page)


def check_pictures(out, count=1):
    pictures = out.locator("img:visible, svg:visible")
    expect(pictures).to_have_count(count)
    for picture in pictures.all():
        until(partial(picture.evaluate, "it => it.naturalWidth ?? it.childElementCount"))
        assert picture.bounding_box()["height"] > 50


def test_notebook_and_the_export_of_what_it_saves(page, path):
    is_classic = version("notebook").startswith("6.")
    is_ready, run_all, save = CLASSIC if is_classic else CURRENT
    options = ["--allow-root", "--ip=127.0.0.1"]
    if is_classic:
        options += [f"--NotebookApp.base_url={BASE_URL}"]
    else:
        options += [f"--ServerApp.base_url={BASE_URL}", "--expose-app-in-browser"]
    with jupyter.serving(path.parent, "notebook", *options) as (url, token):
        page.goto(f"{url}notebooks/{path.name}?token={token}")
        page.wait_for_function(is_ready)
        page.evaluate(run_all)
        check_magics(page)
        use_widgets(page, path.parent)

        def is_saved_with_the_upload():
            page.evaluate(save)
            return "gather_output" in str(nbformat.read(path, 4).cells[-1].outputs)

        until(is_saved_with_the_upload)
    open_exported(page, path)
    for name in ("explorer", "upload"):
        check_pictures(output(page, name))
    check_pictures(output(page, "form"), 3)  # Its diagram, the error's plot and a step's diff.


def test_voila(page, path):
    options = ["--Voila.ip=127.0.0.1", f"--Voila.base_url={BASE_URL}", "--Voila.auto_token=True"]
    with jupyter.serving(path.parent, "voila", *options, path.name) as (url, token):
        page.goto(f"{url}?token={token}")
        check_magics(page)
        use_widgets(page, path.parent)


def test_nbconvert_executing(page, path):
    open_exported(page, path, "--execute")
    for name in ("explorer", "form"):
        check_pictures(output(page, name))
    expect(output(page, "upload")).to_contain_text("Run this cell")
