"""Reads the scripts and style sheets in `static`, which reach the page through the kernel.

anywidget takes a widget's code as one string, and nothing serves these files, so the browser cannot
follow an import itself. `script` links the modules instead, which spares users a build step.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tfnb.errors import TfnbError

STATIC = Path(__file__).with_name("static")

_IMPORT = re.compile(r'^import \{((?:\s*\w+\s*,)*\s*\w+\s*,?\s*)\} from "\./([\w-]+\.js)";', re.M)
_NAMED_EXPORT = re.compile(r"^export (?=(?:function|async function|class|const) (\w+))", re.M)
_DEFAULT_EXPORT = re.compile(r"^export default (?!(?:async|function|class)\b)", re.M)
_MODULE_SYNTAX = re.compile(r"^[ \t]*(?:import|export)\b|\bimport(?:\(|\.meta\b)", re.M)
_SUPPORTED = (
    '`import { a, b } from "./file.js";`, `export` before `function`, `class` or `const`, '
    "or `export default` before an expression"
)


@dataclass(frozen=True)
class _Module:
    """One script, taken apart.

    Attributes:
        imports: Each imported name, with the file that it comes from.
        exports: Each exported name, with the variable that holds it.
        body: The code without its imports and `export` keywords.
    """

    imports: list[tuple[str, str]]
    exports: dict[str, str]
    body: str


@cache
def styles(*files: str) -> str:
    """Joins style sheets in the order given."""
    return "\n".join((STATIC / file).read_text(encoding="utf-8") for file in files)


@cache
def script(entry: str, folder: Path = STATIC) -> str:
    """Links an ES module and all that it imports into one module with the same default export.

    Each file runs once, after the files that it imports, inside a function that keeps its names
    private. Imports and exports are recognized by how a line starts, without parsing JavaScript.

    Raises:
        TfnbError: If a file or an export is missing, the imports form a cycle, or an import or
            export has a form that is not supported.
    """
    modules: dict[str, _Module] = {}
    _load(entry, folder, modules, importers=())
    if "default" not in modules[entry].exports:
        raise TfnbError(f"{entry} has no `export default`, which anywidget needs")
    parts = ["const $modules = {};"]
    parts += (_wrap(file, module) for file, module in modules.items())
    parts.append(f'export default $modules["{entry}"].default;\n')
    return "\n".join(parts)


def _load(file: str, folder: Path, modules: dict[str, _Module], importers: tuple[str, ...]) -> None:
    """Adds a file to `modules`, after everything that it imports."""
    if file in modules:
        return
    chain = (*importers, file)
    if file in importers:
        raise TfnbError(f"the scripts' imports form a cycle: {' -> '.join(chain)}")
    if not (folder / file).is_file():
        raise TfnbError(f"there is no script {file} in {folder}: {' -> '.join(chain)}")
    module = _parse(file, (folder / file).read_text(encoding="utf-8"))
    for name, source in module.imports:
        _load(source, folder, modules, chain)
        if name not in modules[source].exports:
            raise TfnbError(f"{file} imports {name!r}, which {source} does not export")
    modules[file] = module


def _parse(file: str, text: str) -> _Module:
    """Finds a script's imports and exports, and refuses forms that linking would get wrong."""
    for found in _MODULE_SYNTAX.finditer(text):
        forms = (_IMPORT, _NAMED_EXPORT, _DEFAULT_EXPORT)
        if not any(form.match(text, found.start()) for form in forms):
            line = text.count("\n", 0, found.start()) + 1
            raise TfnbError(f"{file}, line {line}: cannot link this form; write {_SUPPORTED}")
    imports = [
        (name, source)
        for names, source in _IMPORT.findall(text)
        for name in re.findall(r"\w+", names)
    ]
    exports = {name: name for name in _NAMED_EXPORT.findall(text)}
    body = _NAMED_EXPORT.sub("", _IMPORT.sub("", text))
    body, has_default = _DEFAULT_EXPORT.subn("const $default = ", body)
    if has_default:
        exports["default"] = "$default"
    return _Module(imports, exports, body)


def _wrap(file: str, module: _Module) -> str:
    """Returns a statement that runs a module in its own scope and stores what it exports."""
    imports = (f'const {name} = $modules["{source}"].{name};' for name, source in module.imports)
    exports = ", ".join(f"{name}: {variable}" for name, variable in module.exports.items())
    start, end = f'$modules["{file}"] = (() => {{', f"return {{ {exports} }};\n}})();"
    return "\n".join([start, *imports, module.body, end])
