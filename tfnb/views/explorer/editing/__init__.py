"""Edits made in the explorer: what is offered, what has been done, and how that compares."""
