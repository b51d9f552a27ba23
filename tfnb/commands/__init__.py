"""Defines each command once, for both the shell and the magic.

A command imports its work inside `run`, so that starting one does not load them all.
"""

from tfnb.commands import reading, rewriting, running, shipping

COMMANDS = {
    command.name: command
    for command in (*reading.COMMANDS, *running.COMMANDS, *rewriting.COMMANDS, *shipping.COMMANDS)
}
