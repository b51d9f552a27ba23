"""Matches the arguments of a call to an op's signature, and infers the attributes left unsaid."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tfnb.core import coerce, names
from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import DType
from tfnb.core.function import Function
from tfnb.core.op_signature import Arg, OpSignature
from tfnb.errors import TfnbError, choices, counted, listing

# What a plain value becomes when neither another input nor its own kind decides.
_USUAL_DTYPES = tuple(map(DType, ("int32", "int64", "float32", "complex64")))


@dataclass(frozen=True)
class Output:
    """A tensor under construction. `dtype` is None for one that a loop has yet to define."""

    node: str
    port: int
    dtype: DType | None
    arg: Arg | None = None

    @property
    def name(self) -> str:
        return names.join(self.node, self.port)


@dataclass(frozen=True, eq=False)
class Literal:
    """A plain value that becomes a constant, under `name` if it has one."""

    value: Any
    name: str | None = None

    @staticmethod
    def plain(value: Any) -> Any:
        """Returns a value without its `Literal` wrapper, and likewise any values listed in it."""
        if isinstance(value, list) and any(isinstance(item, list | Literal) for item in value):
            return [Literal.plain(item) for item in value]
        return value.value if isinstance(value, Literal) else value


class ArgumentError(TfnbError):
    """A fault in one input or attribute, which `key` names."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Binding:
    """The inputs and attributes of one call, matched to its op's signature and checked.

    Attributes:
        inputs: For each tensor in order: a name for it, its source, and its dtype.
        attrs: Every attribute, whether given, inferred or default.
        settled: Those that are given or inferred.
    """

    def __init__(
        self,
        signature: OpSignature,
        inputs: Sequence[Any],
        keywords: Mapping[str, Any],
        functions: Mapping[str, Function],
        output_count: int | None,
    ) -> None:
        self._signature = signature
        self._op = signature.name
        self._decided_by: dict[str, str] = {}
        self.attrs: dict[str, Any] = {}
        given = self._sort_arguments(inputs, keywords)
        values = {arg: self._tensors(arg, given[arg.name]) for arg in signature.inputs}
        for arg, tensors in values.items():
            self._infer_from_tensors(arg, tensors)
        self._infer_from_literals(values)
        self._infer_outputs(functions, output_count)
        self.settled = dict(self.attrs)
        self._fill_defaults()
        self.inputs = [
            entry for arg, tensors in values.items() for entry in self._typed_inputs(arg, tensors)
        ]

    @contextmanager
    def _blaming(self, key: str) -> Iterator[None]:
        """Turns an error inside the block into an `ArgumentError` about that argument."""
        try:
            yield
        except TfnbError as error:
            raise ArgumentError(key, f"{self._op}'s {key}: {error}") from None

    def _sort_arguments(self, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the inputs by name, and stores the attributes in `attrs`."""
        args, specs = self._signature.inputs, self._signature.attrs
        wanted = [arg.name for arg in args]
        if len(args) == 1 and args[0].is_list and len(inputs) > 1:
            inputs = [list(inputs)]
        if len(inputs) > len(args):
            hint = "; attributes go by name" if specs else ""
            if listed := [arg.name for arg in args if arg.is_list]:
                hint = f"; put {listed[0]} in a list"
            takes = f"{counted(len(args), 'input')} ({', '.join(wanted) or 'none'})"
            raise TfnbError(f"{self._op} takes {takes}, not {len(inputs)}{hint}")
        given = dict(zip(wanted, inputs, strict=False))
        for key, value in keywords.items():
            if key in given:
                raise ArgumentError(key, f"{self._op}'s {key} is given twice")
            if key in wanted:
                given[key] = value
            elif key in specs or key.startswith("_"):
                with self._blaming(key):
                    if _holds_tensor(value):
                        raise TfnbError("an attribute is fixed, so it cannot be a node's output")
                    known, plain = key in specs, Literal.plain(value)
                    self.attrs[key] = (
                        coerce.attr(plain, specs[key]) if known else coerce.free_attr(plain)
                    )
                self._decided_by[key] = "as given"
            else:
                hint = choices(key, [*specs, *wanted, "name", "device", "control_inputs"])
                raise ArgumentError(key, f"{self._op} has no attribute {key!r}{hint}")
        if missing := [name for name in wanted if name not in given]:
            raise TfnbError(f"{self._op}({', '.join(wanted)}) lacks {listing(missing)}")
        return given

    def _tensors(self, arg: Arg, value: Any) -> list[Output | Literal]:
        """Returns what was given for an input as a list of outputs and literals."""
        if isinstance(value, Literal) and arg.is_list and isinstance(value.value, list | tuple):
            value = value.value
        items = value if arg.is_list and isinstance(value, list | tuple) else [value]
        with self._blaming(arg.name):
            if any(isinstance(item, list | tuple) and _holds_tensor(item) for item in items):
                raise TfnbError("one tensor goes here; pick one with [0], or join them with Pack")
        return [i if isinstance(i, Output | Literal) else Literal(Literal.plain(i)) for i in items]

    def _infer_from_tensors(self, arg: Arg, tensors: list[Output | Literal]) -> None:
        """Sets the count and dtype attributes that an input's tensors imply."""
        if arg.number_attr:
            self._decide(arg.number_attr, len(tensors), arg, f"{arg.name} has {len(tensors)}")
        for tensor in tensors:
            if isinstance(tensor, Output) and tensor.dtype and arg.type_attr:
                self._decide(arg.type_attr, tensor.dtype, arg, f"{tensor.name!r} is {tensor.dtype}")
            if arg.is_ref and not (isinstance(tensor, Output) and tensor.arg and tensor.arg.is_ref):
                wanted = "a VariableV2 of the same graph or function"
                raise ArgumentError(arg.name, f"{self._op}'s {arg.name} must be {wanted}")
        if arg.type_list_attr and arg.type_list_attr not in self.attrs:
            with self._blaming(arg.name):
                self.attrs[arg.type_list_attr] = tuple(
                    t.dtype if isinstance(t, Output) else coerce.natural_dtype(t.value)
                    for t in tensors
                )

    def _decide(self, attr: str, value: Any, arg: Arg, reason: str) -> None:
        """Sets an inferred attribute, or raises if it already has another value."""
        earlier = self.attrs.setdefault(attr, value)
        why = self._decided_by.setdefault(attr, f"since {reason}")
        if earlier != value:
            cure = "; add a Cast" if isinstance(value, DType) else ""
            message = f"{self._op}'s {attr} is {earlier} {why}, but {reason}{cure}"
            raise ArgumentError(arg.name, message)

    def _infer_from_literals(self, values: Mapping[Arg, list[Output | Literal]]) -> None:
        """Chooses a dtype for each type attribute that only plain values depend on."""
        for arg in values:
            if not arg.type_attr or arg.type_attr in self.attrs:
                continue
            spec = self._signature.attrs[arg.type_attr]
            peers = (t for a, ts in values.items() if a.type_attr == arg.type_attr for t in ts)
            plain = [tensor.value for tensor in peers if isinstance(tensor, Literal)]
            with self._blaming(arg.name):
                own = [coerce.natural_dtype(value) for value in plain]
                # An empty list says nothing about its dtype.
                empty = all(isinstance(value, list | tuple) and not value for value in plain)
                first = [spec.default] if empty and spec.default else []
                candidates = [*first, *own, spec.default, *_USUAL_DTYPES, *spec.allowed]
                fitting = (
                    dtype
                    for dtype in filter(None, candidates)
                    if (not spec.allowed or dtype in spec.allowed)
                    and all(coerce.can_convert(value, dtype) for value in plain)
                )
                if own:
                    self.attrs[arg.type_attr] = chosen = next(fitting, own[0])
                    if problem := coerce.attr_problem(chosen, spec):
                        raise TfnbError(problem)

    def _infer_outputs(self, functions: Mapping[str, Function], output_count: int | None) -> None:
        """Sets the attributes that give the outputs' number or dtypes, where they can be told."""
        items = [
            (k, i) for k, v in self.attrs.items() for i in (v if isinstance(v, tuple) else (v,))
        ]
        called = [(key, item.name) for key, item in items if isinstance(item, FunctionRef)]
        for key, name in called:
            if name not in functions:
                raise ArgumentError(key, f"no function {name!r}{choices(name, functions)}")
        outputs = self._signature.outputs
        if len(outputs) != 1:
            return
        if outputs[0].type_list_attr and called:
            results = functions[called[0][1]].signature.outputs
            self.attrs.setdefault(outputs[0].type_list_attr, tuple(arg.dtype for arg in results))
        elif outputs[0].number_attr and output_count is not None:
            self.attrs.setdefault(outputs[0].number_attr, output_count)

    def _fill_defaults(self) -> None:
        """Fills in default attributes, and raises if one is missing or invalid."""
        specs = self._signature.attrs
        unset = [name for name in specs if name not in self.attrs and specs[name].default is None]
        # The functions come first, since the types of the results follow from them.
        if functions := [name for name in unset if "func" in specs[name].kind]:
            wanted = " and ".join(f"{name}=..." for name in functions)
            raise TfnbError(f"{self._op} needs {wanted}, to name the functions that it calls")
        for name, spec in specs.items():
            if name in unset:
                kind = f"one of {listing(spec.allowed)}" if spec.allowed else spec.kind
                raise TfnbError(f"{self._op} needs the attribute {name} ({kind})")
            value = self.attrs.setdefault(name, spec.default)
            if value is not spec.default and (problem := coerce.attr_problem(value, spec)):
                raise ArgumentError(name, f"{self._op}'s {name}: {problem}")

    def _typed_inputs(
        self, arg: Arg, tensors: list[Output | Literal]
    ) -> Iterator[tuple[str, Output | Literal, DType]]:
        """Yields an input's entries for `inputs`, checking that each tensor has the right dtype."""
        if arg.type_list_attr:
            dtypes = self.attrs[arg.type_list_attr]
        else:
            dtypes = [arg.dtype or self.attrs[arg.type_attr]] * len(tensors)
        with self._blaming(arg.name):
            if len(dtypes) != len(tensors):
                raise TfnbError(f"{arg.type_list_attr} has {len(dtypes)} types for {len(tensors)}")
            for index, (tensor, dtype) in enumerate(zip(tensors, dtypes, strict=True)):
                if isinstance(tensor, Literal):
                    coerce.tensor(tensor.value, dtype)
                elif tensor.dtype not in (dtype, None):
                    raise TfnbError(f"{dtype} is needed, but {tensor.name!r} is {tensor.dtype}")
                yield f"{arg.name}_{index}" if arg.is_list else arg.name, tensor, dtype


def _holds_tensor(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_tensor, value))
    return isinstance(value, Output)
