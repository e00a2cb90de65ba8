"""Runs the prompts of one session that an editor has opened."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Any

from msgspec.structs import replace

from hookline.commands.dispatch import COMMANDS, by_command_name, command_in, submit
from hookline.commands.server_prompts import ServerPrompt, server_prompts
from hookline.conversation.conversation import Conversation, start_conversation
from hookline.conversation.documents import invocable_documents
from hookline.core.errors import HooklineError
from hookline.core.events import DiffText, Outcome
from hookline.core.messages import Image, Text
from hookline.core.text import Json, code_block
from hookline.frontends.acp.editor import EditorFrontend
from hookline.frontends.acp.pickers import Pickers
from hookline.frontends.acp.prompts import message_of
from hookline.frontends.acp.status import status_updates
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

# Editors have their own ways to change sessions, and would not know of a change made by these.
_NOT_OFFERED = ("chat", "load", "sessions", "tangent")
_STOP_REASONS = {"repeating": "end_turn", "error": "end_turn"}


class Session:
    """An editor's session, in which the protocol's modes are the agents.

    The conversation starts with the first prompt, when the editor can be asked about trust. No key
    is needed until then, so the user can first pick an agent or a model that has one.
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
        self._working = asyncio.Lock()
        """Makes a prompt wait until a cancelled turn has cleaned up."""
        self._announced_prompts: list[ServerPrompt] = []
        self._next_mode: str | None = None
        """The agent that was chosen during a turn, and has yet to take over."""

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
        if self._conversation:
            documents = self._conversation.active.mentions.invocable()
            self._announced_prompts = server_prompts(self._conversation)
        else:
            agent = self._workspace.folder.agents.get(self._mode)
            documents = invocable_documents(self._workspace, agent) if agent else {}
        commands += (
            {"name": n, "description": d.description} for n, d in by_command_name(documents).items()
        )
        taken = {*COMMANDS, *documents}
        for prompt in self._announced_prompts:
            name = prompt.full_name if prompt.name.lower() in taken else prompt.name
            taken.add(name.lower())
            commands.append({"name": name, "description": prompt.description})
        self.editor.update(
            {"sessionUpdate": "available_commands_update", "availableCommands": commands}
        )

    def reread_workspace(self) -> None:
        """Take up the settings as they are now, unless the conversation has started."""
        if not self._conversation:
            self._workspace = self._pickers.workspace = Workspace(self._workspace.homes.root)
            self._report_options()

    async def set_mode(self, name: str) -> None:
        """Change the agent. During a turn, the change applies from the next prompt on."""
        workspace = self._conversation.workspace if self._conversation else self._workspace
        name = workspace.agent(name).name
        if self._working.locked():
            self._next_mode = name
        elif self._conversation:
            self._next_mode = None
            async with self._working:
                await self._conversation.agent_switch.switch_agent(name)
        self._mode = name
        self._options = replace(self._options, agent=name)
        self.announce_commands()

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
        if self._turn and not self._turn.done() and not self._turn.cancelling():
            raise HooklineError("This session is still working. Cancel that first.")
        turn = self._turn = asyncio.create_task(self._take_turn(blocks))
        try:
            await asyncio.wait([turn])
            if turn.cancelled():
                return "cancelled"
            if isinstance(outcome := turn.result(), str):
                language = "diff" if isinstance(outcome, DiffText) else ""
                self.editor.send_text(code_block(outcome, language) if "\n" in outcome else outcome)
                return "end_turn"
            if outcome.explanation:
                self.editor.send_text(f"\n\n{outcome.explanation}")
            return _STOP_REASONS.get(outcome.reason, outcome.reason)
        finally:
            turn.cancel()
            self._report_mode_change()
            self._report_new_prompts()
            self._report_options()
            self._report_status()
            await self.editor.flush()

    def cancel(self) -> None:
        if self._turn and not self._turn.cancelling():
            self._turn.cancel()

    async def close(self) -> None:
        self.cancel()
        if self._turn:
            await asyncio.wait([self._turn])
        async with self._working:
            await self._cleanup.aclose()
        self.editor.close()

    async def _take_turn(self, blocks: Sequence[Any]) -> Outcome | str:
        async with self._working:
            warnings: list[str] = []
            text, attachments = await asyncio.to_thread(message_of, blocks, warnings.append)
            for warning in warnings:
                self.editor.send_text(warning)
            outcome = await self._run(text, attachments)
            if self._conversation and isinstance(outcome, Outcome) and outcome.reason == "refusal":
                self._conversation.withdraw_turn()  # The protocol promises this to the editor.
            return outcome

    async def _run(self, text: str, attachments: list[Text | Image]) -> Outcome | str:
        if command_in(text)[0] in _NOT_OFFERED:
            raise HooklineError("Use your editor's own list of sessions for that.")
        if not self._conversation:
            options = self._pickers.for_start(self._options)
            starting = start_conversation(self._workspace, options, self.editor)
            self._conversation = await self._cleanup.enter_async_context(starting)
            self.announce_commands()
        if name := self._next_mode:
            self._next_mode = None
            await self._conversation.agent_switch.switch_agent(name)
            self.announce_commands()
        await self._pickers.apply(self._conversation)
        return await submit(self._conversation, text, attachments)

    def _report_options(self) -> None:
        options = self._pickers.describe(self.modes)
        self.editor.report({"sessionUpdate": "config_option_update", "configOptions": options})

    def _report_status(self) -> None:
        for update in status_updates(self._conversation) if self._conversation else ():
            self.editor.report(update)

    def _report_new_prompts(self) -> None:
        """Announce the commands again if the MCP servers' prompts have changed."""
        if self._conversation and server_prompts(self._conversation) != self._announced_prompts:
            self.announce_commands()

    def _report_mode_change(self) -> None:
        if self._next_mode:
            return
        if self._conversation and (name := self._conversation.agent.name) != self._mode:
            self._mode = name
            self.editor.update({"sessionUpdate": "current_mode_update", "currentModeId": name})
            self.announce_commands()
