"""Defines `hookline agent`, which manages agent files."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hookline.core.files import short_path
from hookline.frontends.cli.check import report
from hookline.frontends.cli.upgrade import upgrade
from hookline.frontends.output import print_out


def _named(command: Callable[..., Any]) -> Callable[..., Any]:
    """Accept the agent's name as an argument, or as the option of Kiro's older releases."""
    command = click.option("-n", "--name", "by_option", hidden=True)(command)
    return click.argument("name", required=False)(command)


def _required(name: str | None) -> str:
    if not name:
        raise click.UsageError("Give the agent's name.")
    return name


@click.group(invoke_without_command=True)
@click.pass_context
def agent(context: click.Context) -> None:
    """List, create, edit, validate and upgrade agents."""
    if not context.invoked_subcommand:
        context.invoke(list_agents)


@agent.command("list")
def list_agents() -> None:
    """List the agents. A * marks the default."""
    from hookline.commands.agents import agent_table
    from hookline.workspace.workspace import Workspace

    workspace = Workspace()
    print_out(agent_table(workspace, workspace.default_agent))


@agent.command()
@_named
@click.option("-d", "--directory", type=Path, help="Where to put it, instead of ~/.kiro/agents.")
@click.option("-f", "--from", "like", metavar="AGENT", help="Start from a copy of this agent.")
def create(
    name: str | None, by_option: str | None, directory: Path | None, like: str | None
) -> int:
    """Write a new agent's file, and open it at a terminal."""
    from hookline.workspace.agent_files import create_agent
    from hookline.workspace.workspace import Workspace

    path = create_agent(Workspace(), _required(name or by_option), directory, like)
    print_out(f"Created {short_path(path)}")
    return _edit_and_validate(path) if sys.stdin and sys.stdin.isatty() else 0


@agent.command()
@_named
@click.option("--path", type=Path, help="The file, instead of a name.")
def edit(name: str | None, by_option: str | None, path: Path | None) -> int:
    """Open an agent's file in your editor, and then validate it."""
    from hookline.workspace.agent_files import agent_file
    from hookline.workspace.workspace import Workspace

    return _edit_and_validate(path or agent_file(Workspace(), name or by_option))


@agent.command()
@_named
@click.option("-p", "--path", type=Path, help="The file, instead of a name.")
def validate(name: str | None, by_option: str | None, path: Path | None) -> int:
    """Check one agent."""
    from hookline.workspace.agent_files import agent_file
    from hookline.workspace.workspace import Workspace

    if not path:
        name = _required(name or by_option)
        path = Path(name) if Path(name).is_file() else agent_file(Workspace(), name)
    return _validate_file(path)


@agent.command("set-default")
@_named
def set_default(name: str | None, by_option: str | None) -> None:
    """Start with this agent when --agent is not given."""
    from hookline.workspace.settings import SettingsEditor
    from hookline.workspace.workspace import Workspace

    workspace = Workspace()
    chosen = workspace.agent(_required(name or by_option))
    # As a global default, a workspace's agent would be missing in every other folder.
    overridden = "chat.defaultAgent" in workspace.loaded_settings.written.get("workspace", {})
    editor = SettingsEditor(workspace, in_workspace=overridden or chosen.scope == "workspace")
    path = editor.set("chat.defaultAgent", chosen.name)
    print_out(f"The default agent is now {chosen.name}, in {short_path(path)}.")


agent.add_command(upgrade)


def _edit_and_validate(path: Path) -> int:
    """Open the file in the user's editor, validate it, and return the exit code."""
    from hookline.frontends.editor import open_in_editor

    open_in_editor(path)
    return _validate_file(path)


def _validate_file(path: Path) -> int:
    """Print the findings for an agent file, and return the exit code."""
    from hookline.workspace.check import check
    from hookline.workspace.workspace import Workspace

    findings = check(Workspace(), [path], "agent")
    return report(findings) or any(found.code == "missing-prompt" for found in findings)
