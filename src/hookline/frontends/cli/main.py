"""Defines the root command, and turns errors into messages and exit codes."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click
from click.core import ParameterSource

from hookline import __version__
from hookline.core.encoding import configure_streams, from_terminal
from hookline.core.errors import HooklineError
from hookline.frontends.cli.acp import acp_command
from hookline.frontends.cli.chat import chat, chat_options
from hookline.frontends.cli.hosted import hosted_commands
from hookline.frontends.output import print_err

_MODULE_OF_COMMAND = {
    "agent": "agent",
    "check": "check",
    "completion": "completion",
    "doctor": "doctor",
    "hooks": "hooks",
    "mcp": "mcp",
    "schema": "check",
    "settings": "settings",
    "test": "hooks",
    "why": "why",
}


class _LazyGroup(click.Group):
    """Imports a subcommand's module only when that subcommand is used."""

    def list_commands(self, context: click.Context) -> list[str]:
        return sorted({*self.commands, *_MODULE_OF_COMMAND})

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in self.commands:
            # An unknown name loads them all, so that click can suggest the nearest.
            for each in [name] if name in _MODULE_OF_COMMAND else _MODULE_OF_COMMAND:
                module = import_module(f"hookline.frontends.cli.{_MODULE_OF_COMMAND[each]}")
                self.add_command(getattr(module, each))
        return self.commands.get(name)


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    context_settings={
        "help_option_names": ["-h", "--help", "--help-all"],
        "max_content_width": 100,
    },
)
@click.version_option(__version__, "-V", "--version", message="hookline %(version)s")
@chat_options
@click.pass_context
def hookline(context: click.Context, /, **flags: Any) -> int | None:
    """A coding agent that runs your .kiro folder on any model. With no command, it chats."""
    if not context.invoked_subcommand:
        exit_code: int = context.invoke(chat, **flags)
        return exit_code
    # A flag before the command means the same as after it.
    given = {
        name: value
        for name, value in flags.items()
        if context.get_parameter_source(name) == ParameterSource.COMMANDLINE
    }
    context.default_map = {context.invoked_subcommand: given}
    return None


@hookline.command(hidden=True)
def version() -> None:
    click.echo(f"hookline {__version__}")


for command in (acp_command(chat), chat, *hosted_commands()):
    hookline.add_command(command)


def run(arguments: Sequence[str]) -> int:
    """Run the command line, and return the exit code."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It is closed, and the log must not get its number.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    configure_streams()
    arguments = [from_terminal(argument) for argument in arguments]
    try:
        return int(hookline.main(arguments, "hookline", standalone_mode=False) or 0)
    except click.ClickException as error:  # Kiro's code for bad arguments is 1, not click's 2.
        hint = " A prompt goes after 'chat'." if isinstance(error, click.NoSuchCommand) else ""
        print_err(f"error: {error.format_message()}{hint} See 'hookline --help'.")
        return 1
    except HooklineError as error:
        print_err(f"error: {error}")
        return error.exit_code
    except click.Abort:
        return 130
    except OSError as error:
        print_err(f"error: {error}")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # It may be stdout that failed.
        return 1
