"""Implements the console for a terminal that can move its cursor and show colours."""

import asyncio
import re
import signal
from collections.abc import Awaitable, Callable, Sequence, Sized
from contextlib import AbstractAsyncContextManager
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from prompt_toolkit.filters import has_focus
from prompt_toolkit.formatted_text import StyleAndTextTuples
from rich.text import Text

from hookline.conversation.conversation import Conversation
from hookline.core import events
from hookline.core.errors import HooklineError
from hookline.core.forms import Form, FormAnswer
from hookline.core.frontend import Approval, ApprovalRequest, Question
from hookline.core.steering import Steering
from hookline.core.text import one_line, printable
from hookline.frontends.approval_labels import SCOPE_LABELS
from hookline.frontends.editor import open_in_editor
from hookline.frontends.forms import fill_in
from hookline.frontends.signals import SignalError
from hookline.frontends.terminal.approval import ask_for_approval
from hookline.frontends.terminal.cells import truncated
from hookline.frontends.terminal.completion import Completions
from hookline.frontends.terminal.details import print_question
from hookline.frontends.terminal.dialogs import Picker, TextDialog
from hookline.frontends.terminal.folds import Folds
from hookline.frontends.terminal.history import StoredHistory
from hookline.frontends.terminal.notifications import Notifier
from hookline.frontends.terminal.printer import Printer
from hookline.frontends.terminal.screen import Screen
from hookline.frontends.terminal.shortcuts import bind_agent_keys
from hookline.frontends.terminal.status import status_line
from hookline.frontends.terminal.view import View

T = TypeVar("T")

_TICK_SECONDS = 0.1
_JOB_CHECK_SECONDS = 1
_ROWS_AROUND_DIALOG = 3
"""The empty row above a dialog, the status line, and the count that typing in a picker adds."""


