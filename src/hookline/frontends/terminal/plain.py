"""Implements the console for a dumb terminal, which reads and writes whole lines."""

import asyncio
import os
import select
import shutil
import signal
import sys
import termios
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

from hookline.conversation.conversation import Conversation
from hookline.core.events import Event, Outcome, ReplyFinished, TextDelta
from hookline.core.files import short_path
from hookline.core.forms import Form, FormAnswer
from hookline.core.frontend import Approval, ApprovalRequest, Question, Section, Tier, options_from
from hookline.core.text import printable
from hookline.frontends.approval_labels import AUTONOMY_LABEL, SCOPE_LABELS, tier_rows
from hookline.frontends.editor import open_in_editor
from hookline.frontends.forms import fill_in
from hookline.frontends.output import print_out
from hookline.frontends.progress import ProgressFormatter, usage_line, with_short_paths
from hookline.frontends.signals import SignalError, until_signal

T = TypeVar("T")

_SECONDS_WITHIN_A_PASTE = 0.02


class PlainConsole:
    """The console that uses no escape codes, and offers choices as numbered lists."""

    can_ask = can_approve = True

    def __init__(self) -> None:
        self._progress = ProgressFormatter()
        self._mid_line = False
        self._draft = ""
        self._question_lock = asyncio.Lock()

    def attach(self, conversation: Conversation) -> None:
        self.line(f"Agent {conversation.agent.name}, on {conversation.model}. Try /help.")

    async def read(self) -> str:
        draft, self._draft = self._draft, ""
        while not draft:
            print_out("\nyou> ", end="")
            try:
                return await until_signal(_read_message(), signal.SIGINT)
            except SignalError:
                print_out("To leave, type /quit or press Ctrl-D.")
        return draft

    async def ask(self, question: str) -> str | None:
        with suppress(EOFError):
            async with self._question_lock:
                return await read_answer(f"{question} ")
        return None

    async def interruptible(self, work: Awaitable[T]) -> T:
        return await until_signal(work, signal.SIGINT)

    def finished(self, outcome: Outcome | str) -> None:
        if isinstance(outcome, Outcome):
            outcome = f"{outcome.explanation} {usage_line(outcome.usage)}".strip()
        self.line(outcome)

    def draft(self, text: str) -> None:
        self._draft = text

    async def edit(self, path: Path) -> None:
        open_in_editor(path)

    @asynccontextmanager
    async def suspended(self) -> AsyncIterator[None]:
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, lambda: None)
        yield

    def show(self, event: Event) -> None:
        if isinstance(event, TextDelta) and event.text:
            print_out(event.text, end="")
            self._mid_line = not event.text.endswith("\n")
        elif isinstance(event, ReplyFinished):
            self._end_line()
        elif line := self._progress.line_for(event):
            self.line(line)

    def line(self, text: str) -> None:
        self._end_line()
        print_out(text)

    async def approve(self, request: ApprovalRequest) -> Approval:
        async with self._question_lock:
            return await self._approve(request)

    async def _approve(self, request: ApprovalRequest) -> Approval:
        self.line(request.change.short_diff if request.change else request.title)
        paths = [request.change.path] if request.change else []
        print_out(f"This needs your approval: {with_short_paths(request.reason, paths)}.")
        if request.offers_autonomy:
            print_out(f"[a] {AUTONOMY_LABEL}.")
        question = f"Allow? [y]es, {'[t]rust, ' if request.tiers else ''}or [n]o and a reason: "
        with suppress(EOFError):
            while True:
                answer = await read_answer(question)
                word, _, message = answer.partition(" ")
                if answer.lower() in ("y", "yes"):
                    return Approval(granted=True)
                if answer.lower() in ("a", "autonomous") and request.offers_autonomy:
                    return Approval(granted=True, autonomous=True)
                if word.lower().rstrip(",.:") in ("n", "no"):
                    return Approval(granted=False, message=message.strip())
                wants_trust = answer.lower() in ("t", "trust") and request.tiers
                if wants_trust and (approval := await self._trust(request.tiers)):
                    return approval
        return Approval(granted=False)

    async def _trust(self, tiers: tuple[Tier, ...]) -> Approval | None:
        rows = tier_rows(tiers)
        options = options_from(label for label, _ in rows)
        if (index := await self._choose(Question("Trust what?", options))) is None:
            return None
        if not (tier := rows[index][1]):
            return Approval(granted=True)
        rules = tuple(tier.descriptions)
        keeps = (
            SCOPE_LABELS[keep] + (f", in {short_path(p)}" if p else "") for keep, p in tier.keeps
        )
        index = await self._choose(Question("Keep this rule for:", options_from(keeps), rules))
        return (
            None if index is None else Approval(granted=True, tier=tier, keep=tier.keeps[index][0])
        )

    async def choose(self, question: Question) -> int | None:
        async with self._question_lock:
            return await self._choose(question)

    async def fill(self, form: Form) -> FormAnswer:
        return await fill_in(form, self, self.ask)

    async def _choose(self, question: Question) -> int | None:
        self.line(question.text)
        lines = _detail_lines(question) if question.details else []
        answers = {"": question.default}
        for index, option in enumerate(question.options):
            note = " (current)" if index == question.current else ""
            lines.append(f"  {index + 1}. {option.label}{note}")
            answers[str(index + 1)] = index
        for line in lines:
            print_out(line.replace("\n", "\\n"))  # A line break could pass for another option.
        with suppress(EOFError):
            prompt = f"Your choice [{question.default + 1}]: "
            while (answer := await read_answer(prompt)) not in answers:
                print_out(f"Type a number from 1 to {len(question.options)}.")
            return answers[answer]
        return None

    def _end_line(self) -> None:
        if self._mid_line:
            self._mid_line = False
            print_out()


async def read_answer(question: str) -> str:
    """Ask a question and return the answer, ignoring what was typed before it appeared.

    Raise `EOFError` if the input ends.
    """
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    print_out(question, end="")
    return (await _read_line()).strip()


async def _read_message() -> str:
    """Read a message. Lines that arrive together were pasted, and wait for one more Enter."""
    lines = [await _read_line()]
    while select.select([sys.stdin], [], [], _SECONDS_WITHIN_A_PASTE)[0]:
        lines.append(await _read_line())
    if len(lines) > 1:
        print_out(f"\n[{len(lines)} lines. Enter sends them, and Ctrl-C drops them.]")
        lines.append(await _read_line())
    return "\n".join(lines).strip()


async def _read_line() -> str:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(sys.stdin)
    if not (line := os.read(sys.stdin.fileno(), 2**16)):
        raise EOFError
    return line.decode(sys.stdin.encoding, "replace").rstrip()


def _detail_lines(question: Question) -> list[str]:
    """Return the lines of a question's details, and a recap if they would scroll off the screen."""
    from hookline.frontends.terminal.recap import Row, recap

    details = []
    for detail in question.details:
        lines = detail.split("\n") if isinstance(detail, Section) else [detail.replace("\n", "\\n")]
        details.append([Row(f"    {printable(line)}") for line in lines])
    width, height = shutil.get_terminal_size()
    text = map(Row, printable(question.text).split("\n"))
    repeated = recap(text, details, height - len(question.options) - 1, width)
    return [row.text for rows in (*details, repeated) for row in rows]
