"""Defines `hookline acp`, which serves a code editor."""

from typing import Any

import click

from hookline.frontends.cli.chat import tool_names

_SHARED_WITH_CHAT = (
    "agent",
    "model",
    "effort",
    "trust_all_tools",
    "trust_tools",
    "trust_workspace",
    "sandbox",
    "autonomous",
    "agent_engine",
)


def acp_command(chat: click.Command) -> click.Command:
    """Return the `acp` command, which shares some of its options with `chat`."""

    def serve_editor(trust_tools: tuple[str, ...], agent_engine: Any, **choices: Any) -> int:
        from hookline.frontends.acp.server import serve
        from hookline.workspace.options import Options

        return serve(Options(engine=agent_engine, trust_tools=tool_names(trust_tools), **choices))

    options = [option for option in chat.params if option.name in _SHARED_WITH_CHAT]
    about = "Serve an editor over the Agent Client Protocol."
    return click.Command("acp", callback=serve_editor, params=options, help=about)
