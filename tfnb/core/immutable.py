"""The base of graphs, nodes, functions and tensors, and a dict that cannot change."""

from typing import Any, NoReturn, Self, TypeVar, dataclass_transform

K = TypeVar("K")
V = TypeVar("V")


# The decorator only tells type checkers that the attributes are read-only.
@dataclass_transform(eq_default=False, frozen_default=True)
class Immutable:
    """An object whose attributes cannot be set or deleted, and which is therefore its own copy."""

    __slots__ = ()

    def __setattr__(self, name: str, value: object) -> NoReturn:
        self.__delattr__(name)

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"cannot change {name!r}: a {type(self).__name__} is immutable. "
            "`graph.with_nodes(...)` and `node.replace(...)` return changed copies"
        )

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class FrozenDict(dict[K, V]):
    """A dict that refuses changes. Unlike `MappingProxyType`, it can be pickled."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("this mapping is part of a graph, and cannot change")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)
