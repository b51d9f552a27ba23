"""Builds the graph of a `.tflite` file.

The subgraphs that can be run from outside lie side by side at its top level, as a SavedModel's
signatures do. The others are its functions.
"""

import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from tfnb import proto
from tfnb.core import bodies, garbage_collection, limits, names
from tfnb.core.aliases import Aliases
from tfnb.core.define import define
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.lite import ops
from tfnb.core.lite.model import KIND, Entry, LiteModel
from tfnb.core.origin import Origin
from tfnb.core.payload import Payload
from tfnb.core.signature_def import Signature, TensorSpec
from tfnb.errors import counted, listing
from tfnb.io.source import Source
from tfnb.io.tflite import schema
from tfnb.io.tflite.decoder import DamageError, Decoder, Record, item
from tfnb.io.tflite.naming import NodeNamer
from tfnb.io.tflite.subgraphs import Converter, Subgraph
from tfnb.io.tflite.tensors import Tensors

_SIDES = ("inputs", "outputs")
# In a GraphDef that is older than this, an input's empty shape is unknown and not a scalar's.
_PRODUCER = 22
_MAX_PORT = 1000
_RUNTIME = "min_runtime_version"


@garbage_collection.paused()
def graph_of(source: Source) -> Graph:
    """Returns a file's graph, or raises a `DamageError`."""
    decoder = Decoder(source)
    model = decoder.model()
    if not model["subgraphs"]:
        raise DamageError("is empty or damaged: it has no subgraph")
    limits.NODES.check(sum(len(sub["tensors"]) for sub in model["subgraphs"]), source.label)
    tensors = Tensors(decoder, model, source.label)
    for index in range(len(model["buffers"])):
        tensors.buffer(index)  # Raises if the file is cut off, even in a buffer that nothing reads.
    converter = Converter(decoder, model, tensors)
    stated = _signature_tables(model)
    indices = dict.fromkeys([table["subgraph_index"] for table in stated.values()] or [0])
    namer = NodeNamer(_stored_names(model, indices), _output_keys(model, stated))
    top = {index: converter.convert(index, namer, is_function=False) for index in indices}

    def as_function(index: int) -> Subgraph:
        own = NodeNamer(_stored_names(model, [index]), {})
        return converter.convert(index, own, is_function=True)

    inner = {at: as_function(at) for at in range(len(model["subgraphs"])) if at not in top}
    inner |= {at: as_function(at) for at in sorted(converter.called & top.keys())}
    runs = {name: table["subgraph_index"] for name, table in stated.items()} or {"": 0}
    lite = LiteModel(
        Payload(0, source.size, partial(source.read, 0, source.size), source.read),
        {name: _signature(table, top[runs[name]]) for name, table in stated.items()},
        {name: _entry(index, top[index]) for name, index in runs.items()},
        dict(_facts(model, tensors, source)),
        tuple(_notes(tensors, (inner | top).values())),
    )
    origin = replace(source.origin(KIND), lite=lite, aliases=_aliases(top.values()))
    library = [_function(converter.function_names[at], sub, origin) for at, sub in inner.items()]
    nodes = (node for subgraph in top.values() for node in subgraph.nodes)
    return Graph(nodes, library, proto.GraphDef(versions={"producer": _PRODUCER}), origin)


def _signature_tables(model: Record) -> dict[str, Record]:
    """Returns the signatures' tables by name, with the default one first."""
    found = {table["signature_key"]: table for table in model["signature_defs"]}
    if len(found) < len(model["signature_defs"]) or not all(found):
        raise DamageError("is damaged: a signature has no name of its own")
    return {name: found[name] for name in sorted(found, key=lambda n: (n != "serving_default", n))}


def _stored_names(model: Record, indices: Iterable[int]) -> Iterator[str]:
    for index in indices:
        yield from (t["name"] or "" for t in item(model["subgraphs"], index, "subgraph")["tensors"])


def _output_keys(model: Record, stated: Mapping[str, Record]) -> dict[str, str]:
    """Maps the name of each output's tensor to its key, with its signature's name if needed."""
    uses = Counter(e["name"] for table in stated.values() for s in _SIDES for e in table[s])
    found = {}
    for signature, table in stated.items():
        tensors = item(model["subgraphs"], table["subgraph_index"], "subgraph")["tensors"]
        for entry in table["outputs"]:
            key = entry["name"] or ""
            stored = item(tensors, entry["tensor_index"], "tensor")["name"] or ""
            found[stored] = key if uses[key] == 1 else f"{signature}_{key}"
    return found


