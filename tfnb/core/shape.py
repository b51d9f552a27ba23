"""Shapes that may be partly unknown."""

import math
import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

from tfnb import proto
from tfnb.errors import TfnbError


@dataclass(frozen=True, slots=True)
class Shape:
    """A tensor's shape, which may be partly unknown.

    `dims` is a tuple with None for an unknown dimension, or is itself None for an unknown rank.

    >>> print(Shape((None, 28, 28)), Shape(()), Shape(None), sep=", ")
    ?×28×28, scalar, unknown
    """

    dims: tuple[int | None, ...] | None

    @staticmethod
    def of(given: "Shape | Iterable[int | None] | None") -> "Shape":
        """Returns the shape for dimensions as users write them, with None or -1 where unknown."""
        if given is None or isinstance(given, Shape):
            return given or Shape(None)
        try:
            dims = [None if dim is None else operator.index(dim) for dim in given]
            if all(dim is None or -1 <= dim < 2**63 for dim in dims):
                return Shape(tuple(None if dim == -1 else dim for dim in dims))
        except TypeError:
            pass
        raise TfnbError("a shape's dimensions are whole numbers, or None where unknown")

    @staticmethod
    def parse(text: str) -> "Shape":
        """Reads dimensions as flags spell them.

        >>> Shape.parse("[?, 28,-1]").dims, Shape.parse("").dims
        ((None, 28, None), ())
        """
        words = re.findall(r"[^\s,x×\[\]()]+", text)
        unknown = ("?", "-1", "None")
        if not all(word in unknown or (word.isdecimal() and len(word) < 20) for word in words):
            raise TfnbError(f"{text!r} is not a shape such as 1,224,224,3")
        return Shape.of([None if word in unknown else int(word) for word in words])

    @staticmethod
    def from_proto(message: proto.Message) -> "Shape":
        """Returns the shape in a TensorShapeProto message."""
        if message.unknown_rank:
            return Shape(None)
        return Shape(tuple(dim.size if dim.size >= 0 else None for dim in message.dim))

    def to_proto(self) -> proto.Message:
        """Returns a new TensorShapeProto message."""
        if self.dims is None:
            return proto.TensorShapeProto(unknown_rank=True)
        return proto.TensorShapeProto(dim=[{"size": -1 if d is None else d} for d in self.dims])

    @property
    def size(self) -> int | None:
        """The number of elements, if it is known."""
        if self.dims is None or None in self.dims:
            return None
        return math.prod(cast("tuple[int, ...]", self.dims))

    def admits(self, dims: tuple[int | None, ...]) -> bool:
        """Returns whether nothing that is known of this shape contradicts those dimensions."""
        if self.dims is None:
            return True
        pairs = zip(self.dims, dims, strict=False)
        return len(self.dims) == len(dims) and all(None in p or p[0] == p[1] for p in pairs)

    def __str__(self) -> str:
        if self.dims is None:
            return "unknown"
        return "×".join("?" if dim is None else str(dim) for dim in self.dims) or "scalar"
