"""Lays out what `rewrites` says of a result, as text and as a notebook's output."""

from tfnb.display import Displayable, MimeBundle
from tfnb.views import markup, rewrites, words
from tfnb.views.figure import MAX_ROWS, MAX_TEXT, with_diagram


def lines(sheet: rewrites.Sheet, most: int | None = None) -> list[str]:
    said = [f"{sheet.title}: {sheet.remark}"]
    for label, values in sheet.facts:
        said += [f"  {'' if at else label:<15}{line}" for at, line in enumerate(values)]
    rows = [sheet.header, *sheet.rows[:most]] if sheet.rows else []
    widths = [min(max(map(len, cells)), 60) for cells in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return [*said, *[""] * bool(table), *table]


def bundle(result: Displayable) -> MimeBundle:
    sheet, most = rewrites.sheet(result), 5 * MAX_ROWS
    facts = [(k, [words.clip(line, 400) for line in v[:MAX_ROWS]]) for k, v in sheet.facts if v]
    above = markup.title(sheet.title, sheet.remark) + markup.facts(facts)
    rows = [[words.clip(cell, 160) for cell in row] for row in sheet.rows[:most]]
    below = markup.table(sheet.header, rows) if rows else ""
    if sheet.rows[most:]:
        below += markup.note(f"The first {most} of {len(sheet.rows):,} rows are shown.")
    text = "\n".join(map(words.printable, lines(sheet, MAX_ROWS)))
    if not rewrites.coloured(result):
        return {"text/plain": words.clip(text, MAX_TEXT), "text/html": markup.page(above, below)}
    shown = with_diagram(lambda: rewrites.diagram(result), above, below, "")
    return shown | {"text/plain": words.clip(text, MAX_TEXT)}
