"""Print docs/commands.md, from the commands themselves."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from cyclopts import App, Argument

from metaevo.cli.commands import COMMANDS, app

_SHARED_BY = 3
"""A flag that at least this many commands have is described once."""


def _leaves(words: str, command: App) -> Iterator[tuple[str, App]]:
    if command.default_command:
        yield words, command
    for name in command:
        if not name.startswith("-"):
            yield from _leaves(f"{words} {name}", command[name])


def _arguments(command: App) -> list[Argument]:
    found = command.assemble_argument_collection(parse_docstring=True)
    return [each for each in found if each.show and not each.children]


def _row(argument: Argument) -> str:
    default = argument.field_info.default
    text = " ".join((argument.parameter.help or "").split())
    if isinstance(default, str | int | float) and not isinstance(default, bool) and default != "":
        text += f" Default: {default}."
    return f"| `{_name(argument)}` | {text.replace('|', '/').strip()} |"


def _name(argument: Argument) -> str:
    """Return `--flag` for a flag, and `NAME` for a positional argument."""
    if argument.index is None and argument.name.startswith("-"):
        return argument.name
    return argument.name.lstrip("-").upper()


def _is_flag(argument: Argument) -> bool:
    return _name(argument).startswith("-")


def _commands_of(targets: Iterable[str]) -> list[tuple[str, App]]:
    """Return the commands and sub-commands of a group in COMMANDS, each with the words that call it."""
    commands: list[tuple[str, App]] = []
    for target in targets:
        name = target.partition(":")[2].rstrip("_")
        commands += _leaves(name, app[name])
    return commands


def _command_section(words: str, command: App, shared_rows: list[str]) -> Iterator[str]:
    arguments = _arguments(command)
    positional = [_name(each) for each in arguments if not _is_flag(each)]
    shared_flags = [f"`{_name(each)}`" for each in arguments if _is_flag(each) and _row(each) in shared_rows]
    usage = " ".join([words, *positional])
    yield f"\n### `{usage}`\n\n{command.help.strip()} Takes {', '.join(shared_flags)}."
    if own_rows := [_row(each) for each in arguments if _row(each) not in shared_rows]:
        yield "\n| | |\n|---|---|"
        yield from own_rows


def reference() -> str:
    groups = {title: _commands_of(targets) for title, targets in COMMANDS.items()}
    counts: Counter[str] = Counter()
    for commands in groups.values():
        for _, command in commands:
            counts.update(_row(each) for each in _arguments(command))
    shared_rows = [row for row, count in counts.items() if count >= _SHARED_BY]
    parts = ["## Shared arguments and flags\n", "| | |\n|---|---|", *shared_rows]
    for title, commands in groups.items():
        parts.append(f"\n## {title}")
        for words, command in commands:
            parts += _command_section(words, command, shared_rows)
    return Path(__file__).with_suffix(".md").read_text(encoding="utf-8").replace("THE COMMANDS", "\n".join(parts))


if __name__ == "__main__":
    print(reference(), end="")
