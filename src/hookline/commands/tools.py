"""Implements `/tools` and `/acceptall`."""

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError
from hookline.core.text import columns
from hookline.workspace.permissions import session_trust, status_of, unknown_tool


async def tools_command(conversation: Conversation, arguments: str) -> str:
    verb, *names = arguments.replace(",", " ").split() or [""]
    await conversation.active.toolbox.settle()
    session = conversation.active.policy.session
    if verb in ("trust", "untrust") and names:
        ids = [
            conversation.active.tools[n].name if n in conversation.active.tools else n
            for n in names
        ]
        if problem := next(filter(None, map(unknown_tool, ids)), None):
            raise HooklineError(problem)
        for name in ids:
            if verb == "trust":
                session.trust(name)
            else:
                session.untrust(name)
    elif verb == "trust-all":
        session.trust_all()
    elif verb == "reset":
        session.reset()
    elif verb:
        raise HooklineError(
            "Use /tools, alone or with trust TOOL, untrust TOOL, trust-all or reset."
        )
    return _table(conversation)


async def accept_all_command(conversation: Conversation, _: str) -> str:
    return await tools_command(conversation, "trust-all")


def _table(conversation: Conversation) -> str:
    policy = conversation.active.policy
    rows = [
        (name, status_of(tool.name, policy)) for name, tool in conversation.active.tools.items()
    ]
    lines = [columns(rows) or "This agent has no tools."]
    if trusted := [f"  {line}" for line in session_trust(conversation.agent, policy)]:
        lines += ["Trusted in this session:", *trusted]
    return "\n".join(lines)
