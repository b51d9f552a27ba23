"""Defines what every part of the benchmark is given."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.environments import Environments
from benchmarks.graphs import Graphs


@dataclass(frozen=True)
class Bench:
    """The peers, the graphs, and how much to measure.

    Attributes:
        scratch: An empty folder for the part's own files.
        rounds: How many turns each side takes for a median.
        large_rounds: The same at `large_size`, where a turn takes minutes.
        large_size: The number of nodes at which commands are compared with the earlier release.
        sizes: The numbers of nodes at which every command's growth is measured.
        repeats: The sizes of the awkward graphs.
    """

    environments: Environments
    graphs: Graphs
    scratch: Path
    rounds: int
    large_rounds: int
    large_size: int
    sizes: list[int]
    repeats: list[int]
