"""A line for each command that reads a model, which is the file `M`."""

COMMANDS = [
    *("summary M", "table M", "table M --of edges", "table M --of weights", "draw M -o out.svg"),
    *("dump M --full", "convert M -o out.pb", "check M", "shapes M", "diff M M"),
    *("run M --feeds in.npz --outputs y -o out.npz", "profile M --outputs y"),
    *("freeze M --outputs y -o out.pb", "hexagon M --inputs x --outputs y -o out.pb"),
    *("extract M -o out.pb", "header --graphs M", "tfcompile-config M --feeds x --fetches y"),
    *("find M Relu(x)", "replace M Relu(x) Relu6(x) -o out.pb"),
    "fuse --input_graph M --output_graph out.pb --inputs x --outputs y --absorb_outputs",
    "transform --in_graph M --out_graph out.pb --inputs x --outputs y --transforms fold_constants",
]
