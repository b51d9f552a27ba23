"""What tfcompile does with a kernel, beyond what the kernel's registration says.

No registry holds these rules. Each was seen in TensorFlow 2.22's tfcompile, and has a test there.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from tfnb.core import ports
from tfnb.targets.survey import Site


class Limit(NamedTuple):
    """A rule for some ops: when it `applies` to a node, why that is refused, and the cure."""

    ops: str
    applies: Callable[[Site], bool]
    reason: str
    cure: str


def _attr(site: Site, name: str) -> Any:
    return ports.attr_or_default(site.node, site.inferred.graph.op_signature(site.node.op), name)


def _ints(site: Site, at: int) -> tuple[int | None, ...]:
    """Returns the elements of an input, with None for each that is unknown."""
    return site.inputs[at].ints() or ()


def _is_negative(site: Site, at: int) -> bool:
    return any(value is not None and value < 0 for value in _ints(site, at))


def _is_3d_convolution(site: Site) -> bool:
    """Returns whether a convolution has a window in three dimensions, and is no plain product."""
    window = site.outputs[0] if "Filter" in site.node.op else site.inputs[1]
    strides = _attr(site, "strides") or ()
    return len(strides) == 5 and {*(window.dims or (None,))[:3], *strides} != {1}


def _has_other_mode(site: Site) -> bool:
    stated = tuple(_attr(site, name) for name in ("mode", "narrow_range", "axis"))
    return stated != ("MIN_COMBINED", False, -1)


def _keeps_more_boxes_than_it_has(site: Site) -> bool:
    count, (kept, *_) = site.inputs[1].size, _ints(site, 2) or (None,)
    return bool(count and kept and kept > count)


def _assigns_with_gaps(site: Site) -> bool:
    unused = _attr(site, "ellipsis_mask") | _attr(site, "new_axis_mask")
    strides = (stride for at, stride in enumerate(_ints(site, 3)) if not unused >> at & 1)
    return not {*strides} <= {1, -1, None}


_BOUND_THE_LOOP = "give its loop `maximum_iterations`, or its TensorArray a fixed size"
LIMITS = (
    Limit(
        "FFT FFT2D FFT3D IFFT IFFT2D IFFT3D RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D",
        lambda site: site.outputs[0].size != 0,
        "tfcompile generates no code for a Fourier transform",
        "multiply by the transform's matrix, or compute it outside and feed the result",
    ),
    Limit(
        "Conv Conv3D Conv3DBackpropInputV2 Conv3DBackpropFilterV2",
        _is_3d_convolution,
        "tfcompile generates no code for a 3-D convolution",
        "write it as a sum of 2-D convolutions",
    ),
    Limit(
        "Conv",
        lambda site: _attr(site, "batch_dims") == 0,
        "XLA's Conv needs a batch dimension",
        "add one with ExpandDims",
    ),
    Limit(
        "MaxPool",
        lambda site: _attr(site, "padding") == "EXPLICIT",
        "XLA's pools take no explicit padding",
        "pad with PadV2 first, and pool with VALID",
    ),
    Limit(
        "Dequantize",
        _has_other_mode,
        "XLA dequantizes only in the mode MIN_COMBINED, with one range that is not narrow",
        "compile the model as it was before it was quantized",
    ),
    Limit(
        "NonMaxSuppressionV4",
        lambda site: not _attr(site, "pad_to_max_output_size"),
        "XLA needs its result padded to the largest size",
        "set its attribute pad_to_max_output_size",
    ),
    Limit(
        "NonMaxSuppressionV3 NonMaxSuppressionV4",
        _keeps_more_boxes_than_it_has,
        "XLA needs max_output_size to be at most the number of boxes",
        "lower it",
    ),
    Limit(
        "Round",
        lambda site: _attr(site, "T").is_integer,
        "XLA rounds only floats",
        "remove it, since it leaves integers as they are",
    ),
    Limit(
        "ConjugateTranspose",
        lambda site: not _attr(site, "T").is_complex,
        "XLA conjugates only complex numbers",
        "use Transpose",
    ),
    Limit(
        "TensorStridedSliceUpdate ResourceStridedSliceAssign",
        _assigns_with_gaps,
        "XLA assigns only to a slice whose strides are 1 or -1",
        "use TensorScatterUpdate",
    ),
    Limit(
        "If StatelessIf",
        lambda site: bool(site.inputs[0].rank),
        "XLA needs a scalar as the condition",
        "reshape the condition to []",
    ),
    Limit(
        "EmptyTensorList",
        lambda site: _is_negative(site, 1),
        "XLA needs to know how long the list can get",
        _BOUND_THE_LOOP,
    ),
    Limit(
        "StackV2",
        lambda site: _is_negative(site, 0),
        "XLA needs to know how high the stack can get",
        _BOUND_THE_LOOP,
    ),
    Limit(
        "TensorArrayV3",
        lambda site: bool(_attr(site, "dynamic_size")),
        "XLA has no TensorArray that grows",
        "give it a fixed size",
    ),
)
_BY_OP: dict[str, list[Limit]] = {}
for _limit in LIMITS:
    for _op in _limit.ops.split():
        _BY_OP.setdefault(_op, []).append(_limit)


def exceeded(site: Site) -> list[Limit]:
    """Returns the limits that a node exceeds."""
    return [limit for limit in _BY_OP.get(site.node.op, ()) if limit.applies(site)]


def may_vary(site: Site, input_name: str) -> bool:
    """Returns whether a kernel does without a constant that its registration asks for."""
    match site.node.op, input_name:
        case "StridedSlice", "begin" | "end":
            return _ints(site, 3)[:1] in ((1,), (None,))
        case "Slice", "begin":
            return _attr(site, "Index") == "int32" or not _is_negative(site, 2)
        case ("Slice", "size") | ("TopKV2", "k"):
            return site.inputs[-1].dtype == "int32"
    return False
