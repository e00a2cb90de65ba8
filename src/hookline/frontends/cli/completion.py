"""Provides tab completion of the command line in the user's shell."""

from contextlib import suppress

import click

from hookline.core.errors import HooklineError


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for a shell's completion, as in: eval "$(hookline completion bash)"."""
    from click.shell_completion import get_completion_class

    kind = get_completion_class(shell)
    assert kind
    click.echo(kind(context.find_root().command, {}, "hookline", "_HOOKLINE_COMPLETE").source())


def agent_names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from hookline.workspace.workspace import Workspace

    with suppress(HooklineError):
        return [
            name
            for name in Workspace().folder.agents
            if name.startswith(start) and name.isprintable()
        ]
    return []


def session_ids(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from hookline.conversation.stored_sessions import sessions_of
    from hookline.workspace.workspace import Workspace

    sessions = sessions_of(Workspace()).listing()
    return [
        text
        for each in sessions
        for text in (each.id, each.name)
        if text and text.startswith(start)
    ]