class InlineConsole:
    """The console that connects a conversation to the live screen and the scrollback."""

    can_ask = can_approve = True

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._composer = screen.composer
        self._printer = Printer(screen.print, lambda: screen.size[1])
        self._view = View(self._printer, Folds(self._printer))
        self._question_lock = asyncio.Lock()
        self._notifier = Notifier(screen.keyboard)
        self._running_jobs: Callable[[], Sized] = tuple
        screen.activity = self._activity
        self._printer.block("steps")

    def attach(self, conversation: Conversation) -> None:
        workspace = conversation.workspace
        conversation.steering = Steering(
            self._steering, self._take_steering, lambda: list(self._composer.sent)
        )
        self._notifier.attach(workspace)
        self._screen.status = lambda: status_line(conversation, self._printer.width() - 1)
        self._running_jobs = lambda: conversation.services.jobs.running()
        self._composer.completer = Completions(conversation)
        self._composer.use_history(
            StoredHistory(workspace.homes.hookline / "history", workspace.secrets)
        )
        bind_agent_keys(self._composer, conversation)
        keys, is_in_the_box = self._screen.keys, has_focus(self._composer.buffer)
        keys.add("c-o", filter=is_in_the_box)(lambda _: self._open_fold())
        keys.add("c-t", filter=is_in_the_box)(lambda _: self._page_transcript(conversation))
        if workspace.settings.edit_mode != "emacs":
            from hookline.frontends.terminal.vi import use_vi_keys

            use_vi_keys(self._screen)
        self._screen.app.invalidate()

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.UserMessage):
            self._echo(event.text)
        else:
            self._view.show(event)
        self._screen.app.invalidate()

    def show_history(self, history: Sequence[events.Event]) -> None:
        from hookline.frontends.terminal.transcript import recent

        for event in recent(history):
            self.show(event)

    async def read(self) -> str:
        counting = asyncio.create_task(self._count_jobs())
        try:
            self._echo(message := await self._composer.next_message())
        finally:
            counting.cancel()
        return message

    async def approve(self, request: ApprovalRequest) -> Approval:
        async with self._question_lock:
            self._view.preview(request)
            self._notifier.notify("needs your approval")
            approval = await ask_for_approval(self._screen, request)
        if approval.tier:
            patterns = ", ".join(approval.tier.patterns)
            self._printer.prose(f"Trusted for {SCOPE_LABELS[approval.keep]}: {patterns}", "dim")
        return approval

    async def choose(self, question: Question) -> int | None:
        async with self._question_lock:
            self._view.end_stream()
            self._notifier.notify("has a question")
            labels = [option.label for option in question.options]
            picker = Picker(
                labels,
                selected=question.default,
                current=question.current,
                shortens_names=question.shortens_names,
                is_decision=any(option.kind == "decline" for option in question.options),
            )
            print_question(
                self._printer, question, self._screen.size[0] - picker.height - _ROWS_AROUND_DIALOG
            )
            index = await self._screen.ask(picker)
        room = self._printer.width() - len("→ ") - 1
        echo = Text("(none)" if index is None else one_line(labels[index]))
        echo.truncate(room, overflow="ellipsis")
        self._printer.line(echo.plain, "dim", "→ ")
        return index

    async def ask(self, question: str) -> str | None:
        async with self._question_lock:
            self._notifier.notify("has a question")
            return await self._screen.ask(TextDialog(question), at_once=True)

    async def fill(self, form: Form) -> FormAnswer:
        return await fill_in(form, self, self.ask)

    async def edit(self, path: Path) -> None:
        async with self.suspended():
            await asyncio.to_thread(open_in_editor, path)

    def suspended(self) -> AbstractAsyncContextManager[None]:
        return self._screen.suspended()

    def draft(self, text: str) -> None:
        self._composer.draft(text)

    async def interruptible(self, work: Awaitable[T]) -> T:
        task, caller = asyncio.ensure_future(work), asyncio.current_task()
        ticking = asyncio.create_task(self._tick())
        self._screen.stop = task.cancel
        self._view.begin()
        try:
            return await task
        except asyncio.CancelledError:
            if caller and caller.cancelling():
                raise
            # What was typed for a turn that is now stopped may no longer be meant.
            self._composer.draft("\n".join(self._composer.sent))
            self._composer.sent.clear()
            raise SignalError(signal.SIGINT) from None
        finally:
            ticking.cancel()
            self._screen.stop = None
            self._view.end()
            if not task.cancelled() and not self._composer.sent:
                self._notifier.notify("has finished")
            self._screen.app.invalidate()

    def finished(self, outcome: events.Outcome | str) -> None:
        if isinstance(outcome, events.Outcome):
            if outcome.explanation:
                self.show(events.Notice(outcome.explanation))
        elif isinstance(outcome, events.DiffText):
            self._printer.block("result")
            self._printer.patch(outcome)
        elif outcome:
            self._printer.block("result")
            for line in outcome.split("\n"):
                is_too_wide = len(line) > self._printer.width()  # A table's padding would wrap.
                self._printer.line(re.sub(r"(?<=\S) {3,}", "  ", line) if is_too_wide else line)

    def _open_fold(self) -> None:
        if not self._view.folds.open_latest():
            self._composer.hint = "No output is folded. Ctrl+T shows the whole session"

    async def _page_transcript(self, conversation: Conversation) -> None:
        """Show the session in the pager. A turn goes on meanwhile, but its questions wait."""
        from hookline.conversation.replay import history_of
        from hookline.frontends.terminal.pager import page
        from hookline.frontends.terminal.transcript import rendered

        if self._question_lock.locked():
            return
        async with self._question_lock:
            workspace, log, width = conversation.workspace, conversation.log, self._printer.width()
            try:
                text = await asyncio.to_thread(lambda: rendered(history_of(workspace, log), width))
                if text:
                    async with self.suspended():
                        await page(text)
                else:
                    self._composer.hint = "Nothing has been said yet"
            except HooklineError as error:
                self.show(events.Notice(str(error), "error"))

    async def _tick(self) -> None:
        while True:
            self._screen.app.invalidate()
            await asyncio.sleep(_TICK_SECONDS)

    async def _count_jobs(self) -> None:
        """Keep the status line's count of jobs true, and redraw only when one has ended."""
        count = len(self._running_jobs())
        while count:
            await asyncio.sleep(_JOB_CHECK_SECONDS)
            before, count = count, len(self._running_jobs())
            if count != before:
                self._screen.app.invalidate()

    def _echo(self, message: str) -> None:
        pastes = self._composer.pastes
        self._view.show(events.UserMessage(pastes.with_labels(message)))
        for paste in pastes.long_ones_in(message):
            self._view.folds.hide(paste.label, paste.text.splitlines())

    def _steering(self) -> list[str]:
        """Return the queued messages that may join the running turn.

        A command waits for the end of the turn, and so does all that was typed after it.
        """
        return list(takewhile(lambda text: not re.match(r"\s*[/!]", text), self._composer.sent))

    def _take_steering(self) -> list[str]:
        taken = self._steering()
        for _ in taken:
            self._echo(self._composer.sent.popleft())
        return taken

    def _activity(self) -> StyleAndTextTuples:
        height, width = self._screen.size
        queued = map(self._composer.pastes.with_labels, self._composer.sent)
        waiting = (truncated(f"↳ {printable(one_line(text))}", width - 1) for text in queued)
        rows = [
            *self._view.activity(max(1, height // 2)),
            *(("class:quiet", f"{row}\n") for row in waiting),
        ]
        return [("", "\n"), *rows] if rows else [("", " ")]
