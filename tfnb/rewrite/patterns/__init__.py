"""Finds and replaces patterns, which are written in the short notation.

`syntax` reads a text into `terms`, and `matcher` lays those over the nodes of a `scene`. The passes
use that much, through `Workspace.apply`. `api` has the public `find` and `replace`, which also look
into every function, as `places` presents them.
"""
