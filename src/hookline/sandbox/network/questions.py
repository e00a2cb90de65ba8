"""Asks the user whether sandboxed commands may reach a new host."""

import asyncio
from collections.abc import Callable

from hookline.core.errors import HooklineError
from hookline.core.events import Notice
from hookline.core.frontend import Frontend, Keep, Option, Question
from hookline.core.hosts import HostRules, is_loopback
from hookline.sandbox.network.outside import Target

_OPTIONS: dict[Keep | None, Option] = {
    "session": Option("Yes, for this session"),
    "workspace": Option("Yes, always in this workspace", "accept_always"),
    "user": Option("Yes, always and everywhere", "accept_always"),
    None: Option("No", "decline"),
}


class HostQuestions:
    """Asks about one host at a time. Connections to that host wait for the same answer."""

    def __init__(self, frontend: Frontend, is_working: Callable[[], bool]) -> None:
        """Questions are asked only while `is_working()`, so that no job interrupts an idle user."""
        self._is_working = is_working
        self._frontend = frontend
        self._lock = asyncio.Lock()
        self._pending: set[asyncio.Task[None]] = set()
        self._reported: set[str] = set()

    async def settle(self, target: Target, rules: HostRules) -> None:
        """Ask about `target` if someone can answer, and have `rules` remember the answer."""
        if not self._frontend.can_ask:
            self._report(target.host)
            return
        if not self._is_working():
            return
        asking = asyncio.create_task(self._ask(target, rules))
        self._pending.add(asking)
        asking.add_done_callback(self._pending.discard)
        await asyncio.wait([asking])

    def withdraw(self) -> None:
        """Take back the open questions. Their connections are refused, for this once."""
        for asking in self._pending:
            asking.cancel()

    def _report(self, host: str) -> None:
        if host not in self._reported:
            self._reported.add(host)
            fix = "To open it, allow it in a sandbox_network rule."
            self._frontend.show(Notice(f"The sandbox closed {host}, with nobody to ask. {fix}"))

    async def _ask(self, target: Target, rules: HostRules) -> None:
        async with self._lock:
            ruling = rules.ruling(target.host)
            if ruling and ruling.effect != "ask":
                return
            details = [f"It asked for port {target.port}. Your answer holds for every port."]
            if is_loopback(target.host):
                details.append("That is this machine, with all the services that listen on it.")
            if ruling:
                details.append(f"{ruling.explanation}.")
            keeps = [*rules.keeps(target.host), None]
            options = tuple(_OPTIONS[keep] for keep in keeps)
            text = f"Let sandboxed commands reach {target.host}?"
            index = await self._frontend.choose(Question(text, options, tuple(details)))
            try:
                rules.remember(target.host, None if index is None else keeps[index])
            except HooklineError as error:
                self._frontend.show(Notice(f"The rule holds for this session only. {error}"))
