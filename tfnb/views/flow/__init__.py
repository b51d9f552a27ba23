"""Shows what flowed through a graph in one traced run.

`reader` takes a trace's tensors out for drawing, `timeline` says which of a node's runs counts at a
moment, and `overlay` writes that on a diagram, which `value_colours` may colour. `loop_table` lists
a loop's iterations.
"""
