"""What becomes of a widget on the page when its kernel goes, and when the notebook opens again."""

import nbformat
from playwright.sync_api import expect

import tfnb
from tests.helpers.lab import box, until

SESSION = "jupyterapp.shell.currentWidget.sessionContext"
PAIR = "import ipywidgets as w\nw.HBox([tfnb.explore('tfadd'), w.VBox([tfnb.explore('tfmatmul')])])"


def test_a_saved_notebook_shows_pictures(lab, tmp_path):
    with lab.notebook("%tfgraph explore", PAIR, "%tfgraph form gallery", height=2400) as notebook:
        page, outputs = notebook.page, [notebook.run(at) for at in (1, 2, 3)]
        model = tfnb.save("tfgather", tmp_path / "mine.pb")
        outputs[0].locator("input[type=file]").first.set_input_files(model)
        expect(box(outputs[0], "gather_output")).to_be_visible()
        for name in ("x_y_sum", "x_y_prod"):
            expect(box(outputs[1], name)).to_be_in_viewport()
        widths = [
            stage.bounding_box()["width"] for stage in outputs[1].locator(".tfnb-stage").all()
        ]
        assert len(widths) == 2 and min(widths) > 500
        expect(page.locator(".tfnb-saved:visible")).to_have_count(0)
        notebook.value("None")
        notebook.command("docmanager:save")

        page.evaluate(f"{SESSION}.shutdown()")
        expect(page.get_by_text("The kernel behind this widget has stopped")).to_have_count(4)
        expect(outputs[2].locator("[inert] button", has_text="Run")).to_have_count(1)
        outputs[0].locator(".tfnb-stage").click()
        assert not notebook.errors

        path = lab.folder / page.evaluate(f"{SESSION}.path")
        stored = nbformat.read(path, 4)
        assert "gather_output" in stored.cells[1].outputs[1].data["image/svg+xml"]
        stored.cells[0].source += "\n# Changed elsewhere, and so not trusted."
        nbformat.write(stored, lab.folder / "untrusted.ipynb")
        for name, is_trusted in (("untrusted.ipynb", False), (path.name, True)):
            notebook.command("application:close-all")
            notebook.command("docmanager:open", {"path": name})
            page.wait_for_function(f"{SESSION}?.session?.kernel?.status == 'idle'")
            images = page.locator(".jp-OutputArea img:visible")
            expect(images).to_have_count(4)
            until(lambda: all(i.evaluate("i => i.naturalWidth") for i in images.all()))  # noqa: B023
            assert bool(page.locator(".tfnb-saved > style").count()) == is_trusted
            text = page.locator(".jp-Notebook:visible").inner_text()
            assert (
                text.count("Run this cell") == 4 and "Error" not in text and "Loading" not in text
            )


def test_a_crash_is_noticed(lab):
    with lab.notebook("%tfgraph explore tfadd") as notebook:
        out = notebook.run(1)
        expect(box(out, "x_y_sum")).to_be_visible()
        notebook.client.execute("import os; os._exit(1)")
        expect(out).to_contain_text("The kernel behind this widget has stopped")


def test_the_saved_picture_follows_a_click(lab):
    with lab.notebook("%tfgraph explore tfmatmul") as notebook:
        out = notebook.run(1)
        expect(box(out, "x_y_prod")).to_be_visible()
        still = out.locator(".tfnb-saved img")
        upright = still.get_attribute("src")
        out.get_by_role("button", name="Turn the diagram").click()
        expect(still).not_to_have_attribute("src", upright)
