"""Says what a prediction for TensorFlow Lite rests on, and what may go wrong after converting."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from tfnb import spelling
from tfnb.core import traits
from tfnb.core.graph import Graph
from tfnb.errors import listing
from tfnb.targets.report import Blocker
from tfnb.targets.survey import Site
from tfnb.targets.tflite.table import table

_FOURIER_OPS = ("RFFT", "RFFT2D")
_SUPPRESSION_OPS = ("NonMaxSuppressionV3", "NonMaxSuppressionV4", "NonMaxSuppressionV5")


def on_the_request(
    stored: Graph, surveyed: int, has_shapes: bool, blockers: Sequence[Blocker]
) -> Iterator[str]:
    """Yields how to call the converter so that it sees what was assessed."""
    yield (
        f"This is a prediction, from probes of the converter of TensorFlow {table().version}. "
        "Only the converter itself can confirm it."
    )
    if stored.origin.saved_model is None:
        return
    is_rewritten = not (stored.origin.meta and stored.origin.meta.object_graph_def.nodes)
    if surveyed > 1:
        one = spelling.parameter("signature", of="load")
        yield f"It covers every signature, as the converter does; {one} picks one."
    elif len(stored.signatures) > 1 and (is_rewritten or any(b.passes for b in blockers)):
        yield (
            f"Convert the rewritten model with signature_keys={list(stored.signatures)[:1]}, or "
            "the file will hold its ops once for each signature."
        )
    if has_shapes:
        yield "The converter reads a SavedModel's own shapes; set_input_shapes writes these in."
    if "serve" not in stored.tags:
        yield f"The converter has to be given the model's tags, {listing(stored.tags)}."


def on_the_nodes(left: Collection[Site], blockers: Sequence[Blocker]) -> Iterator[str]:
    """Yields what the verdicts on some nodes leave unsaid."""
    if any(site.node.op in traits.CONTROL_FLOW_OPS for site in left):
        yield (
            "The converter turns TF1 control flow into WHILE and IF. That fails if Switch and "
            "Merge are not wired as tf.cond and tf.while_loop wire them, which is not checked."
        )
    if any(blocker.op in traits.TABLE_OPS for blocker in blockers):
        yield "While one table needs Select TF ops, the ops on every table become such ops too."
    if odd := [site.node.name for site in left if _has_odd_length(site)]:
        yield (
            f"The converter takes {listing(odd, limit=2)}, but the result cannot run, as the "
            "interpreter needs an fft_length that is a power of two."
        )
    if padded := [site.node.name for site in left if site.node.op in _SUPPRESSION_OPS]:
        yield (
            f"Once converted, {listing(padded, limit=2)} always gives max_output_size results. "
            "To tell the real ones, use tf.raw_ops.NonMaxSuppressionV4 and its valid_outputs."
        )


def on_the_weights(sites: Iterable[Site]) -> Iterator[str]:
    """Yields a warning if the converter would undo the shrinking of some weights."""
    if stored := [s.node.name for s in sites if s.node.op == "Dequantize" and s.is_constant]:
        yield (
            f"The converter turns eight-bit weights, such as {stored[0]!r}, back into floats. They "
            "keep their error and save no space, so leave out quantize_weights, and set "
            "converter.optimizations instead."
        )


def _has_odd_length(site: Site) -> bool:
    """Returns whether a node is a Fourier transform of a length that is no power of two."""
    lengths = site.inputs[-1].value if site.node.op in _FOURIER_OPS and site.inputs else None
    return lengths is not None and any(int(length).bit_count() != 1 for length in lengths.flat)
