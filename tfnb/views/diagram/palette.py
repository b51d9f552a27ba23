"""Chooses the colours of a diagram.

Boxes are opaque with dark text, and lines mid-grey, so one picture suits any theme.
"""

import math
import numbers
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

from tfnb.errors import TfnbError, listing
from tfnb.views import formatting
from tfnb.views.diagram.picture import Box, Picture, State
from tfnb.views.diagram.units import Mark
from tfnb.views.highlights import CONTROL_INPUT, Highlights

INK = "#16202c"
SOFT_INK = "#3f4b5a"
LINE = "#7d8896"
FRAME_TEXT = "#737f8e"
ACCENT = "#d0601c"
NEUTRAL = "#eceef1"
UNKNOWN = "#c4cad3"
FADED_INK = "#59626e"
FADED_LINE = "#7d8896aa"
VALUE = "#fff2b3"
# The fill and the outline.
STATE_COLOURS = {
    State.IDLE: ("#aab0b8", LINE),
    State.WAITING: ("#fafbfc", LINE),
    State.CURRENT: ("#ffd23f", ACCENT),
    State.NAN: ("#ff8fdc", "#c4008f"),
}
MARK_COLOURS = {
    Mark.INPUT: "#3da257",
    Mark.OUTPUT: "#6b85ea",
    Mark.MISSING: "#ee5d5d",
    Mark.OUTSIDE: "#f7f8fa",
}
_OUTLINE_LABELS = {
    Mark.INPUT: "input",
    Mark.OUTPUT: "output",
    Mark.MISSING: "missing",
}

FAMILY_COLOURS = {
    "input": "#bfe8c5",
    "convolution": "#b3d1f7",
    "matrix": "#d2c4f5",
    "pooling": "#a9e2dd",
    "normalization": "#dbeab0",
    "activation": "#f9cdb4",
    "math": "#f8e9b0",
    "shape": "#e3e6ea",
    "quantization": "#e6d5c0",
    "signal": "#f3c4e2",
    "control": "#cfd8e3",
    "weight": "#f4f1e8",
    "state": "#d9d9c5",
    "training": "#e2cdd5",
    "custom": "#ffd27f",
    "missing": "#ffc9c9",
}
_CATEGORIES = (
    "#b3d1f7",
    "#f9cdb4",
    "#bfe8c5",
    "#d2c4f5",
    "#f8e9b0",
    "#f3c4e2",
    "#a9e2dd",
    "#e6d5c0",
)
_RAMP = ((255, 247, 214), (253, 190, 110), (238, 110, 85))

Legend = list[tuple[str, str]]


class Stroke(tuple[str, str]):
    """A legend's label and colour for a line, such as an outline, and not for a fill."""

    __slots__ = ()


class Colouring(NamedTuple):
    """The colour of each box, the legend, and a remark on how a box of many nodes gets one."""

    colour: Callable[[Box], str]
    legend: Legend
    remark: str = ""


