"""Tangents are named forks of a session, which form a tree that the user can move around in."""

import asyncio
import os
import re
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count

from hookline.conversation.conversation import Conversation
from hookline.core.errors import HooklineError
from hookline.core.messages import Message, Prompt, Text
from hookline.core.text import caseless
from hookline.sessions.store import Listed
from hookline.sessions.turns import lines_across_forks

ROOT = "root"
_NAME = re.compile(r"\w[\w.-]{0,39}")
_GUIDANCE = "This was a side conversation. Report only its findings and the files that it changed."


class Tangents:
    """The tree that the current session belongs to, as it is stored now."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        header = conversation.log.header
        self.current = header.tangent or ROOT
        self.parent = header.tangent_of or ROOT
        # All the forks of a session share its folder of saved output.
        family = conversation.log.outputs_folder.name
        everywhere = conversation.sessions.listing_everywhere()
        forks = [each for each in everywhere if (each.outputs or each.id) == family]
        self._sessions = {fork.tangent or ROOT: fork for fork in reversed(forks)}
        """The session that was last used under each name. A rewind gives a name another one."""

    def find(self, name: str) -> str | None:
        """Return `name` as the tree spells it, or None if it has no such tangent."""
        names = (ROOT, *self._sessions)
        return next((each for each in names if caseless(each) == caseless(name)), None)

    def unused_name(self) -> str:
        return next(name for n in count(1) if not self.find(name := f"tangent-{n}"))

    def outline(self) -> list[tuple[int, str]]:
        """Return each name with its depth. A tangent whose parent was deleted is at the top."""

        def below(parent: str | None, depth: int) -> Iterator[tuple[int, str]]:
            for name in sorted(self._sessions, key=lambda name: (name != ROOT, name)):
                if self._parent_of(self._sessions[name]) == parent:
                    yield depth, name
                    yield from below(name, depth + 1)

        return list(below(None, 0))

    async def create(self, name: str) -> None:
        """Go on in a new tangent, which starts with the whole history of the current session."""
        conversation = self._conversation
        if not _NAME.fullmatch(name):
            raise HooklineError("A tangent's name is one word of at most 40 letters or digits.")
        if not (lines := (await conversation.changes.timeline()).lines):
            raise HooklineError("Nothing has been said yet, so there is nothing to branch from.")
        await self._leave()
        conversation.session_switch.fork(lines, tangent=name)
        self._mark_as_used()

    async def go_to(self, name: str) -> None:
        session_id = self._id_of(name)
        await self._leave()
        await self._conversation.session_switch.move_to_fork(session_id)
        self._mark_as_used()

    async def merge_into(self, destination: str) -> str:
        """Give a tangent, or any other session, a summary of what it lacks, and return that."""
        conversation, store = self._conversation, self._conversation.sessions
        name = self.find(destination)
        session_id = self._id_of(name) if name else store.path_of(destination).stem
        if session_id == conversation.id:
            raise HooklineError("A tangent cannot be merged into itself.")
        log, found = store.open(session_id)
        with closing(log):
            theirs = {line.data for line in await asyncio.to_thread(lines_across_forks, log.path)}
            ours = (await conversation.changes.timeline()).lines
            new = (line.entry for line in ours if line.data not in theirs)
            if not (messages := [entry for entry in new if isinstance(entry, Message)]):
                raise HooklineError("Nothing has been said in this tangent yet.")
            summary = await conversation.summarise(messages, _GUIDANCE)
            text = f"A summary of the side conversation '{self.current}':\n\n{summary}"
            for result in found.history.missing_results():
                log.append(result)
            log.append(Prompt((Text(text),), source="tangent"))
        self._mark_as_used()
        return summary

    def _parent_of(self, session: Listed) -> str | None:
        parent = session.tangent_of or ROOT
        return parent if session.tangent and parent in self._sessions else None

    def _id_of(self, name: str) -> str:
        if name not in self._sessions:
            raise HooklineError(f"The session of '{name}' was deleted. /tangent ls shows the rest.")
        return self._sessions[name].id

    async def _leave(self) -> None:
        await self._conversation.changes.settle()
        await self._conversation.changes.close()  # The shadow has this session's name.
        self._mark_as_used()

    def _mark_as_used(self) -> None:
        """Make the current session the newest, which is where its name and `--resume` lead."""
        with suppress(OSError):
            os.utime(self._conversation.log.path, (now := time.time(), now))
