"""Shows the `Report` that `check` returns."""

from tfnb.analysis.check import Report
from tfnb.errors import counted
from tfnb.views.view import View


def view(report: Report) -> View:
    """Returns the verdict, and a row for each problem."""
    verdict = counted(len(report.problems), "problem") if report.problems else "no problems found"
    return View(
        report.name,
        verdict,
        header=("problem", "node", "what is wrong", "function"),
        rows=[(p.kind, p.node, p.message, p.function or "") for p in report.problems],
        text=[*map(str, report.problems), f"{report.name}: {verdict}"],
    )
