"""Chooses the colours of a diagram.

Boxes are opaque with dark text, and lines mid-grey, so one picture suits any theme.
"""

import math
import numbers
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from tfnb.errors import TfnbError
from tfnb.views import formatting
from tfnb.views.diagram.picture import Box
from tfnb.views.highlights import Highlights

INK = "#16202c"
SOFT_INK = "#3f4b5a"
LINE = "#7d8896"
FRAME_TEXT = "#737f8e"
ACCENT = "#d0601c"
NEUTRAL = "#eceef1"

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


class _ByName(Protocol):
    """A pandas Series or a mapping, keyed by node name."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


# A pandas Series or a dict, keyed by node name; or labels that bring their own colours.
Colors: TypeAlias = _ByName | Highlights


def colouring(boxes: list[Box], values: Any) -> tuple[Callable[[Box], str], Legend]:
    """Returns a function that gives each box's colour, and the legend.

    `values` is a Series or mapping keyed by node name, or `Highlights`. With None, boxes are
    coloured by op family.
    """
    if values is None:
        used = {box.family for box in boxes}
        legend = [(name, colour) for name, colour in FAMILY_COLOURS.items() if name in used]
        return (lambda box: FAMILY_COLOURS[box.family]), legend
    if isinstance(values, Highlights):
        label = {box: values.label_for(node.name for node in box.nodes) for box in boxes}
        every = {**values.colours, values.default_label: NEUTRAL}
        used = set(label.values())
        return (lambda box: every[label[box]]), [pair for pair in every.items() if pair[0] in used]
    if not hasattr(values, "items"):
        raise TfnbError("colors must be a pandas Series or a dict, keyed by node name")
    given = values.dropna() if hasattr(values, "dropna") else values
    known = {name: value for name, value in given.items() if value is not None and value == value}
    found = {box: [known[n.name] for n in box.nodes if n.name in known] for box in boxes}
    if not any(found.values()):
        raise TfnbError(
            "colors has a value for no node in this diagram; index it by node name, as in "
            "tfnb.nodes(graph).set_index('name')['dtype']"
        )
    is_scale = all(isinstance(v, numbers.Real) and not isinstance(v, bool) for v in known.values())
    found = {box: listed for box, listed in found.items() if listed}
    colours, legend = _by_scale(found) if is_scale else _by_category(found)
    return (lambda box: colours.get(box, NEUTRAL)), legend


def by_amount(amounts: Mapping[Box, int]) -> tuple[Callable[[Box], str], Legend]:
    """Returns a colour function and a legend for counts that span orders of magnitude.

    A box that has no count stays neutral.
    """
    roots = {box: [amount**0.5] for box, amount in amounts.items() if amount}
    colours, legend = _by_scale(roots, lambda root: formatting.amount(round(root**2)))
    return (lambda box: colours.get(box, NEUTRAL)), legend if roots else []


def _by_scale(
    found: Mapping[Box, list[Any]], format_value: Callable[[float], str] = formatting.value
) -> tuple[dict[Box, str], Legend]:
    """Returns each box's colour on a continuous scale, and the legend.

    A box takes the largest of its nodes' values, so that a hot spot is not hidden.
    """
    peaks = {box: float(max(values)) for box, values in found.items()}
    finite = [peak for peak in peaks.values() if math.isfinite(peak)] or [0.0]
    low, high = min(finite), max(finite)

    def colour(value: float) -> str:
        share = min(max((value - low) / (high - low), 0.0), 1.0) if high > low else 1.0
        index = min(int(share * 2), 1)
        pairs = zip(_RAMP[index], _RAMP[index + 1], strict=True)
        return "#" + "".join(f"{round(a + (b - a) * (share * 2 - index)):02x}" for a, b in pairs)

    ticks = dict.fromkeys([low, (low + high) / 2, high])
    return {b: colour(p) for b, p in peaks.items()}, [(format_value(s), colour(s)) for s in ticks]


def _by_category(found: Mapping[Box, list[Any]]) -> tuple[dict[Box, str], Legend]:
    """Returns each box's colour by category, and the legend.

    A box takes the value of its first node, or in a group the most common one.
    """
    chosen = {
        box: Counter(map(str, values)).most_common(1)[0][0] if box.is_group else str(values[0])
        for box, values in found.items()
    }
    ranked = [value for value, _ in Counter(chosen.values()).most_common()]
    colours = dict(zip(ranked, _CATEGORIES, strict=False))
    legend = sorted(colours.items())
    if len(ranked) > len(colours):
        legend.append(("other", NEUTRAL))
    return {box: colours.get(value, NEUTRAL) for box, value in chosen.items()}, legend
