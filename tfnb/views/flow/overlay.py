"""Writes the values of a run on a diagram, and marks what did not run and the first NaN."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from tfnb.core import names, traits
from tfnb.core.names import TensorId
from tfnb.errors import counted
from tfnb.tracing.api import Trace
from tfnb.views import formatting
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.diagram.options import Options
from tfnb.views.diagram.picture import Arrow, Box, Glimpse, Note, Picture, State
from tfnb.views.diagram.units import Leaf, Link, Mark
from tfnb.views.families import family
from tfnb.views.flow.reader import Output, Reader
from tfnb.views.flow.timeline import Timeline

# A run of so few nodes with no inputs has its constants in boxes, so that their values flow too.
_MAX_UNFOLDED = 10
# Up to this many ops are each drawn if the run has loops or branches, which an overview skips.
_MAX_LITERAL = 80
_MAX_THUMBNAILS = 60
_MAX_IN_BOX = 3
_MAX_LABELS = 6
_FLOW_OPS = traits.SWITCH_OPS | traits.LOOP_OPS | traits.BRANCH_OPS


class Overlay:
    """The values of a trace, as they are at a `moment`, or with None at the end."""

    def __init__(self, trace: Trace) -> None:
        self.reader, self.recording = Reader(trace), trace._recording
        self.moment: int | None = None

    def options(self, usual: Options) -> Options:
        """Returns the options for a diagram that has these values on it."""
        program, is_whole = self.recording.program, usual.function is None and not usual.everything
        ends = tuple(name if port < 0 else names.join(name, port) for name, port in program.ends)
        options = replace(
            usual,
            overlay=self._apply,
            shapes=False,
            named=usual.named.union(self.recording.records),
            unfolded=frozenset(name for name, _ in (*program.fed, *program.ends)),
        )
        if is_whole and self.reader.trace._request.outputs:
            options = replace(options, outputs=ends, only_needed=True)
        ops = [program.graph[name].op for name in program.needed if name in program.graph]
        count = sum(family(op) != "weight" for op in ops)
        if len(ops) <= _MAX_UNFOLDED and not program.fed:
            options = replace(options, unfolded=options.unfolded | program.needed)
        if count <= _MAX_LITERAL and not _FLOW_OPS.isdisjoint(ops) and not usual.max_nodes:
            options = replace(options, max_nodes=2 * _MAX_LITERAL)
        return options

    def _apply(self, picture: Picture, drawn_graph: DrawnGraph) -> None:
        _Painter(self.reader, Timeline(self.recording, drawn_graph, self.moment), picture).paint()


class _Shown(NamedTuple):
    """A tensor to show, with its `last` value and the one that it has `now`."""

    tensor: TensorId
    last: Output | None
    now: Output | None


class _Painter:
    """Changes one picture to show one moment."""

    def __init__(self, reader: Reader, timeline: Timeline, picture: Picture) -> None:
        self._reader, self._timeline, self._picture = reader, timeline, picture
        self._recording = timeline.recording
        self._leaves: dict[Box, list[Leaf]] = {}
        for leaf in sorted(picture.box_of, key=lambda leaf: leaf.order):
            if timeline.knows(leaf.name):
                self._leaves.setdefault(picture.box_of[leaf], []).append(leaf)
        self._dead: set[Leaf] = set()
        self._glimpses: dict[Output, Glimpse | None] = {}
        self._thumbnails: set[TensorId] = set()

    def paint(self) -> None:
        """Sets each box's state, and puts the values on the arrows and in the last boxes."""
        picture = self._picture
        carried = [(arrow, self._carried(arrow)) for arrow in picture.arrows if arrow.links]
        sources = {arrow.source for arrow, _ in carried}
        ends = (box for box in self._leaves if box not in sources)
        held = [(box, self._shown(tensor)) for box in ends for tensor in self._held(box)]
        shown = [one for _, one in (*carried, *held)]
        self._glimpses = self._reader.glimpses(o for s in shown for o in (s.last, s.now) if o)
        self._find_dead()
        for box, leaves in self._leaves.items():
            box.state = self._state(box, leaves)
            box.glimpses = list(filter(None, [self._nan_in(box)]))
            if len(leaves) == 1 and self._is_replaced_by_feed(leaves[0]):
                box.details = ["fed"]
        for box, one in held:
            box.glimpses = [*box.glimpses, *filter(None, [self._glimpse(one)])]
        self._label(carried)
        picture.notes += self._notes([one.tensor for one in shown])

    def _shown(
        self, tensor: TensorId, readers: Iterable[str] = (), is_back: bool = False
    ) -> _Shown:
        """Returns the values to show of a tensor. A back edge has that of the last iteration."""
        timeline = self._timeline
        last = timeline.last_output(tensor, readers)
        now = last if timeline.moment is None else timeline.output(tensor, may_be_stale=is_back)
        return _Shown(tensor, last, now)

    def _carried(self, arrow: Arrow) -> _Shown:
        """Returns what to show on an arrow: of the tensors with the highest rank, the first."""

        def rank(link: Link) -> int:
            name, port = self._tensor_of(link)
            record = self._recording.records.get(name)
            tally = record.tallies.get(port) if record else None
            return len(tally.shape) if tally else -1

        link = max(sorted(arrow.links, key=lambda link: link.source.order), key=rank)
        readers = [x.node for x in self._leaves.get(arrow.target, ()) if link in x.links]
        read = (
            self._timeline.input_of(node, index)
            for node in readers
            for index, tensor in enumerate(node.inputs)
            if names.split(tensor) == (link.source.name, link.port)
        )
        tensor = next(read, self._tensor_of(link))
        return self._shown(tensor, (node.name for node in readers), arrow.is_back)

    def _tensor_of(self, link: Link) -> TensorId:
        return self._timeline.recorded(link.source.name, link.port or 0)

    def _held(self, box: Box) -> list[TensorId]:
        """Returns the tensors to show in a box that no arrow takes a value from."""
        leaves = self._leaves[box]
        last = [leaf for leaf in leaves if leaf.mark is Mark.OUTPUT] or leaves[-1:]
        fetched = set(self._recording.program.fetches.values())
        found = []
        for leaf in last:
            record = self._recording.records.get(leaf.name)
            own = [(leaf.name, port) for port in record.tallies] if record else []
            found += [tensor for tensor in own if tensor in fetched] or own[:1]
        return found[:_MAX_IN_BOX]

    def _is_replaced_by_feed(self, leaf: Leaf) -> bool:
        return (leaf.name, 0) in self._recording.program.fed and leaf.family == "weight"

    def _is_dead(self, link: Link) -> bool:
        """Returns whether a link is known to carry nothing: in the whole run, or at this moment."""
        if link.source in self._dead or link.source.node.op not in traits.SWITCH_OPS:
            return link.source in self._dead
        output = self._timeline.output(self._tensor_of(link))
        if output is None or link.port is None:
            return self._timeline.moment is None and link.port is not None
        return self._recording.is_dead(*output)

    def _find_dead(self) -> None:
        """Finds the ops that did not run, or that a Switch has now cut off."""
        known = (leaf for leaves in self._leaves.values() for leaf in leaves)
        for leaf in sorted(known, key=lambda leaf: leaf.order):
            dead = [self._is_dead(link) for link in leaf.links if not link.is_back]
            is_cut_off = bool(dead) and (all if leaf.node.op in traits.MERGE_OPS else any)(dead)
            if not self._timeline.has_run(leaf.name) and (
                self._timeline.moment is None or is_cut_off
            ):
                self._dead.add(leaf)

    def _state(self, box: Box, leaves: list[Leaf]) -> State | None:
        if any(self._timeline.is_current(leaf.name) for leaf in leaves):
            return State.CURRENT
        if (nan := self._nan_in(box)) and not nan.is_hidden:
            return State.NAN
        if self._dead.issuperset(leaves):
            return State.IDLE
        return None if any(self._timeline.has_run(x.name) for x in leaves) else State.WAITING

    def _nan_in(self, box: Box) -> Glimpse | None:
        """Returns lines that name the first NaN, if a box stands for its node."""
        nan, moment = self._recording.first_nan, self._timeline.moment
        if not nan or all(node.name != names.node_of(nan[0]) for node in box.nodes):
            return None
        lines = ["first NaN, in one of the copies" if box.leaves_by_copy[1:] else "first NaN"]
        if len(self._leaves[box]) > 1:
            lines.append(formatting.clip_start(nan[0], 48))
        return Glimpse(facts=tuple(lines), is_hidden=moment is not None and moment < nan[1])

    def _label(self, carried: list[tuple[Arrow, _Shown]]) -> None:
        """Greys the arrows that nothing went along, and puts values on the others.

        A large value, or one that goes to many boxes, is shown once.
        """
        for arrow in self._picture.arrows:
            is_cut_off = bool(arrow.links) and all(map(self._is_dead, arrow.links))
            arrow.is_idle = is_cut_off or State.IDLE in (arrow.source.state, arrow.target.state)
        # Which arrows have labels must not depend on the moment, or the boxes would move.
        ever = self._timeline._replace(moment=None)
        used = [
            (arrow, one)
            for arrow, one in carried
            if any(ever.has_run(leaf.name) for leaf in self._leaves.get(arrow.target, ()))
        ]
        readers, done = Counter(one.last for _, one in used), set()
        for arrow, one in used:
            glimpse = self._glimpse(one)
            if glimpse and not (
                one.last in done and (glimpse.facts or readers[one.last] > _MAX_LABELS)
            ):
                done.add(one.last)
                arrow.glimpse = glimpse

    def _glimpse(self, shown: _Shown) -> Glimpse | None:
        """Returns a tensor's value now, or else its last one, hidden."""
        if not (last := shown.last and self._glimpses[shown.last]):
            return None
        glimpse = (shown.now and self._glimpses[shown.now]) or last._replace(is_hidden=True)
        if glimpse.thumbnail and len(self._thumbnails) < _MAX_THUMBNAILS:
            self._thumbnails.add(shown.tensor)
        return glimpse if shown.tensor in self._thumbnails else glimpse._replace(thumbnail=None)

    def _notes(self, tensors: list[TensorId]) -> list[Note]:
        """Returns notes on what the values are of, where there are several."""
        records = [self._recording.records.get(name) for name, _ in tensors]
        has_loop = any(record and record.loops for record in records)
        shapes = [tally.shape for r in records if r for tally in r.tallies.values()]
        has_batch = any(shape[2:] and shape[0] > 1 for shape in shapes)
        has_maps = any(shape[3:] for shape in shapes)
        texts = [
            (self._reader.trace._request.is_random, "The inputs are random"),
            (has_loop and self._timeline.moment is None, "In a loop, an edge shows its last value"),
            (
                any(frame.copies > 1 for frame in self._picture.frames()),
                "Edges inside a repeat show its first copy, and those that leave it show its last",
            ),
            (self._thumbnails and has_batch, f"Thumbnails are of sample {self._reader.sample}"),
            (
                self._thumbnails and has_maps,
                "A thumbnail has the channels that vary most, each on its own scale",
            ),
            (
                len(self._thumbnails) == _MAX_THUMBNAILS,
                f"Only {counted(_MAX_THUMBNAILS, 'tensor')} have thumbnails",
            ),
        ]
        return [Note(text) for applies, text in texts if applies]
