"""Handles Kiro's commands and flags that need its hosted service or change only its display."""

from collections.abc import Iterator

import click

from hookline.core.errors import HooklineError

_COMMANDS = ("login", "logout", "whoami", "update", "issue", "integrations", "crew")


def _refusal(name: str) -> HooklineError:
    return HooklineError(f"{name} belongs to Kiro's own service, which Hookline never contacts.")


def hosted_commands() -> Iterator[click.Command]:
    """Return hidden commands that each explain why Hookline does not have them."""

    def refuse() -> None:
        raise _refusal(f"'{click.get_current_context().info_name}'")

    anything = {"ignore_unknown_options": True, "allow_extra_args": True}
    return (click.Command(name, anything, refuse, hidden=True) for name in _COMMANDS)


def kiro_only_options() -> list[click.Option]:
    """Return hidden options for Kiro's flags, which are either refused or ignored."""

    def refuse(_: click.Context, option: click.Parameter, value: object) -> None:
        if value:
            raise _refusal(option.opts[0])

    def option(*names: str, is_flag: bool = True, refused: bool = False) -> click.Option:
        callback = refuse if refused else None
        return click.Option(
            names, is_flag=is_flag, callback=callback, hidden=True, expose_value=False
        )

    return [
        option("--cloud", refused=True),
        option("--repo", is_flag=False, refused=True),
        option("--tui", "--classic", "--legacy-ui"),
        option("--wrap", is_flag=False),
        option("-v", "--verbose"),
    ]
