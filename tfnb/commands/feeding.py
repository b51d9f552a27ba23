"""Defines the flags that give a model values: arrays, pictures, samples and labels."""

import os
from argparse import Namespace
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tfnb.commands.command import Argument, Context, UsageError

if TYPE_CHECKING:
    from tfnb.core.graph import Graph
    from tfnb.model.pictures import Fitting

_FITTING = (
    Argument("--pixel_range", metavar="LOW,HIGH", help="a picture's black and white, as in -1,1"),
    Argument("--image_size", metavar="HEIGHT,WIDTH", help="where the input leaves that open"),
)
_VALUES = (
    Argument("--feeds", metavar="IN.npz", help="arrays by tensor name; or a notebook's dict"),
    Argument("--image", action="append", metavar="[NAME=]FILE", help="a picture to feed"),
)
_SAMPLES = Argument(
    "--samples",
    action="append",
    metavar="IN.npz",
    help="typical inputs, or a folder of pictures; may be repeated",
)
LABELS = Argument(
    "--labels",
    metavar="KEY",
    help="the samples' array of true classes, or a file; or OUTPUT=KEY,... for each output",
)
CLASS_NAMES = Argument("--labels", metavar="FILE", help="the classes' names, one on each line")
FEEDS = (*_VALUES, *_FITTING)
SAMPLES = (_SAMPLES, *_FITTING)
FEEDS_AND_SAMPLES = (*_VALUES, _SAMPLES, *_FITTING)


def given_feeds(args: Namespace, context: Context, graph: "Graph") -> Mapping[str, Any] | None:
    """Returns what `--feeds` and `--image` give for a graph, or None if neither is there."""
    from tfnb.model.pictures import PictureInput, open_file
    from tfnb.runtime.feeds import loaded_feeds

    if args.feeds is None and not args.image:
        return None
    fitting, signature = _fitting(args), _signature(args, graph)
    feeds = dict(loaded_feeds(context.value(args.feeds), graph, signature, fitting))
    for word in args.image or ():
        name, path = word.split("=", 1) if "=" in word and not os.path.exists(word) else ("", word)
        target = PictureInput(graph, name or None, signature, fitting, feeds)
        if target.name in feeds:
            raise UsageError(f"{target.name!r} is fed twice")
        feeds[target.name] = target.read(open_file(context.value(path)))
    return feeds


def given_samples(args: Namespace, context: Context, graph: "Graph") -> list[Mapping[str, Any]]:
    """Returns the feeds that the `--samples` flags name. A variable may hold a list of them."""
    from tfnb.compare.samples import load_samples

    given = map(context.value, args.samples or ())
    sets = [feeds for value in given for feeds in (value if isinstance(value, list) else [value])]
    return load_samples(sets, graph, _fitting(args))


def _signature(args: Namespace, graph: "Graph") -> str | None:
    """Returns the signature that is still to be picked from a graph. A flat model has its own."""
    return None if graph.origin.flattening else args.signature


def _fitting(args: Namespace) -> "Fitting":
    from tfnb.model.pictures import Fitting

    return Fitting(_pair(args, "pixel_range", float), _pair(args, "image_size", int))


def _pair(args: Namespace, flag: str, kind: type) -> tuple[Any, Any] | None:
    """Returns the two numbers in a flag, or None if it is not given."""
    from tfnb.core.names import unquoted

    if (text := getattr(args, flag)) is None:
        return None
    try:
        first, second = map(kind, unquoted(text).split(","))
    except ValueError:
        raise UsageError(f"--{flag} takes two numbers with a comma between, not {text!r}") from None
    return first, second
