"""Defines `hookline chat`, which starts the terminal or a headless run."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hookline.frontends.cli.completion import agent_names, session_ids
from hookline.frontends.cli.hosted import kiro_only_options

if TYPE_CHECKING:
    from hookline.workspace.options import Options

F = TypeVar("F", bound=Callable[..., Any])


def _dollars(text: str) -> float:
    """Read the value of `--max-cost`. Click's own range would let `nan` through."""
    with suppress(ValueError):
        if (amount := float(text)) > 0:
            return amount
    raise click.BadParameter(f"'{text}' is not a number of dollars above 0, such as 2.50.")


_COUNT = click.IntRange(min=1)
_OPTIONS = (
    click.option(
        "--no-interactive",
        "--non-interactive",
        is_flag=True,
        help="Answer one prompt and exit. Piped stdin implies it.",
    ),
    click.option(
        "--agent",
        "--profile",
        metavar="NAME",
        shell_complete=agent_names,
        help="The agent to start with.",
    ),
    click.option("--model", metavar="PROVIDER:NAME", help="The model, or a Kiro model id."),
    click.option(
        "--effort",
        type=click.Choice(["low", "medium", "high", "xhigh", "max"], case_sensitive=False),
        help="How hard the model thinks.",
    ),
    click.option("-r", "--resume", is_flag=True, help="Go on with this folder's newest session."),
    click.option(
        "--resume-id",
        metavar="ID",
        shell_complete=session_ids,
        help="Go on with the session of this id or name.",
    ),
    click.option("--resume-picker", is_flag=True, help="Choose a session to go on with."),
    click.option("--sessions", is_flag=True, help="The same, among those of all folders."),
    click.option("--list-sessions", is_flag=True, help="List this folder's sessions."),
    click.option("--delete-session", metavar="ID", help="Delete a session."),
    click.option("-a", "--trust-all-tools", is_flag=True, help="Approve what would be asked."),
    click.option("--trust-tools", multiple=True, metavar="A,B", help="The same, for these tools."),
    click.option("--trust-workspace", is_flag=True, help="Trust this folder for this run."),
    click.option("--sandbox", is_flag=True, help="Run commands in the sandbox, or do not start."),
    click.option(
        "--autonomous",
        is_flag=True,
        help="The same, and do not ask about commands or edits in the workspace.",
    ),
    click.option("--require-mcp-startup", is_flag=True, help="Exit with 3 if a server fails."),
    click.option("--keep-jobs", is_flag=True, help="Leave background jobs running at exit."),
    click.option("--max-turns", type=_COUNT, metavar="N", help="Stop after N model requests."),
    click.option("--max-tokens", type=_COUNT, metavar="N", help="Stop once N tokens are used."),
    click.option(
        "--max-cost", type=_dollars, metavar="DOLLARS", help="Stop once the run has cost this much."
    ),
    click.option(
        "--output-format",
        type=click.Choice(["text", "stream-json"]),
        default="text",
        help="stream-json prints Kiro's JSON Lines, and is headless.",
    ),
    click.option(
        "--trajectory",
        type=click.Path(readable=False, path_type=Path),
        metavar="FILE",
        help="Write the run to FILE as ATIF when it ends.",
    ),
    click.option("--list-models", is_flag=True, help="List the providers and their models."),
    click.option(
        "--format", "list_format", type=click.Choice(["plain", "json"]), help="For a list."
    ),
    click.option(
        "--agent-engine",
        type=click.Choice(["v1", "v2", "v3"]),
        help="Speak to every hook as this Kiro engine would.",
    ),
    click.option("--v2", is_flag=True, hidden=True),
    click.option("--v3", is_flag=True, hidden=True),
)


def tool_names(lists: Iterable[str]) -> tuple[str, ...]:
    """Return the tool names in the comma-separated values of `--trust-tools`."""
    return tuple(filter(None, (name.strip() for text in lists for name in text.split(","))))


def chat_options(command: F) -> F:
    """Add the options of `chat` to a command, since the root command takes them too."""
    for option in reversed(_OPTIONS):
        command = option(command)
    vars(command)["__click_params__"] += kiro_only_options()
    return command


@click.command()
@click.argument("text", metavar="[INPUT]", required=False)
@chat_options
def chat(
    text: str | None,
    no_interactive: bool,
    output_format: str,
    list_models: bool,
    list_sessions: bool,
    delete_session: str | None,
    list_format: str | None,
    agent_engine: str | None,
    v2: bool,
    v3: bool,
    trust_tools: tuple[str, ...],
    **choices: Any,
) -> int:
    """Work with the agent, starting from INPUT."""
    if list_models:
        from hookline.frontends.cli.models import print_models

        print_models(as_json=list_format == "json")
        return 0
    if list_sessions or delete_session is not None:
        from hookline.frontends.cli import sessions

        if delete_session is not None:
            sessions.delete_session(delete_session)
        if list_sessions:
            sessions.print_sessions(as_json=list_format == "json")
        return 0
    engines = [engine for engine in (agent_engine, v2 and "v2", v3 and "v3") if engine]
    if len(engines) > 1:
        raise click.UsageError("Give only one of --agent-engine, --v2 and --v3.")
    trust_tools += click.get_current_context().find_root().params["trust_tools"]
    names = tool_names(dict.fromkeys(trust_tools))
    engine: Any = next(iter(engines), None)

    def options() -> "Options":
        from hookline.workspace.options import Options  # The prompt should not wait for it.

        return Options(engine=engine, trust_tools=names, **choices)

    at_terminal = sys.stdin.isatty()
    if at_terminal and not no_interactive and output_format == "text":
        from hookline.frontends.terminal.start import run_terminal

        return run_terminal(text or "", options)

    if output_format == "text":
        from hookline.frontends.headless import Headless

        return Headless().run(text, options())

    from hookline.frontends.stream_json import StreamJson

    return StreamJson(engine or "v3").run(text, options())
