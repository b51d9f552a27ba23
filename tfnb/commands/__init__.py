"""Defines each command once, for both the shell and the magic.

A command imports its work inside `run`, so that starting one does not load them all.
"""

from tfnb.commands import fusion, patterns, readiness, reading, rewriting, running, seeing, shipping

COMMANDS = {
    command.name: command
    for group in (reading, running, seeing, fusion, rewriting, patterns, readiness, shipping)
    for command in group.COMMANDS
}
