"""Draws graphs as diagrams. `api` has the public `diagram` function, and `options` its settings.

`compose` takes a graph through steps 1 to 6, and `api` through the rest:

1. `drawn_graph` selects the nodes to draw, and `opener` opens up their loops and branches unless
   the graph is drawn `as_written`.
2. `folding` finds the weights, which are shown inside the boxes of the ops that use them.
3. `leaves` makes a `Leaf` of each other node. For an overview, `simplify` drops the leaves that are
   not on the path of the data.
4. `scopes` groups the leaves into a tree of `units` by name scope. For an overview, `structure` and
   `repeats` also find layers, blocks and copies in each `level` of the tree, and
   keep `heads` apart. Scopes that are alike share that work.
5. `expansion` chooses which groups to open, within the limit on boxes.
6. `picture_builder` turns the tree into a `picture` of boxes and frames, whose text comes from
   `labels`, with `steps`, `operands`, `windows` and `caveats`. `copies` matches a repeat's ops
   with those drawn, and `arrows` joins the boxes.
7. `palette` colours the boxes, and `dot` writes the picture in Graphviz's DOT language, with
   `dot_text`, `frame_titles` and `glimpses`.
8. `render` has Graphviz lay it out as SVG or PNG, in a child process that runs `layout_worker`.

`docs/diagrams.md` says how to read the result.
"""