class _ByName(Protocol):
    """A pandas Series or a mapping, keyed by node name."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


# A pandas Series or a dict, keyed by node name; or labels that bring their own colours.
Colors: TypeAlias = _ByName | Highlights


def colouring(picture: Picture, values: Any) -> Colouring:
    """Returns the colours of a picture's boxes.

    `values` is a Series or mapping keyed by node name, or `Highlights`. With None, boxes are
    coloured by op family.
    """
    boxes = _filled(picture)
    if values is None:
        return _by_label(picture, {box: box.family for box in boxes}, FAMILY_COLOURS)
    if isinstance(values, Highlights):
        labels = {box: values.label_for(node.name for node in box.nodes) for box in boxes}
        colours = {**values.colours, values.default_label: NEUTRAL}
        return _by_label(picture, labels, colours, values.dashed_edges)
    if not hasattr(values, "items"):
        raise TfnbError("colors must be a pandas Series or a dict, keyed by node name")
    given = values.dropna() if hasattr(values, "dropna") else values
    known = {name: value for name, value in given.items() if value is not None and value == value}
    drawn = {node.name for box in picture.boxes for node in box.nodes}
    if drawn.isdisjoint(known):
        raise TfnbError(
            "colors has a value for no node in this diagram; index it by node name, as in "
            "tfnb.nodes(graph).set_index('name')['dtype']"
        )
    is_numeric = all(
        isinstance(v, numbers.Real) and not isinstance(v, bool) for v in known.values()
    )
    found = (_by_number if is_numeric else _by_category)(picture, known)
    if unused := [str(name) for name in known if name not in drawn]:
        left_out = f"No box shows the values for {listing(unused, limit=2)}"
        return found._replace(remark=". ".join(filter(None, [found.remark, left_out])))
    return found


def _by_number(picture: Picture, known: Mapping[str, Any]) -> Colouring:
    """Returns colours on a scale from the least value to the greatest."""
    boxes = _filled(picture)
    # The largest value is taken so that a hot spot is not hidden.
    found = {box: [known[n.name] for n in box.nodes if n.name in known] for box in boxes}
    colours, legend = _scale(
        {box: float(max(listed)) for box, listed in found.items() if listed}, _tick
    )
    remark = f"A colour shows the largest value {_extent(picture)}"
    return _completed(picture, colours, legend, "no value", remark)


def _tick(value: float) -> str:
    """Formats a value for the scale's legend."""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else formatting.value(value)


def names_in(values: Any) -> frozenset[str]:
    """Returns the names of the nodes that highlights, a Series or a mapping give colours to."""
    values = values.labels if isinstance(values, Highlights) else values
    pairs = values.items() if hasattr(values, "items") else ()
    return frozenset(name for name, _ in pairs if isinstance(name, str))


def by_amount(picture: Picture, amounts: Mapping[Box, int | None], what: str) -> Colouring:
    """Returns colours for sums that span orders of magnitude. An amount of None is unknown."""
    roots = {box: amount**0.5 for box, amount in amounts.items() if amount}
    colours, legend = _scale(roots, lambda root: formatting.amount(round(root**2)))
    if unknown := [box for box, amount in amounts.items() if amount is None]:
        colours |= dict.fromkeys(unknown, UNKNOWN)
        legend.append(("unknown", UNKNOWN))
    return _completed(picture, colours, legend, "none", f"{what}, summed {_extent(picture)}")


def by_measure(
    picture: Picture, measures: Mapping[Box, float], describe: Callable[[float], str], remark: str
) -> Colouring:
    """Returns colours on a scale for a number that some boxes have, which `describe` formats."""
    colours, legend = _scale({b: measures[b] for b in _filled(picture) if b in measures}, describe)
    return _completed(picture, colours, legend, "no value", remark)


def _filled(picture: Picture) -> list[Box]:
    """Returns the boxes that take a colour: all but a part's neighbours and those with a state."""
    return [box for box in picture.boxes if box.mark is not Mark.OUTSIDE and not box.state]


def _extent(picture: Picture) -> str:
    """Returns the words for what one box's colour covers."""
    has_repeats = any(box.leaves_by_copy[1:] for box in picture.boxes)
    return "in a box and all its copies" if has_repeats else "in a box"


def _completed(
    picture: Picture,
    colours: Mapping[Box, str],
    legend: Legend,
    rest: str = "",
    remark: str = "",
    dashed_edges: str = CONTROL_INPUT,
) -> Colouring:
    """Returns a colouring in which the other boxes are neutral and labelled `rest`.

    Its legend ends with the picture's outlines and kinds of edge.
    """
    if any(box not in colours for box in _filled(picture)):
        legend = [*legend, (rest, NEUTRAL)]
    fills = {
        box: MARK_COLOURS[box.mark] if box.mark is Mark.OUTSIDE else colours.get(box, NEUTRAL)
        for box in picture.boxes
    }
    fills |= {box: STATE_COLOURS[box.state][0] for box in picture.boxes if box.state}
    states = {box.state for box in picture.boxes}
    legend = [*legend, *((s.value, STATE_COLOURS[s][0]) for s in State if s in states)]
    marks = _marks(picture, dict(legend), dashed_edges)
    return Colouring(fills.__getitem__, [*legend, *marks], remark)


