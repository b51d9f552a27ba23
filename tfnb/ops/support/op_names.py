"""Spells the names of ops that come in several versions."""


def with_v2(*names: str) -> list[str]:
    """Returns each name, followed by the name of its second version."""
    return [name + version for name in names for version in ("", "V2")]