def _signature(table: Record, subgraph: Subgraph) -> Signature:
    def specs(side: str) -> dict[str, TensorSpec]:
        found = {}
        for entry in sorted(table[side], key=lambda entry: entry["name"] or ""):
            if not entry["name"] or entry["tensor_index"] not in getattr(subgraph, side):
                raise DamageError(
                    f"is damaged: the {side} of its signature {table['signature_key']!r} are not "
                    "those of the subgraph"
                )
            spec = subgraph.specs[entry["tensor_index"]]
            found[entry["name"]] = replace(spec, name=names.with_port(spec.name))
        return found

    return Signature(specs("inputs"), specs("outputs"), "")


def _entry(index: int, subgraph: Subgraph) -> Entry:
    inputs, outputs = (tuple(subgraph.specs[at] for at in getattr(subgraph, s)) for s in _SIDES)
    tensors = {name: at for at, name in subgraph.names.items()}
    tensors |= {subgraph.specs[at].name: at for at in subgraph.inputs}  # Even if an op writes one.
    return Entry(index, tuple(subgraph.nodes), inputs, outputs, tensors)


def _function(name: str, subgraph: Subgraph, origin: Origin) -> Function:
    """Returns a subgraph as a function. The ops that give nothing run for their effects."""
    inner = (node for node in subgraph.nodes if node.op != bodies.RESULT)
    effects = [node.name for node in inner if node.attrs.get(ops.TENSOR_NAMES) == ()]
    return define(name, Graph(subgraph.nodes, origin=origin), effects)


def _aliases(subgraphs: Iterable[Subgraph]) -> Aliases:
    """Returns the file's names for the tensors that the graph calls otherwise."""
    found: dict[str, dict[int, str]] = {}
    for subgraph in subgraphs:
        for index, tensor in subgraph.names.items():
            name, port = stored = names.split(subgraph.stored_name(index))
            if name and port < _MAX_PORT and stored != names.split(tensor):
                found.setdefault(name, {}).setdefault(port, tensor)
    return Aliases(
        {
            name: tuple(ports.get(at, f"{name}:{at}") for at in range(max(ports) + 1))
            for name, ports in found.items()
        }
    )


def _facts(model: Record, tensors: Tensors, source: Source) -> Iterator[tuple[str, str]]:
    """Yields what a file says of itself, as labels and text."""
    metadata = {m["name"] or "": tensors.buffer(m["buffer"]) for m in model["metadata"]}
    version = f"schema {model['version']}"
    if runtime := metadata.pop(_RUNTIME, None):
        needed = runtime.read(0, min(runtime.nbytes, 64)).rstrip(b"\0").decode(errors="replace")
        version += f", needs runtime {needed} or later" if needed else ""
    yield "Version", version
    if model["description"]:
        yield "About", model["description"]
    if metadata:
        sizes = (f"{name} ({counted(data.nbytes, 'byte')})" for name, data in metadata.items())
        yield "Metadata", ", ".join(sizes)
    if packed := _packed_files(source):
        yield "Files", ", ".join(packed)


def _packed_files(source: Source) -> list[str]:
    """Returns the names of the files, such as labels, in a zip archive at the model's end."""
    try:
        with zipfile.ZipFile(source.stream()) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError, OverflowError):
        return []


def _notes(tensors: Tensors, subgraphs: Iterable[Subgraph]) -> Iterator[str]:
    """Yields sentences on what the graph cannot show."""
    for reason, count in tensors.unread.items():
        yield f"The values of {counted(count, 'constant')} {reason}, so tfnb cannot show them."
    listed = list(subgraphs)
    if unused := sum(tensors.count_unused(s.tensors, s.names) for s in listed):
        yield f"No op reads {counted(unused, 'constant')}, which the graph leaves out."
    nodes = [node for subgraph in listed for node in subgraph.nodes]
    newer = {n.op for n in nodes if n.op.startswith("BUILTIN_") or "unknown_options" in n.attrs}
    if newer:
        yield (
            f"The file is newer than LiteRT {schema.version()}, whose schema tfnb reads, so "
            f"the names or options of {listing(sorted(newer))} are unknown."
        )
