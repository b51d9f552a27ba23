"""Draws the values of a tensor. `api` has the public `show` function.

1. `subject` holds a tensor, from a trace or from `weights`, with the part that it plays by `roles`.
   `kinds` picks the picture for it.
2. `part` takes the sample and the channel that were asked for.
3. `numbers`, `charts`, `maps` and `photos` each draw some kinds on a `canvas`, in the colours of a
   `scale`.

`thumbnails` draws the same kinds small, for a diagram's edges.
"""
