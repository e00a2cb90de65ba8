"""Asks the project's model directly, with a history that the test writes."""

import asyncio

import pytest
from msgspec.structs import replace

from hookline.core.messages import Author, Image, Prompt, Reply, Text, ToolResult, ToolSpec, Usage
from hookline.models.client import ModelClient
from hookline.models.failures import ModelError
from hookline.models.wire import Request
from hookline.workspace.workspace import Workspace
from tests.support.project import KEY, PATIENCE
from tests.support.script import Failure

PICTURE = Image("image/png", "aGVsbG8=")
TOOL = ToolSpec("look", "Looks.", {"type": "object", "properties": {"at": {"type": "string"}}})
STRANGER = Author("elsewhere", "chat", "other")
BUSY = Failure(503, {"error": {"message": "busy"}}, {"retry-after": 0})


def prompt(*parts):
    return Prompt(tuple(Text(part) if isinstance(part, str) else part for part in parts))


def reply(*parts, author=STRANGER):
    return Reply(parts, author, "end", Usage())


def result(call, text="seen", *images, status="ok"):
    return ToolResult(call.id, call.name, status, text, images)


def request(*messages, **fields):
    return replace(Request("Be brief.", messages or (prompt("hi"),), [TOOL], "session-1"), **fields)


def with_client(project, use):
    """Await `use(client)` with a client for the project's model."""
    workspace = Workspace(project.root, project.environ)

    async def run():
        client = ModelClient(workspace.models.choose()[0], workspace.settings)
        try:
            return await asyncio.wait_for(use(client), PATIENCE)
        finally:
            await client.close()

    return asyncio.run(run())


def ask(project, *messages, events=None, **fields):
    emit = ([] if events is None else events).append
    return with_client(project, lambda client: client.reply(request(*messages, **fields), emit))


def answer_to(project, step):
    """The reply that Hookline makes of one step of the script."""
    project.model.script(step)
    return ask(project)


def sent(project, *messages, **fields):
    """The body of the request for `messages`, which the strict server must accept."""
    project.model.script("ok")
    ask(project, *messages, **fields)
    return project.model.last.body


def replayed(project, first, **fields):
    """The body of the request that follows the reply `first`."""
    following = [result(call) for call in first.calls] or [prompt("more")]
    return sent(project, prompt("hi"), first, *following, **fields)


def error_from(project, step):
    project.configure({"api.maxRetries": 0})
    with pytest.raises(ModelError) as caught:
        answer_to(project, step)
    return caught.value


def use_preset(project, provider, name, **traits):
    """A built-in provider, pointed at the scripted server."""
    entry = {"baseUrl": project.model.url, **traits}
    project.environ[f"{provider.upper()}_API_KEY"] = KEY
    project.configure({"chat.defaultModel": f"{provider}:{name}", "providers": {provider: entry}})


def of(kind, events):
    return [event for event in events if isinstance(event, kind)]
