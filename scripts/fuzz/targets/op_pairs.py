"""Reads ops and C++ kernel classes from `--default_ops` or an ops list, into a header."""

from pathlib import Path

from scripts.fuzz.samples import as_text
from tfnb.io.source import Source
from tfnb.targets.registration import cpp, pairs


def read(data: bytes, folder: Path) -> None:
    is_list = data.startswith(b"[")
    found = pairs.from_source(Source.of(data, "ops")) if is_list else pairs.from_flag(as_text(data))
    ops, kernels = [op for op, _ in found], [kernel for _, kernel in found if kernel]
    cpp.header_text("2.22", ops, kernels, everything=False).encode("ascii")


def seeds(folder: Path) -> list[bytes]:
    return [b"Abs, Add:BinaryOp<CPU, f::add<int(*)>>,", rb'[["Add", "Op<\ud800>"], ["Abs", null]]']
