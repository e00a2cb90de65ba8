"""The protocol's own client, as an editor that drives the installed command."""

import asyncio
from contextlib import asynccontextmanager

import acp
from acp import schema

from tests.support.project import COMMAND, PATIENCE


class Editor:
    """Each answer is the start of the name of the option to choose, or None to wait for ever."""

    capabilities = None

    def __init__(self, answers):
        self.answers, self.updates, self.requests = list(answers), [], []

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind))

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.requests.append((tool_call, options))
        if (answer := self.answers.pop(0)) is None:
            await asyncio.Event().wait()
        chosen = next(option for option in options if option.name.startswith(answer))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    async def new(self, project, **options):
        return await self.agent.new_session(cwd=str(project.root), **{"mcp_servers": [], **options})

    async def say(self, session, text, *blocks):
        prompt = [schema.TextContentBlock(type="text", text=text), *blocks]
        return (await self.agent.prompt(session_id=session.session_id, prompt=prompt)).stop_reason


@asynccontextmanager
async def editing(project, *flags, answers=(), editor=None):
    editor = editor or Editor(answers)
    process = acp.spawn_agent_process(
        editor,
        COMMAND,
        "acp",
        *flags,
        env=project.environ,
        cwd=project.home,
        use_unstable_protocol=True,
    )
    async with asyncio.timeout(PATIENCE), process as (editor.agent, child):
        editor.greeting = await editor.agent.initialize(
            protocol_version=1, client_capabilities=editor.capabilities
        )
        yield editor
    errors = (await child.stderr.read()).decode()
    assert "Traceback" not in errors, errors
