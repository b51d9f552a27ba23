"""Asks the real tfcompile, which compiles many graphs in one process."""

from scripts.agreement.worker import ask


def refusals(pairs, folder):
    """Takes a graph's path and a config's by name. Returns tfcompile's error by name, or ""."""
    jobs = [{"graph": str(graph), "config": str(config)} for graph, config in pairs.values()]
    return {
        name: "" if answer["verdict"] == "compiled" else answer["detail"]
        for name, answer in zip(pairs, ask("xla", jobs, folder), strict=True)
    }


def bundled(folder):
    """Returns the graph's path and the config's in a bundle."""
    return folder / "graph.pb", folder / "config.pbtxt"
