"""Runs the prompts of one session that an editor has opened."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from html import escape
from typing import Any
from urllib.parse import unquote, urlsplit

from acp import schema
from msgspec.structs import replace

from hookline.commands.dispatch import COMMANDS, command_in, submit
from hookline.conversation.conversation import Conversation, start_conversation
from hookline.core.errors import HooklineError
from hookline.core.events import DiffText, Outcome
from hookline.core.messages import Image, Text
from hookline.core.text import Json
from hookline.frontends.acp.editor import EditorFrontend
from hookline.frontends.acp.pickers import Pickers
from hookline.frontends.acp.status import status_updates
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

# Editors have their own ways to change sessions, and would not know of a change made by these.
_NOT_OFFERED = ("chat", "load")
_STOP_REASONS = {"repeating": "end_turn", "error": "end_turn"}


class Session:
    """An editor's session, in which the protocol's modes are the agents.

    The conversation starts with the first prompt, when the editor can be asked about trust.
    """

    def __init__(
        self,
        workspace: Workspace,
        options: Options,
        editor: EditorFrontend,
        mode: str,
        stored_model: str = "",
    ) -> None:
        self.editor = editor
        self._workspace = workspace
        self._options = replace(options, has_fixed_id=True)
        self._mode = mode
        self._pickers = Pickers(workspace, options, stored_model)
        editor.on_progress = self._report_status
        self._conversation: Conversation | None = None
        self._cleanup = AsyncExitStack()
        self._turn: asyncio.Task[Outcome | str] | None = None

    @property
    def modes(self) -> Json:
        agents = self._workspace.folder.agents.values()
        modes = [
            {"id": a.name, "name": a.name, "description": a.file.description}
            for a in agents
            if not a.errors
        ]
        return {"currentModeId": self._mode, "availableModes": modes}

    @property
    def choices(self) -> Json:
        """The modes and the configuration options, as the answer that opens a session has them."""
        return {"modes": self.modes, "configOptions": self._pickers.describe(self.modes)}

    @property
    def is_stored(self) -> bool:
        return bool(
            self._options.resume_id or (self._conversation and self._conversation.log.exists)
        )

    def announce_commands(self) -> None:
        commands = [
            {"name": name, "description": command.about}
            | ({"input": {"hint": command.usage}} if command.usage else {})
            for name, command in COMMANDS.items()
            if name not in _NOT_OFFERED
        ]
        documents = self._conversation.active.mentions.invocable() if self._conversation else {}
        commands += (
            {"name": n, "description": d.description}
            for n, d in documents.items()
            if n not in COMMANDS
        )
        self.editor.update(
            {"sessionUpdate": "available_commands_update", "availableCommands": commands}
        )

    async def set_mode(self, name: str) -> None:
        self._require_idle()
        if self._conversation:
            await self._conversation.switch_agent(name)
        self._mode = self._workspace.agent(name).name
        self._options = replace(self._options, agent=name)

    async def set_option(self, option_id: str, value: str) -> None:
        """Take a picker's choice. During a turn, it applies from the next prompt on."""
        if option_id == "mode":
            await self.set_mode(value)
        else:
            self._pickers.choose(option_id, value, self._mode)
            if self._conversation and (not self._turn or self._turn.done()):
                await self._pickers.apply(self._conversation)
        self._report_options()

    async def prompt(self, blocks: Sequence[Any]) -> str:
        """Run one turn, and return the protocol's stop reason."""
        self._require_idle()
        turn = self._turn = asyncio.create_task(self._run(*_message_of(blocks)))
        try:
            await asyncio.wait([turn])
            if turn.cancelled():
                return "cancelled"
            if isinstance(outcome := turn.result(), str):
                self.editor.send_text(_fenced(outcome) if "\n" in outcome else outcome)
                return "end_turn"
            if outcome.explanation:
                self.editor.send_text(f"\n\n{outcome.explanation}")
            return _STOP_REASONS.get(outcome.reason, outcome.reason)
        finally:
            turn.cancel()
            self._report_mode_change()
            self._report_options()
            self._report_status()
            await self.editor.flush()

    def cancel(self) -> None:
        if self._turn:
            self._turn.cancel()

    async def close(self) -> None:
        self.cancel()
        if self._turn:
            await asyncio.wait([self._turn])
        await self._cleanup.aclose()
        self.editor.close()

    async def _run(self, text: str, attachments: list[Text | Image]) -> Outcome | str:
        if command_in(text)[0] in _NOT_OFFERED:
            raise HooklineError("Use your editor's own list of sessions for that.")
        if not self._conversation:
            options = self._pickers.for_start(self._options)
            starting = start_conversation(self._workspace, options, self.editor)
            self._conversation = await self._cleanup.enter_async_context(starting)
            self.announce_commands()
        await self._pickers.apply(self._conversation)
        return await submit(self._conversation, text, attachments)

    def _require_idle(self) -> None:
        if self._turn and not self._turn.done():
            raise HooklineError("This session is still working. Cancel that first.")

    def _report_options(self) -> None:
        options = self._pickers.describe(self.modes)
        self.editor.report({"sessionUpdate": "config_option_update", "configOptions": options})

    def _report_status(self) -> None:
        for update in status_updates(self._conversation) if self._conversation else ():
            self.editor.report(update)

    def _report_mode_change(self) -> None:
        if self._conversation and (name := self._conversation.agent.name) != self._mode:
            self._mode = name
            self.editor.update({"sessionUpdate": "current_mode_update", "currentModeId": name})


