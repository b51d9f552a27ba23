"""Reads the value of `--transforms`, and converts each pass's parameters."""

from pathlib import Path

from scripts.fuzz.samples import as_text
from tfnb.rewrite.pipeline import registry, syntax


def read(data: bytes, folder: Path) -> None:
    calls = syntax.parse(as_text(data))
    list(map(str, calls))
    list(map(registry.with_arguments, calls))


def seeds(folder: Path) -> list[bytes]:
    return [
        b"round_weights(num_steps=16 ignore_errors=true) quantize_nodes(fallback_min=-1.5)",
        b"rewrite_quantized_stripped_model_for_hexagon(input_shape0=1,8 strict=1)",
        b"'a(op=Identity, shape=\"1,8\" b=1,-2) \\\n c # d'",
    ]
