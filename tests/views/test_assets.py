"""Links small ES modules, and runs the results in Chromium."""

import re

import pytest

from tests.helpers import lab
from tfnb import TfnbError
from tfnb.views import assets

# anywidget loads a module in the same way.
IMPORT_DEFAULT = """async (code) => {
  const url = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
  return (await import(url)).default;
}"""


@pytest.fixture(scope="module")
def default_export(chromium):
    """Returns a function that runs a module in a blank page and gives its default export."""
    with lab.launched(chromium) as browser:
        page = browser.new_page()
        yield lambda code: page.evaluate(IMPORT_DEFAULT, code)


@pytest.fixture
def link(tmp_path):
    """Returns a function that writes scripts, given by their stems, and links `main.js`."""

    def linked(**scripts):
        for stem, text in scripts.items():
            (tmp_path / f"{stem}.js").write_text(text, encoding="utf-8")
        return assets.script("main.js", tmp_path)

    return linked


def test_each_supported_form_links(link, default_export):
    code = link(
        main='import {\n  A,\n  b,\n} from "./x.js";\n'
        "export default [new A().a, b, c(), typeof d];\n"
        'import { c, d } from "./x.js"; // A comment without a line break after it.',
        x="export class A { a = 1; }\nexport const b = 'é';\nexport function c() { return 3; }\n"
        "export async function d() {}",
    )
    assert default_export(code) == [1, "é", 3, "function"]


def test_a_module_sees_only_its_own_names_and_its_imports(link, default_export):
    code = link(
        main='import { look } from "./x.js";\nconst same = "main", onlyInMain = 1;\n'
        "export default [same, typeof notImported, ...look()];",
        x='const same = "x";\nexport const notImported = 1;\n'
        "export const look = () => [same, typeof onlyInMain];",
    )
    assert default_export(code) == ["main", "undefined", "x", "undefined"]


def test_a_shared_module_runs_once_and_before_its_importers(link, default_export):
    start = 'import { log } from "./log.js";\n'
    code = link(
        main='import { a } from "./a.js";\nimport { b } from "./b.js";\n'
        f"{start}export default log;",
        a=f'{start}export const a = log.push("a");',
        b=f'{start}export const b = log.push("b");',
        log="export const log = [];",
    )
    assert default_export(code) == ["a", "b"]


@pytest.mark.parametrize(
    "line",
    [
        'import x from "./x.js";',
        'import * as x from "./x.js";',
        'import "./x.js";',
        'import { x as y } from "./x.js";',
        'import { x } from "../x.js";',
        'import { x } from "some-package";',
        'const x = await import("./x.js");',
        "const here = import.meta.url;",
        "export let x = 1;",
        "export const { x } = {};",
        "export { x };",
        'export * from "./x.js";',
        "export default function x() {}",
        "  export const x = 1;",
    ],
)
def test_an_unsupported_form_is_refused_with_its_line(link, line):
    with pytest.raises(TfnbError, match=r"main\.js, line 2: cannot link this form; write `import"):
        link(main=f"// A comment.\n{line}\n")


@pytest.mark.parametrize(
    ("scripts", "message"),
    [
        ({}, "there is no script x.js"),
        ({"x": "const x = 1;"}, "main.js imports 'x', which x.js does not export"),
        ({"x": 'import { y } from "./main.js";'}, "cycle: main.js -> x.js -> main.js"),
        ({"x": "export const x = 1;"}, "main.js has no `export default`"),
    ],
)
def test_a_broken_link_is_named(link, scripts, message):
    with pytest.raises(TfnbError, match=re.escape(message)):
        link(main='import { x } from "./x.js";', **scripts)


def test_every_script_belongs_to_a_widget_or_the_page(default_export):
    entries = ("viewer.js", "download.js", "upload.js", "path.js")
    linked = [assets.script(entry) for entry in entries]
    for code in linked:
        assert list(default_export(code)) == ["render"]
    linked.append(assets.script("page.js"))
    for path in assets.STATIC.glob("*.js"):
        assert any(f'$modules["{path.name}"] =' in code for code in linked), path.name
