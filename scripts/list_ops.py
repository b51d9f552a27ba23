"""Writes docs/ops.md from the ops' definitions. With --check, fails if it is out of date."""

import sys
import textwrap
from pathlib import Path

from tfnb.ops import registry

PAGE = Path(__file__).parent.parent / "docs" / "ops.md"


def page() -> str:
    definitions = registry.built_in()
    runnable = sum(bool(definition.kernel) for definition in definitions.values())
    lines = [
        "# Ops",
        "",
        "Use this page to check whether tfnb can run an op. It can work out the output shapes of",
        f"the {len(definitions)} ops below, and it can run {runnable} of them.",
        'The others are marked "Shapes only".',
        "",
        "A model with any other op still opens and draws. To run it, supply",
        "[a kernel of your own](running.md#ops-of-your-own). This lists the ops that a model uses:",
        "",
        "```sh",
        "tfnb table keras_digits --of ops --functions",
        "```",
        "",
        "A few ops [differ from TensorFlow's](running.md#differences-from-tensorflow).",
        "`make docs` writes this page from the ops' definitions.",
    ]
    for family in sorted({definition.family for definition in definitions.values()}):
        title = (sys.modules[family].__doc__ or "").splitlines()[0].rstrip(".")
        lines += ["", f"## {title}"]
        for label, has_kernel in (("", True), ("Shapes only: ", False)):
            ops = [
                f"`{name}`"
                for name, definition in sorted(definitions.items())
                if definition.family == family and bool(definition.kernel) == has_kernel
            ]
            lines += ["", textwrap.fill(label + ", ".join(ops), 100)] if ops else []
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit(f"{PAGE.name} is out of date; run `make docs`")
