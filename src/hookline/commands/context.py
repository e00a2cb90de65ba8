"""Implements `/context`."""

import shlex

from hookline.conversation.context_files import add_files, remove_files, reset_files
from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError
from hookline.core.text import columns

_WAITS_FOR = {
    "fileMatch": "when a file fits {patterns}",
    "manual": "when you write #{name}",
    "auto": "when the model loads it, or you write /{name}",
}


async def context_command(conversation: Conversation, arguments: str) -> str:
    try:
        verb, *patterns = shlex.split(arguments) or ["show"]
    except ValueError as error:
        raise HooklineError(f"{error}.") from None
    if verb == "add" and patterns:
        await add_files(conversation, patterns)
    elif verb in ("remove", "rm") and patterns:
        await remove_files(conversation, patterns)
    elif verb == "clear":
        await reset_files(conversation)
    elif verb != "show":
        raise HooklineError("Use /context, alone or with add GLOB, remove GLOB or clear.")
    return _view(conversation)


def _view(conversation: Conversation) -> str:
    context = conversation.active.context
    shown, library = context.sources.shown, context.library
    included = []
    for entry in context.entries:
        why = "; ".join(filter(None, (entry.reason, entry.problem)))
        included.append((f"  {shown(entry.path)}", f"{len(entry.text):,} characters", why))
    waiting = [
        (f"  {shown(d.path)}", when.format(name=d.name, patterns=", ".join(d.patterns)))
        for d in (*library.steering, *library.skills.values())
        if (when := _WAITS_FOR.get(d.inclusion)) and d.real_path not in context.sources.included
    ]
    lines = [f"Agent {conversation.agent.name}, on {conversation.model}"]
    meter, history = conversation.active.meter, conversation.history
    size = f" of {meter.window:,} ({meter.percent(history):.0f}%)" if meter.window else ""
    lines += [f"About {meter.used(history):,} tokens{size}:", meter.breakdown(history)]
    lines += ["In the context:", columns(included)] if included else ["No file is in the context."]
    return "\n".join(lines + (["Not yet:", columns(waiting)] if waiting else []))
