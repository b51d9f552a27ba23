"""Finds which arrays of the samples are the inputs that a subject's outputs read."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from tfnb.compare.random_inputs import read_inputs
from tfnb.compare.subject import Subject
from tfnb.core import names, traits
from tfnb.core.dtypes import Array
from tfnb.core.names import TensorId
from tfnb.errors import MissingKeyError, TfnbError
from tfnb.model.resolver import Resolver
from tfnb.runtime.feeds import resolve_feeds, with_names


def resolve_samples(
    subject: Subject, sets: Iterable[Mapping[str, Any]], others: Collection[TensorId] = ()
) -> tuple[list[dict[TensorId, Array]], list[str]]:
    """Returns each set's arrays that the outputs read, and the names that are no input.

    The arrays may have any batch size. The names are either an output's, and so hold results, or no
    tensor's. The latter is an error while an input lacks values even with `others` fed, since it is
    then likely misspelt.
    """
    resolved = [_resolve_set(subject, feeds, others) for feeds in sets]
    unused = dict.fromkeys(name for _, ignored in resolved for name in ignored)
    return [fed for fed, _ in resolved], list(unused)


def _resolve_set(
    subject: Subject, feeds: Mapping[str, Any], others: Collection[TensorId]
) -> tuple[dict[TensorId, Array], list[str]]:
    graph, outputs = subject.graph, set(subject.fetches.values())
    feeds = with_names(graph, feeds, outputs, others=others)
    offered: dict[str, TensorId] = {}
    unknown: list[TfnbError] = []
    for name in feeds:
        try:
            key = names.split(Resolver(graph).input(name))
        except MissingKeyError as error:
            unknown.append(MissingKeyError(f"cannot feed {name!r}: {error}"))
        else:
            if key not in outputs or graph[key[0]].op in traits.INPUT_OPS:
                offered[name] = key
    given = [*offered.values(), *others]
    read = read_inputs(graph, outputs, given)
    used = {name: feeds[name] for name, key in offered.items() if key in read}
    if unknown and not (used and set(given).issuperset(read)):
        raise unknown[0]
    return resolve_feeds(graph, used, any_shape=True), [n for n in feeds if n not in offered]
