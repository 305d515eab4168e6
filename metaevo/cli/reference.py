"""Print docs/commands.md, from the commands themselves."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cyclopts import App, Argument

from metaevo.cli.commands import COMMANDS, app

_SHARED = 3
"""A flag that so many commands have is described once."""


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
    default, text = argument.field_info.default, " ".join((argument.parameter.help or "").split())
    if isinstance(default, str | int | float) and not isinstance(default, bool) and default != "":
        text += f" Default: {default}."
    return f"| `{_name(argument)}` | {text.replace('|', '/').strip()} |"


def _name(argument: Argument) -> str:
    return (
        argument.name if argument.index is None and argument.name.startswith("-") else argument.name.lstrip("-").upper()
    )


def reference() -> str:
    groups = {
        title: [
            leaf
            for target in targets
            for name in [target.partition(":")[2].rstrip("_")]
            for leaf in _leaves(name, app[name])
        ]
        for title, targets in COMMANDS.items()
    }
    counts = Counter(_row(each) for leaves in groups.values() for _, command in leaves for each in _arguments(command))
    shared = [row for row, count in counts.items() if count >= _SHARED]
    parts = ["## Shared arguments and flags\n", "| | |\n|---|---|", *shared]
    for title, leaves in groups.items():
        parts.append(f"\n## {title}")
        for words, command in leaves:
            arguments = _arguments(command)
            usage = " ".join([words, *(_name(each) for each in arguments if not _name(each).startswith("-"))])
            common = ", ".join(
                f"`{_name(each)}`" for each in arguments if _row(each) in shared and _name(each)[0] == "-"
            )
            parts.append(f"\n### `{usage}`\n\n{command.help.strip()} Takes {common}.")
            if own := [_row(each) for each in arguments if _row(each) not in shared]:
                parts += ["\n| | |\n|---|---|", *own]
    return Path(__file__).with_suffix(".md").read_text(encoding="utf-8").replace("THE COMMANDS", "\n".join(parts))


if __name__ == "__main__":
    print(reference(), end="")