def _fenced(text: str) -> str:
    """Return a Markdown code block that no backticks in `text` can end."""
    fence = max(("``", *re.findall("`+", text)), key=len) + "`"
    return f"{fence}{'diff' if isinstance(text, DiffText) else ''}\n{text}\n{fence}"


def _message_of(blocks: Sequence[Any]) -> tuple[str, list[Text | Image]]:
    """Return the text and the attachments of a prompt's content blocks."""
    words, attachments = [], list[Text | Image]()
    for block in blocks:
        if isinstance(block, schema.TextContentBlock):
            words.append(block.text)
        elif isinstance(block, schema.ResourceContentBlock):
            words.append(f" {_mention_of(block.uri)} ")
        else:
            attachments.append(_attachment_of(block))
    if not (message := "".join(words).strip()) and not attachments:
        raise HooklineError("The prompt is empty.")
    return message, attachments


def _mention_of(uri: str) -> str:
    link = urlsplit(uri)
    path = unquote(link.path)
    if link.scheme != "file":
        return uri
    return f"@{path}" if '"' in path else f'@"{path}"'


def _attachment_of(block: Any) -> Text | Image:
    match block.resource if isinstance(block, schema.EmbeddedResourceContentBlock) else block:
        case schema.ImageContentBlock(mime_type=kind, data=data):
            return Image(kind, data)
        case schema.BlobResourceContents(mime_type=str(kind), blob=data) if kind.startswith(
            "image/"
        ):
            return Image(kind, data)
        case schema.TextResourceContents(uri=uri, text=text):
            inner = text.replace("</attached>", "<\\/attached>")
            return Text(f'<attached uri="{escape(uri)}">\n{inner}\n</attached>')
    raise HooklineError("Only text and images can be attached.")


def entry_of(server: Any) -> Mapping[str, object]:
    """Return an MCP server that the editor supplied, in the form of an `mcp.json` entry."""
    if isinstance(server, schema.McpServerStdio):
        return {
            "command": server.command,
            "args": server.args,
            "env": {e.name: e.value for e in server.env},
        }
    headers = {header.name: header.value for header in getattr(server, "headers", ())}
    return {"type": server.type, "url": getattr(server, "url", None), "headers": headers}
