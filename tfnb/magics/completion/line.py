"""Completes the word at the cursor of a `%tfgraph` line, from its command's arguments."""

import re
from collections.abc import Mapping
from typing import Any

from tfnb.commands.command import Argument, Command
from tfnb.commands.reading import SHOW
from tfnb.magics import words as shell_words
from tfnb.magics.completion import values
from tfnb.magics.completion.matches import Matches, starting
from tfnb.magics.widgets import COMMANDS

Given = list[tuple[Argument | None, str]]


def complete_line(
    before: str,
    after: str,
    variables: Mapping[str, Any],
    commands: Mapping[str, Command] = COMMANDS,
) -> Matches:
    """Returns the matches for a line's arguments, given their text on each side of the cursor."""
    *earlier, word = shell_words.scan(before)
    typed = [other.text for other in earlier]
    if any(other.is_comment for other in earlier):
        return Matches(0, {})
    start, kinds = _matches(typed, word.text, _later_words(before, after), variables, commands)
    is_closed = bool(word.open_quote) and word.open_quote in after
    return Matches(
        len(before) - word.offsets[start],
        {
            word.spelt(start, text, closes=not is_closed and not text.endswith(("/", "="))): kind
            for text, kind in kinds.items()
        },
    )


def _later_words(before: str, after: str) -> list[str]:
    """Returns the words after the one that the cursor is in."""
    count = len(shell_words.scan(before))
    return [word.text for word in shell_words.scan(before + after)[count:] if word.text]


def _matches(
    typed: list[str],
    word: str,
    later: list[str],
    variables: Mapping[str, Any],
    commands: Mapping[str, Command],
) -> tuple[int, dict[str, str]]:
    """Returns where in a word the matches start, and the matches."""
    if typed == ["help"]:
        return 0, starting(word, command=COMMANDS)
    command = commands.get(typed[0], SHOW) if typed else SHOW
    arguments = typed if command is SHOW else typed[1:]
    given = _match_arguments(command, [*arguments, word, *later])
    argument, value = given.pop(len(arguments))
    if argument is None:
        return 0, starting(word, option=[*command.flags, "--help"])
    request = values.Request(argument, [(a, text) for a, text in given if a], variables)
    start, found = values.complete(request, value)
    if not typed:
        found = starting(word, command=COMMANDS) | found
    return len(word) - len(value) + start, found


def _match_arguments(command: Command, words: list[str]) -> Given:
    """Returns each word's value, with the argument that takes it. A flag alone has None.

    Unlike argparse, this bears with a line that is unfinished or wrong.
    """
    by_flag = {flag: argument for argument in command.arguments for flag in argument.flags}
    positional = [argument for argument in command.arguments if argument.flags[0][0] != "-"]
    given: Given = []
    waiting = None
    for word in words:
        flag, equals, value = word.partition("=")
        if re.match(r"-(?!\d)", word):
            argument = by_flag.get(flag)
            takes_value = argument and not argument.is_switch
            given.append((argument, value) if takes_value and equals else (None, word))
            waiting = argument if takes_value and not equals else None
        elif waiting:
            given.append((waiting, word))
            waiting = None
        else:
            given.append((positional[0] if positional else None, word))
            if positional and positional[0].settings.get("nargs") != "*":
                del positional[0]
    return given