def _marks(picture: Picture, fills: Container[str], dashed_edges: str) -> Legend:
    """Returns the legend of what a picture marks by other means than the `fills` of its boxes."""
    boxes, arrows = picture.boxes, picture.arrows
    used = {box.mark for box in boxes if not box.is_focus}
    others = [
        ("thick outline: the node asked for", ACCENT, any(box.is_focus for box in boxes)),
        ("frame: repeat", ACCENT, any(frame.copies > 1 for frame in picture.frames())),
        ("edge: back to a loop's start", ACCENT, any(arrow.is_back for arrow in arrows)),
        (f"dashed edge: {dashed_edges}", LINE, any(arrow.is_control for arrow in arrows)),
    ]
    outlines = (
        (f"outline: {label}" if label in fills else label, MARK_COLOURS[mark], mark in used)
        for mark, label in _OUTLINE_LABELS.items()
    )
    shapes = [
        ("dashed box: neighbour", MARK_COLOURS[Mark.OUTSIDE], Mark.OUTSIDE in used),
        ("folder: closed group", NEUTRAL, any(box.is_group for box in boxes)),
    ]
    return [
        *(Stroke((label, colour)) for label, colour, is_used in (*outlines, *others) if is_used),
        *((label, colour) for label, colour, is_used in shapes if is_used),
    ]


def _by_label(
    picture: Picture,
    labels: Mapping[Box, str],
    colours: Mapping[str, str],
    dashed_edges: str = CONTROL_INPUT,
) -> Colouring:
    """Returns the colouring for labels that have colours of their own."""
    used = set(labels.values())
    legend = [(label, colour) for label, colour in colours.items() if label in used]
    fills = {box: colours[label] for box, label in labels.items()}
    return _completed(picture, fills, legend, dashed_edges=dashed_edges)


def _scale(
    amounts: Mapping[Box, float], format_value: Callable[[float], str]
) -> tuple[dict[Box, str], Legend]:
    """Returns each box's colour on a continuous scale, and the scale's legend."""
    finite = [amount for amount in amounts.values() if math.isfinite(amount)] or [0.0]
    low, high = min(finite), max(finite)

    def colour(value: float) -> str:
        share = min(max((value - low) / (high - low), 0.0), 1.0) if high > low else bool(high)
        index = min(int(share * 2), 1)
        pairs = zip(_RAMP[index], _RAMP[index + 1], strict=True)
        return "#" + "".join(f"{round(a + (b - a) * (share * 2 - index)):02x}" for a, b in pairs)

    ticks = dict.fromkeys([low, (low + high) / 2, high] if amounts else [])
    legend = [(format_value(tick), colour(tick)) for tick in ticks]
    return {box: colour(amount) for box, amount in amounts.items()}, legend


def _by_category(picture: Picture, known: Mapping[str, Any]) -> Colouring:
    """Returns a colour for each of the commonest categories, and one for the others."""
    found = {box: _category(box, known) for box in _filled(picture)}
    chosen = {box: category for box, category in found.items() if category is not None}
    ranked = [category for category, _ in Counter(chosen.values()).most_common()]
    colours = dict(zip(ranked, _CATEGORIES, strict=False))
    legend = sorted(colours.items())
    if len(ranked) > len(colours):
        legend.append(("other", UNKNOWN))
    fills = {box: colours.get(category, UNKNOWN) for box, category in chosen.items()}
    return _completed(picture, fills, legend, "no value")


def _category(box: Box, known: Mapping[str, Any]) -> str | None:
    """Returns the value of a box's first node, or the commonest in a group, or None.

    Copies that disagree make a category of their own, such as `float32 + qint8`.
    """
    found = set()
    for nodes in box.nodes_by_copy:
        if values := [str(known[node.name]) for node in nodes if node.name in known]:
            found.add(Counter(values).most_common(1)[0][0] if box.is_group else values[0])
    return " + ".join(sorted(found)) if found else None
